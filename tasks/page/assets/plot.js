// One chart of a page: its drawing, its slider and its keys.

import { addActions } from "./actions.js";
import { make, merged, refilled } from "./dom.js";
import {
  listedInWords,
  listItems,
  MOVES,
  moved,
  regionLine,
  regionsOf,
  rescaled,
  wholeOf,
} from "./maps.js";
import { filledSquares } from "./squares.js";
import { Table } from "./table.js";

export const PAPER_WIDTH = 900;
const FRAME_MS = 500;
const TOUCH = matchMedia("(pointer: coarse)").matches;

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
    const caption = listedInWords(this.meta.largest ?? "", this.largestCells());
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

  /**
   * Moves to the present frame. On a map, plotly is let see only its marks move, which it takes
   * for a transition: it then draws every trace again, but spares the axes and the colour bar.
   */
  step() {
    const { node, meta } = this;
    const changesLayout = Object.keys(this.figure.frames?.[this.frame].layout ?? {}).length;
    const traces = this.traces();
    // In a transition it would lose the numbers of marks that come or go.
    const isAlike = traces.every((trace, at) => trace.text?.length === node.data[at].text?.length);
    if (!meta.raster || !meta.largest || changesLayout || !isAlike) return this.draw();
    const data = traces.map((trace, at) => {
      const drawn = refilled(node.data[at], { ...trace, ...this.filling(trace) });
      return trace.meta?.listed ? { ...drawn, x: [...trace.x] } : drawn;
    });
    return Plotly.react(node, data, { ...node.layout, transition: { duration: 0 } });
  }

  /** @returns {Attributes[]} The traces of the present frame, as Python left them. */
  traces() {
    const frame = structuredClone(this.figure.frames?.[this.frame]);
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
      const whole = wholeOf(this.meta.map ?? []);
      this.view = move ? moved({ ...whole, ...this.view }, move) : whole;
      this.draw();
    });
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
    const items = listItems(this.largestCells(), wholeOf(this.meta.map ?? []), (view) => {
      this.view = view;
      this.draw();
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
      this.step();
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
