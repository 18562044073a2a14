// Fills a heatmap from its chart's table, for the present frame and zoom.

import { literal } from "./dom.js";

/**
 * The slots of one side of a raster that are in view, in blocks that the screen can show.
 * @param {RasterSide} side
 * @param {number[] | undefined} range
 * @param {number} most
 */
function inView({ slots, edges, bands, log }, range, most) {
  if (!edges) return { slots, first: 0, step: 1, count: bands.length, bounds: bands };
  let [first, last] = [0, edges.length - 1];
  if (last > most && range) {
    const [low, high] = range.map((end) => (log ? 10 ** end : end));
    const start = edges.findLastIndex((edge) => edge <= low);
    first = Math.max(0, Math.min(last - 1, start));
    last = Math.max(first + 1, Math.min(last, edges.findLastIndex((edge) => edge < high) + 1));
  }
  const step = Math.ceil((last - first) / most);
  const count = Math.ceil((last - first) / step);
  /** @type {(_: unknown, block: number) => number} */
  const bound = (_, block) => edges[Math.min(first + block * step, edges.length - 1)];
  return { slots, first, step, count, bounds: Array.from({ length: count + 1 }, bound) };
}

/** @type {WeakMap<object, { codes: ArrayLike<number>, numbers: Float64Array, shades: Float64Array, byFrame: number[][] }>} */
const PREPARED = new WeakMap();

/**
 * What no frame or zoom changes: each distinct value with its shade, and each frame's rows.
 * @param {import("./table.js").Table} table
 * @param {Raster} raster
 */
function prepared(table, { knee, log }) {
  const known = PREPARED.get(table);
  if (known) return known;
  const value = /** @type {PackedColumn} */ (table.columns.find(({ role }) => role === "value"));
  const numbers = Float64Array.from(value.texts, Number);
  const logs = (/** @type {number} */ v) => Math.log10(Math.max(v, 1e-300)); // a ratio may be 0
  const shades = numbers.map((v) => (knee ? Math.asinh(v / knee) : log ? logs(v) : v));
  /** @type {number[][]} */
  const byFrame = [];
  for (let row = 0, { frame } = table.positions; row < table.length; row++) {
    byFrame[frame?.[row] ?? 0] ??= [];
    byFrame[frame?.[row] ?? 0].push(row);
  }
  const made = { codes: table.codes(value), numbers, shades, byFrame };
  PREPARED.set(table, made);
  return made;
}

/**
 * Each square has its value that is farthest from zero.
 * @param {import("./table.js").Table} table
 * @param {Raster} raster
 * @param {{ facet: number, frame: number }} picture Its positions on those axes.
 * @param {View} view
 * @param {(x: number, y: number) => string} region A line of hover text for a point.
 * @returns {Attributes}
 */
export function filledSquares(table, raster, picture, view, region) {
  const { positions } = table;
  const { codes, numbers, shades, byFrame } = prepared(table, raster);
  const [x, y] = [inView(raster.x, view.x, raster.side), inView(raster.y, view.y, raster.side)];
  const rows = new Int32Array(x.count * y.count).fill(-1);
  const z = new Float64Array(rows.length).fill(Number.NaN);
  const inFrame = byFrame[picture.frame ?? 0] ?? [];
  for (let at = 0; at < inFrame.length; at++) {
    const row = inFrame[at];
    if (positions.facet && positions.facet[row] !== picture.facet) continue;
    const across = Math.floor((x.slots[positions.x[row]] - x.first) / x.step);
    const up = Math.floor((y.slots[positions.y[row]] - y.first) / y.step);
    if (across < 0 || across >= x.count || up < 0 || up >= y.count) continue;
    const held = rows[up * x.count + across];
    if (held < 0 || Math.abs(numbers[codes[row]]) >= Math.abs(numbers[codes[held]])) {
      rows[up * x.count + across] = row;
      z[up * x.count + across] = shades[codes[row]];
    }
  }

  /** @type {(across: number, up: number) => string} */
  const describe = (across, up) => {
    const row = rows[up * x.count + across];
    const block = x.step * y.step > 1 ? `${x.step} by ${y.step} cells` : "";
    /** @type {(side: typeof x, channel: string, at: number) => number} */
    const position = (side, channel, at) =>
      row < 0 ? side.slots.indexOf(side.first + at * side.step) : positions[channel][row];
    const place = { ...picture, x: position(x, "x", across), y: position(y, "y", up) };
    /** @type {(side: typeof x, at: number) => number} */
    const middle = ({ bounds }, at) => (bounds[at] + bounds[at + 1]) / 2;
    const reading =
      row < 0
        ? [raster.absent, block && `The same for ${block} from here`]
        : [...readings(table, row, raster.interval), block && `The largest of ${block}`];
    const lines = [...names(table, place), ...reading].filter(Boolean);
    return region(middle(x, across), middle(y, up)) + lines.join("<br>");
  };
  const byRow = { length: y.count };
  return {
    x: x.bounds,
    y: y.bounds,
    z: Array.from(byRow, (_, up) => z.subarray(up * x.count, (up + 1) * x.count)),
    hovertext: Array.from(byRow, (_, up) => onDemand((across) => describe(across, up))),
    hoverinfo: "text",
    hoverongaps: true,
  };
}

/**
 * A list whose items are made when they are read: a map has too many cells to describe each.
 * @param {(index: number) => string} item
 */
function onDemand(item) {
  return new Proxy([], {
    get: (list, key) => (/^\d+$/.test(String(key)) ? item(Number(key)) : Reflect.get(list, key)),
  });
}

/**
 * @param {import("./table.js").Table} table
 * @param {Record<string, number>} place By channel, a position.
 */
function names(table, place) {
  return table.columns
    .filter(({ role }) => role === "name")
    .map(({ title, texts, channel }) => literal(`${title}: ${texts[place[channel ?? ""]]}`));
}

/**
 * The lines that `readings` in charts/text.py gives a cell.
 * @param {import("./table.js").Table} table
 * @param {number} row
 * @param {string} interval
 */
function readings(table, row, interval) {
  return table.columns.map((column, at) => {
    const [title, text] = [literal(column.title), table.reading(column, row)];
    if (!text) return "";
    if (column.role === "value") return `${title}: <b>${text}</b>`;
    if (column.role === "date") return `<i>${title} ${text}</i>`;
    if (column.role === "other") return `${title}: ${text}`;
    if (column.role !== "low") return "";
    return `${interval}: ${text} to ${table.reading(table.columns[at + 1], row)}`;
  });
}
