// One chart of a page: its drawing, its slider and its keys.

import { addActions } from "./actions.js";
import { make, merged } from "./dom.js";
import { regionLine, regionsOf, rescaled } from "./maps.js";
import { filledSquares } from "./squares.js";
import { Table } from "./table.js";

export const PAPER_WIDTH = 900;
const FRAME_MS = 500;
const TOUCH = matchMedia("(pointer: coarse)").matches;
const CELLS_AROUND = 30; // across the view of one of a map's largest cells

/** @type {Record<string, number[]>} By key: the steps east and north, and the zoom. */
const MOVES = {
  ArrowLeft: [-1, 0, 1],
  ArrowRight: [1, 0, 1],
  ArrowUp: [0, 1, 1],
  ArrowDown: [0, -1, 1],
  "+": [0, 0, 2],
  "=": [0, 0, 2],
  "-": [0, 0, 0.5],
};

export class Plot {
  /**
   * @param {PlotNode} node
   * @param {PackedPlot} packed
   */
  constructor(node, { figure, table, words }) {
    this.node = node;
    this.figure = figure;
    this.frame = 0;
    this.width = 0;
    /** @type {View} Empty until the reader zooms or pans. */
    this.view = {};
    /** @type {Meta} */
    this.meta = figure.layout.meta ?? {};
    this.packed = { table, words };
    /** @type {Table | undefined} */
    this.cells = undefined;
    this.largest = make("ol");
  }

  async start() {
    const { node, meta } = this;
    if (this.figure.frames?.length) this.addPlayer(this.figure.frames);
    await this.draw();
    node.style.minHeight = "";
    // Ticks and labels, read aloud one by one, say nothing. The table says it all.
    for (const picture of node.querySelectorAll(".main-svg")) picture.ariaHidden = "true";
    if (this.figure.layout.xaxis) node.on("plotly_relayout", () => this.follow());
    if (meta.map) this.addKeyboard();
    if (meta.largest) {
      node.after(make("div", { className: "largest" }, make("p", {}, meta.largest), this.largest));
      this.listLargest();
    }
    const footer = node.parentNode?.querySelector(":scope > footer");
    if (footer) addActions(footer, this);
  }

  table() {
    this.cells ??= new Table(this.packed.table);
    return this.cells;
  }

  /** @returns {Words} Of the present frame. */
  words() {
    const { words } = this.packed;
    const listed = this.largestCells().map(({ rank, text }) => `(${rank}) ${text}`);
    const caption = listed.length ? [`${this.meta.largest}: ${listed.join("; ")}.`] : [];
    const moment = this.figure.frames?.[this.frame]?.name;
    const subject = moment ? `${words.subject}: ${moment}` : words.subject;
    return { ...words, subject, caption: [...caption, ...words.caption] };
  }

  /** As it is now, but as wide as paper. */
  still() {
    const { data, layout } = this.arranged(PAPER_WIDTH);
    const shown = data.map((trace, at) => ({ ...trace, visible: this.node.data[at].visible }));
    return { data: shown, layout };
  }

  draw(width = this.node.clientWidth) {
    this.width = width;
    const { data, layout } = this.arranged(Math.max(width, this.meta.leastWidth ?? 0));
    if (this.node.classList.toggle("wider", layout.width > width)) this.node.tabIndex = 0;
    // A Sankey would glide to its new place, and a printer does not wait.
    if (data[0]?.type === "sankey" && layout.width !== this.node.layout?.width) {
      Plotly.purge(this.node);
    }
    const zoomable = layout.xaxis && !layout.xaxis.fixedrange && layout.xaxis.visible !== false;
    return Plotly.react(this.node, data, layout, {
      displaylogo: false,
      showSendToCloud: false,
      showTips: false,
      doubleClick: "reset",
      modeBarButtons: [["zoom2d", "pan2d", "zoomIn2d", "zoomOut2d", "resetScale2d"]],
      displayModeBar: zoomable ? Boolean(this.meta.map) || "hover" : false,
    });
  }

  /** @returns {Attributes[]} The traces of the present frame, as Python left them. */
  traces() {
    const frame = this.figure.frames?.[this.frame];
    return this.figure.data.map((first, index) => ({ ...first, ...frame?.data?.[index] }));
  }

  /**
   * The figure for a width, in the present frame and view.
   * @param {number} width
   * @returns {Figure}
   */
  arranged(width) {
    const { fits = [], kmPerDegree } = this.meta;
    const fit = fits.findLast((fit) => fit.width <= width) ?? fits[0];
    const data = this.traces().map((trace) => {
      if (fit && trace.domain) trace.domain = fit.domains[trace.meta.panel];
      return { ...trace, ...this.filling(trace) };
    });
    /** @type {Attributes} */
    const own = { width, meta: null, uirevision: true, ...(TOUCH && { dragmode: false }) };
    const changes = [this.figure.frames?.[this.frame]?.layout ?? {}, fit?.layout ?? {}, own];
    const layout = structuredClone(changes.reduce(merged, this.figure.layout));
    const { x, y } = this.view;
    if (!x || !y) return { data, layout };
    for (const [name, axis] of Object.entries(layout)) {
      if (/^[xy]axis\d*$/.test(name)) axis.range = [...(name[0] === "x" ? x : y)];
    }
    layout.shapes = layout.shapes?.map((/** @type {Attributes} */ shape) =>
      shape.name === "scale bar" && kmPerDegree ? rescaled(shape, x, y, kmPerDegree) : shape,
    );
    return { data, layout };
  }

  /**
   * What a trace gets from the page: what `_emptied` in html_file.py took out, and regions.
   * @param {Attributes} trace
   * @returns {Attributes}
   */
  filling(trace) {
    const { raster, regions = [], facets, frames } = this.meta;
    if (raster && trace.type === "heatmap") {
      const picture = { facet: facets[trace.meta.panel], frame: frames[this.frame] };
      return filledSquares(this.table(), raster, picture, this.view, (x, y) =>
        regionLine(regions, [[x, y]]),
      );
    }
    if (trace.meta?.outline) {
      const { x, y } = this.figure.data.find(({ meta }) => meta?.outline) ?? {};
      return { x, y };
    }
    if (!regions.length || trace.type !== "scatter" || !Array.isArray(trace.hovertext)) return {};
    const points = (/** @type {number} */ at) =>
      trace.meta.ends?.[at] ?? [[trace.x[at], trace.y[at]]];
    return { hovertext: trace.hovertext.map((text, at) => regionLine(regions, points(at)) + text) };
  }

  /** Takes up the view that the reader chose, and redraws what depends on it. */
  follow() {
    const { xaxis, yaxis } = this.node.layout ?? {};
    const { raster, kmPerDegree } = this.meta;
    const view = { x: xaxis?.range?.slice(), y: yaxis?.range?.slice() };
    if (JSON.stringify(view) === JSON.stringify(this.view)) return;
    this.view = view;
    const sides = raster ? [raster.x, raster.y] : [];
    const inBlocks = sides.some(({ edges }) => raster && edges && edges.length - 1 > raster.side);
    if (inBlocks || kmPerDegree) this.draw();
  }

  addKeyboard() {
    const { node } = this;
    node.tabIndex = 0;
    node.role = "application"; // so that a screen reader passes the arrow keys on
    const hint = "Arrow keys pan, + and - zoom, and 0 shows the whole map.";
    node.ariaLabel += `. ${hint}`;
    node.after(make("p", { className: "hint", ariaHidden: "true" }, hint));
    node.addEventListener("keydown", (event) => {
      const move = MOVES[event.key];
      if (event.ctrlKey || event.metaKey || event.altKey || !(move || event.key === "0")) return;
      event.preventDefault();
      const { x, y } = move ? { ...this.wholeMap(), ...this.view } : this.wholeMap();
      const [east, north, zoom] = move ?? [0, 0, 1];
      /** @type {(range: number[], steps: number) => number[]} */
      const moved = ([low, high], steps) =>
        around((low + high) / 2 + (steps * (high - low)) / 5, (high - low) / zoom);
      this.view = { x: moved(x, east), y: moved(y, north) };
      this.draw();
    });
  }

  wholeMap() {
    const [west, east, south, north] = this.meta.map ?? [];
    return { x: [west, east], y: [south, north] };
  }

  /** @returns {Listed[]} The largest cells of the present frame, in the order of their marks. */
  largestCells() {
    /** @type {Listed[]} */
    const listed = this.traces().flatMap(({ meta }) => meta?.listed ?? []);
    return listed.map((cell) => {
      const region = regionsOf(this.meta.regions ?? [], cell.points);
      return { ...cell, text: region ? `${cell.text} (${region})` : cell.text };
    });
  }

  listLargest() {
    const { x, y } = this.wholeMap();
    const items = this.largestCells().map(({ rank, text, points, width }) => {
      const onclick = () => {
        const [[x0, y0], [x1, y1] = [x0, y0]] = points;
        const reach = [(x1 - x0) / (x[1] - x[0]), (y1 - y0) / (y[1] - y[0])].map(Math.abs);
        const part = Math.min(1, Math.max(...reach) + (CELLS_AROUND * width) / (x[1] - x[0]));
        this.view = {
          x: around((x0 + x1) / 2, part * (x[1] - x[0])),
          y: around((y0 + y1) / 2, part * (y[1] - y[0])),
        };
        this.draw();
      };
      return make("li", { value: rank }, make("button", { onclick, title: "Zoom to it" }, text));
    });
    this.largest.replaceChildren(...items);
  }

  /** @param {Frame[]} frames */
  addPlayer(frames) {
    const player = make("div", { className: "player" });
    const button = make("button", { textContent: "Play" });
    const slider = make("input", { type: "range", max: String(frames.length - 1), value: "0" });
    const label = make("output", { textContent: frames[0].name, ariaLive: "off" });
    slider.ariaLabel = `Frame: ${this.packed.words.title}`;
    slider.ariaValueText = frames[0].name;
    player.append(...(frames.length > 1 ? [button, slider] : []), label);
    this.node.previousElementSibling?.before(player);

    let timer = 0;
    /** @param {number} frame */
    const show = (frame) => {
      slider.valueAsNumber = this.frame = frame;
      slider.ariaValueText = label.textContent = frames[frame].name;
      this.draw();
      this.listLargest();
    };
    const pause = () => {
      clearInterval(timer);
      [timer, button.textContent] = [0, "Play"];
    };
    slider.addEventListener("input", () => {
      pause();
      show(slider.valueAsNumber);
    });
    button.addEventListener("click", () => {
      if (timer) return pause();
      timer = setInterval(() => show((this.frame + 1) % frames.length), FRAME_MS);
      button.textContent = "Pause";
    });
  }
}

/**
 * @param {number} middle
 * @param {number} length
 */
function around(middle, length) {
  return [middle - length / 2, middle + length / 2];
}
