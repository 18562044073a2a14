"""The page's JavaScript. It is Python because Flower ships only an app's .py files."""

SCRIPT = r"""
"use strict";
const PRINT_WIDTH = 900;
const FRAME_MS = 500;
const TOUCH = matchMedia("(pointer: coarse)").matches;

const isObject = (value) => value?.constructor === Object;

// Nested objects combined, with neither altered; lists of objects are combined item by item.
function merged(base, changes) {
  if (Array.isArray(base) && isObject(changes?.[0])) {
    return base.map((item, index) => merged(item, changes[index] ?? {}));
  }
  if (!isObject(base) || !isObject(changes)) return changes;
  const entries = Object.entries(changes).map(([key, value]) => [key, merged(base[key], value)]);
  return { ...base, ...Object.fromEntries(entries) };
}

function unpacked(text) {
  const letters = atob(text);
  const bytes = new Uint8Array(letters.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = letters.charCodeAt(at);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).json();
}

// A chart's shown cells, as table.py packs them.
class Table {
  constructor(packed) {
    Object.assign(this, packed);
    this.numbers = Float64Array.from(packed.values, Number);
    this.positions = {};
    let stride = 1;
    for (const [channel, fields] of Object.entries(this.fields).reverse()) {
      const along = (this.positions[channel] = new Int32Array(this.steps.length));
      for (let row = 0, cell = 0; row < along.length; row++) {
        cell += this.steps[row];
        const whole = Math.floor(cell / stride);
        along[row] = whole - Math.floor(whole / fields.length) * fields.length;
      }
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

// The slots of one side of a raster that are in view, in blocks that the screen can show.
function inView({ slots, edges, bands }, axis, most) {
  if (!edges) return { slots, first: 0, step: 1, count: bands.length, bounds: bands };
  let [first, last] = [0, edges.length - 1];
  if (last > most && axis) {
    const [low, high] = axis.range.map((end) => (axis.type === "log" ? 10 ** end : end));
    first = Math.max(0, Math.min(last - 1, edges.findLastIndex((edge) => edge <= low)));
    last = Math.max(first + 1, Math.min(last, edges.findLastIndex((edge) => edge < high) + 1));
  }
  const step = Math.ceil((last - first) / most);
  const count = Math.ceil((last - first) / step);
  const bound = (_, block) => edges[Math.min(first + block * step, edges.length - 1)];
  return { slots, first, step, count, bounds: Array.from({ length: count + 1 }, bound) };
}

class Plot {
  constructor(node, { figure, table }) {
    Object.assign(this, { node, figure, frame: 0, meta: figure.layout.meta ?? {} });
    this.table = table && new Table(table);
  }

  async start() {
    if (this.figure.frames?.length) this.addPlayer();
    await this.draw();
    this.node.style.minHeight = "";
    const { raster } = this.meta;
    if (raster && [raster.x, raster.y].some(({ edges }) => edges?.length - 1 > raster.side)) {
      this.node.on("plotly_relayout", () => this.draw());
    }
    const button = this.node.parentNode.querySelector(".download");
    button?.addEventListener("click", () => {
      const href = URL.createObjectURL(new Blob([this.table.csv()], { type: "text/csv" }));
      Object.assign(document.createElement("a"), { href, download: button.dataset.file }).click();
    });
  }

  draw(width = this.node.clientWidth) {
    this.width = width;
    const { fits = [], raster } = this.meta;
    const fit = fits.findLast((fit) => fit.width <= width) ?? fits[0];
    const frame = this.figure.frames?.[this.frame] ?? {};
    const data = this.figure.data.map((first, index) => {
      const trace = { ...first, ...frame.data?.[index] };
      if (fit && trace.domain) trace.domain = fit.domains[trace.meta.panel];
      return raster && trace.type === "heatmap" ? this.filled(trace) : trace;
    });
    const own = { width, meta: null, uirevision: true, ...(TOUCH && { dragmode: false }) };
    const layout = [frame.layout ?? {}, fit?.layout ?? {}, own].reduce(merged, this.figure.layout);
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

  // A heatmap's squares for the present frame and zoom, each with its value farthest from zero.
  filled(trace) {
    const { raster, facets, frames } = this.meta;
    const { positions, numbers, codes } = this.table;
    const [x, y] = ["x", "y"].map((side) =>
      inView(raster[side], this.node.layout?.[`${side}axis`], raster.side),
    );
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
    const shade = raster.knee ? (value) => Math.asinh(value / raster.knee) : linear;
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

  addPlayer() {
    const { frames } = this.figure;
    const make = (tag, keys) => Object.assign(document.createElement(tag), keys);
    const player = make("div", { className: "player" });
    const button = make("button", { textContent: "Play" });
    const slider = make("input", { type: "range", max: frames.length - 1, value: 0 });
    const label = make("output", { textContent: frames[0].name });
    slider.ariaLabel = "Frame";
    player.append(...(frames.length > 1 ? [button, slider] : []), label);
    this.node.before(player);

    let timer = null;
    const show = (frame) => {
      slider.value = this.frame = frame;
      slider.ariaValueText = label.textContent = frames[frame].name;
      this.draw();
    };
    const pause = () => {
      clearInterval(timer);
      [timer, button.textContent] = [null, "Play"];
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
  const plots = [];
  for (const node of document.querySelectorAll(".plot")) {
    // One figure that cannot be drawn must not take the others with it.
    try {
      const plot = new Plot(node, await unpacked(node.nextElementSibling.textContent));
      await plot.start();
      plots.push(plot);
    } catch (error) {
      node.textContent = `This chart could not be drawn: ${error.message}`;
      console.error(error);
    }
  }
  const refit = () => {
    plots.filter((plot) => plot.width !== plot.node.clientWidth).forEach((plot) => plot.draw());
    // In a notebook the page is in a frame, which should be as high as it is.
    if (frameElement) frameElement.style.height = `${document.body.scrollHeight + 4}px`;
  };
  let waiting;
  addEventListener("resize", () => {
    clearTimeout(waiting);
    waiting = setTimeout(refit, 150);
  });
  addEventListener("beforeprint", () => {
    plots.filter((plot) => plot.width !== PRINT_WIDTH).forEach((plot) => plot.draw(PRINT_WIDTH));
  });
  addEventListener("afterprint", refit);
  refit();
  document.body.dataset.drawn = performance.now();
}

drawPage();
"""
