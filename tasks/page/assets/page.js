// Draws every chart of a page. Its types are in page.d.ts.

const PRINT_WIDTH = 900;
const FRAME_MS = 500;
const TOUCH = matchMedia("(pointer: coarse)").matches;

/** @param {unknown} value */
const isObject = (value) => value?.constructor === Object;

/**
 * Nested objects combined, with neither altered; lists of objects are combined item by item.
 * @param {Attributes} base
 * @param {Attributes} changes
 * @returns {Attributes}
 */
function merged(base, changes) {
  if (Array.isArray(base) && isObject(changes?.[0])) {
    return base.map((item, index) => merged(item, changes[index] ?? {}));
  }
  if (!isObject(base) || !isObject(changes)) return changes;
  const entries = Object.entries(changes).map(([key, value]) => [key, merged(base[key], value)]);
  return { ...base, ...Object.fromEntries(entries) };
}

/**
 * @param {string} text
 * @returns {Promise<PackedPlot>}
 */
function unpacked(text) {
  const letters = atob(text);
  const bytes = new Uint8Array(letters.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = letters.charCodeAt(at);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).json();
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @returns {HTMLElementTagNameMap[Tag]}
 */
function make(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

/** A chart's shown cells. */
class Table {
  /** @param {PackedTable} packed */
  constructor({ header, fields, steps, values, codes }) {
    this.header = header;
    this.fields = fields;
    this.values = values;
    this.codes = codes;
    this.numbers = Float64Array.from(values, Number);
    /** @type {Record<string, Int32Array>} By channel, each row's position on that axis. */
    this.positions = {};
    let stride = 1;
    for (const [channel, fields] of Object.entries(this.fields).reverse()) {
      const along = new Int32Array(steps.length);
      for (let row = 0, cell = 0; row < along.length; row++) {
        cell += steps[row];
        const whole = Math.floor(cell / stride);
        along[row] = whole - Math.floor(whole / fields.length) * fields.length;
      }
      this.positions[channel] = along;
      stride *= fields.length;
    }
  }

  csv() {
    const axes = Object.entries(this.fields);
    const rows = this.codes.map((code, row) => {
      const place = axes.map(([channel, fields]) => fields[this.positions[channel][row]]);
      return `${place},${this.values[code]}\n`;
    });
    return `${this.header}\n${rows.join("")}`;
  }
}

/**
 * The slots of one side of a raster that are in view, in blocks that the screen can show.
 * @param {RasterSide} side
 * @param {{ range: number[], type: string } | undefined} axis
 * @param {number} most
 */
function inView({ slots, edges, bands }, axis, most) {
  if (!edges) return { slots, first: 0, step: 1, count: bands.length, bounds: bands };
  let [first, last] = [0, edges.length - 1];
  if (last > most && axis) {
    const [low, high] = axis.range.map((end) => (axis.type === "log" ? 10 ** end : end));
    first = Math.max(
      0,
      Math.min(
        last - 1,
        edges.findLastIndex((edge) => edge <= low),
      ),
    );
    last = Math.max(first + 1, Math.min(last, edges.findLastIndex((edge) => edge < high) + 1));
  }
  const step = Math.ceil((last - first) / most);
  const count = Math.ceil((last - first) / step);
  /** @type {(_: unknown, block: number) => number} */
  const bound = (_, block) => edges[Math.min(first + block * step, edges.length - 1)];
  return { slots, first, step, count, bounds: Array.from({ length: count + 1 }, bound) };
}

class Plot {
  /**
   * @param {PlotNode} node
   * @param {PackedPlot} packed
   */
  constructor(node, { figure, table }) {
    this.node = node;
    this.figure = figure;
    this.frame = 0;
    this.width = 0;
    /** @type {Meta} */
    this.meta = figure.layout.meta ?? {};
    this.table = table && new Table(table);
  }

  async start() {
    if (this.figure.frames?.length) this.addPlayer(this.figure.frames);
    await this.draw();
    this.node.style.minHeight = "";
    const { raster } = this.meta;
    if (
      raster &&
      [raster.x, raster.y].some(({ edges }) => edges && edges.length - 1 > raster.side)
    ) {
      this.node.on("plotly_relayout", () => this.draw());
    }
    const { table } = this;
    const button = this.node.parentNode?.querySelector(".download");
    if (!table || !(button instanceof HTMLElement)) return;
    button.addEventListener("click", () => {
      const href = URL.createObjectURL(new Blob([table.csv()], { type: "text/csv" }));
      make("a", { href, download: button.dataset.file }).click();
    });
  }

  draw(width = this.node.clientWidth) {
    this.width = width;
    const { fits = [], raster } = this.meta;
    const fit = fits.findLast((fit) => fit.width <= width) ?? fits[0];
    const frame = this.figure.frames?.[this.frame];
    /** @type {Attributes[]} */
    const data = this.figure.data.map((first, index) => {
      const trace = { ...first, ...frame?.data?.[index] };
      if (fit && trace.domain) trace.domain = fit.domains[trace.meta.panel];
      return raster && trace.type === "heatmap" ? this.filled(trace, raster) : trace;
    });
    /** @type {Attributes} */
    const own = { width, meta: null, uirevision: true, ...(TOUCH && { dragmode: false }) };
    const layout = [frame?.layout ?? {}, fit?.layout ?? {}, own].reduce(merged, this.figure.layout);
    // A Sankey would glide to its new place, and a printer does not wait.
    if (data[0]?.type === "sankey" && width !== this.node.layout?.width) Plotly.purge(this.node);
    const zoomable = ["zoom2d", "pan2d", "zoomIn2d", "zoomOut2d", "resetScale2d"];
    return Plotly.react(this.node, data, structuredClone(layout), {
      displaylogo: false,
      showSendToCloud: false,
      showTips: false,
      doubleClick: "reset",
      modeBarButtons: [zoomable],
      displayModeBar: layout.xaxis && !layout.xaxis.fixedrange ? "hover" : false,
    });
  }

  /**
   * A heatmap's squares for the present frame and zoom, each with its value farthest from zero.
   * @param {Attributes} trace
   * @param {Raster} raster
   */
  filled(trace, raster) {
    if (!this.table) throw new Error("its table is missing");
    const { facets, frames } = this.meta;
    const { positions, numbers, codes } = this.table;
    const x = inView(raster.x, this.node.layout?.xaxis, raster.side);
    const y = inView(raster.y, this.node.layout?.yaxis, raster.side);
    const values = Array.from({ length: y.count }, () => new Array(x.count).fill(null));
    const [facet, frame] = [facets[trace.meta.panel], frames[this.frame]];
    for (let cell = 0; cell < codes.length; cell++) {
      if (positions.frame && positions.frame[cell] !== frame) continue;
      if (positions.facet && positions.facet[cell] !== facet) continue;
      const column = Math.floor((x.slots[positions.x[cell]] - x.first) / x.step);
      const row = values[Math.floor((y.slots[positions.y[cell]] - y.first) / y.step)];
      if (!row || column < 0 || column >= x.count) continue;
      const value = numbers[codes[cell]];
      if (Math.abs(value) >= Math.abs(row[column])) row[column] = value;
    }
    const linear = raster.log ? Math.log10 : Number;
    const { knee } = raster;
    /** @type {(value: number) => number} */
    const shade = knee ? (value) => Math.asinh(value / knee) : linear;
    const block = x.step * y.step > 1 ? `<br>The largest of ${x.step} by ${y.step} cells` : "";
    return {
      ...trace,
      x: x.bounds,
      y: y.bounds,
      z: values.map((row) => row.map((value) => (value === null ? null : shade(value)))),
      customdata: values,
      hovertemplate: trace.hovertemplate.replace("<extra>", `${block}<extra>`),
    };
  }

  /** @param {Frame[]} frames */
  addPlayer(frames) {
    const player = make("div", { className: "player" });
    const button = make("button", { textContent: "Play" });
    const slider = make("input", { type: "range", max: String(frames.length - 1), value: "0" });
    const label = make("output", { textContent: frames[0].name });
    slider.ariaLabel = "Frame";
    player.append(...(frames.length > 1 ? [button, slider] : []), label);
    this.node.before(player);

    let timer = 0;
    /** @param {number} frame */
    const show = (frame) => {
      slider.valueAsNumber = this.frame = frame;
      slider.ariaValueText = label.textContent = frames[frame].name;
      this.draw();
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

async function drawPage() {
  /** @type {Plot[]} */
  const plots = [];
  /** @type {NodeListOf<PlotNode>} */
  const nodes = document.querySelectorAll(".plot");
  for (const node of nodes) {
    // One figure that cannot be drawn must not take the others with it.
    try {
      const plot = new Plot(node, await unpacked(node.nextElementSibling?.textContent ?? ""));
      await plot.start();
      plots.push(plot);
    } catch (error) {
      node.textContent = `This chart could not be drawn: ${error instanceof Error ? error.message : error}`;
      console.error(error);
    }
  }
  const refit = () => {
    for (const plot of plots) if (plot.width !== plot.node.clientWidth) plot.draw();
    // In a notebook the page is in a frame, which should be as high as it is.
    const frame = /** @type {HTMLElement | null} */ (frameElement);
    if (frame) frame.style.height = `${document.body.scrollHeight + 4}px`;
  };
  let waiting = 0;
  addEventListener("resize", () => {
    clearTimeout(waiting);
    waiting = setTimeout(refit, 150);
  });
  addEventListener("beforeprint", () => {
    for (const plot of plots) if (plot.width !== PRINT_WIDTH) plot.draw(PRINT_WIDTH);
  });
  addEventListener("afterprint", refit);
  refit();
  document.body.dataset.drawn = String(performance.now());
}

drawPage();
