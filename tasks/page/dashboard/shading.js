// Draws a heatmap or a map: a pixel for each cell, under SVG.

import { highest, MapFrame } from "./geography.js";
import { peakOf } from "./reading.js";
import {
  absentKey,
  extentOf,
  HATCHING,
  LETTER,
  labelsAlong,
  labelsBelow,
  lettering,
  rectangle,
  slotAt,
  TONES,
  tenths,
  titles,
} from "./scales.js";
import { between, runsOf } from "./selection.js";
import { briefly, lettersIn, NOT_SHOWN, shortened, wrapped } from "./wording.js";

const SHADES = 128;
const LESS_TO_MORE = ["#0b3f78", "#4393c3", "#b5d4e9", "#e6e6e6", "#fdd3a0", "#e08214", "#8c3a04"];
const GREYS = ["#e9ebef", "#8b93a1"];
/** The ends of the comparison's scale: this many times the usual, and as many times less. */
const MOST_TIMES = 3;

/**
 * Colours as the words of an ImageData.
 * @param {string[]} stops
 */
function shadesOf(stops) {
  const bytes = new Uint8Array(4 * SHADES).fill(255);
  for (let shade = 0; shade < SHADES; shade++) {
    const reach = (shade / (SHADES - 1)) * (stops.length - 1);
    const [from, to] = [stops[Math.floor(reach)], stops[Math.ceil(reach)]];
    for (const channel of [0, 1, 2]) {
      const [a, b] = [from, to].map((hex) =>
        Number.parseInt(hex.slice(1 + 2 * channel).slice(0, 2), 16),
      );
      bytes[4 * shade + channel] = a + (b - a) * (reach % 1);
    }
  }
  return new Uint32Array(bytes.buffer);
}

/**
 * What the colours stand for.
 * @param {LinkedChart} chart
 * @param {Estimate} view
 * @param {boolean} compared With the unfiltered values.
 */
function colouring(chart, { values, unfiltered, margins, spread, panels }, compared) {
  const say = (/** @type {number} */ value) =>
    briefly(Number(value.toPrecision(2)), chart.fraction);
  if (compared && unfiltered && chart.addsUp) {
    // The margin on both sides keeps a nearly empty cell from shouting.
    const ratio = (/** @type {number} */ at) =>
      Math.max(values[at] + margins[at], 1e-9) / Math.max(unfiltered[at] + margins[at], 1e-9);
    return {
      stops: LESS_TO_MORE,
      part: (/** @type {number} */ at) => 0.5 + Math.log(ratio(at)) / Math.log(MOST_TIMES) / 2,
      labels: [`÷${MOST_TIMES}`, "usual", `×${MOST_TIMES}`],
      title: "Its part of the selection, against its part of all rows",
    };
  }
  if (compared && unfiltered) {
    const changes = values.map((value, at) => value - unfiltered[at]);
    const most = Math.max(...extentOf(changes).map(Math.abs)) || 1;
    return {
      stops: LESS_TO_MORE,
      part: (/** @type {number} */ at) => 0.5 + changes[at] / most / 2,
      labels: [say(-most), "usual", `+${say(most)}`],
      title: "The selection minus all rows",
    };
  }
  let [low, high] = chart.limits ?? extentOf(...panels.map((each) => each.values));
  const log = chart.log && low > 0;
  if (!chart.limits && chart.addsUp) low = log ? Math.max(low, high / 3000) : Math.min(low, 0);
  const [start, span] = log ? [Math.log(low), Math.log(high / low)] : [low, high - low];
  return {
    stops: chart.colours,
    part: (/** @type {number} */ at) =>
      ((log ? Math.log(values[at]) : values[at]) - start) / (span || 1),
    labels: [low, log ? Math.sqrt(low * high) : (low + high) / 2, high].map(say),
    title: chart.valueTitle + (spread && chart.addsUp ? " a cell, as the mean of its region" : ""),
  };
}

/**
 * Each cell's colour, and the key to them as SVG from `top` to `bottom`.
 * @param {LinkedChart} chart
 * @param {Estimate} view
 * @param {boolean} compared
 * @param {number} top
 * @param {number} width
 */
export function colourKey(chart, view, compared, top, width) {
  const { stops, part, labels, title } = colouring(chart, view, compared);
  const shades = shadesOf(view.unsure ? GREYS : stops);
  const bytes = new Uint8Array(shades.buffer);
  const named = (/** @type {number} */ shade) => `rgb(${bytes.subarray(4 * shade, 4 * shade + 3)})`;
  const [y, wide] = [top + 6, Math.min(150, width * 0.36)];
  const anchors = /** @type {const} */ (["start", "middle", "end"]);
  const lines = wrapped(title, (width - wide - 12) / (LETTER - 0.6)).slice(0, 2);
  const parts = [
    ...between(0, 15).map((piece) =>
      rectangle(
        [(piece * wide) / 16, y, wide / 16 + 0.5, 8],
        named(Math.round((piece / 15) * (SHADES - 1))),
      ),
    ),
    ...labels.map((text, at) => lettering((at * wide) / 2, y + 21, text, anchors[at])),
    ...lines.map((text, at) => lettering(wide + 12, y + 8 + 13 * at, text, "start")),
    view.values.includes(Number.NaN) ? absentKey(0.5, y + 37, NOT_SHOWN.key) : "",
  ];
  return {
    markup: parts.join(""),
    bottom: y + 42,
    word: (/** @type {number} */ at) => shades[slotAt(part(at), SHADES)],
    colour: (/** @type {number} */ at) => named(slotAt(part(at), SHADES)),
  };
}

/**
 * @param {LinkedChart} chart
 * @param {Estimate} view
 * @param {import("./selection.js").Filters} filters
 * @param {number} width
 * @param {Look} look
 * @returns {Drawing}
 */
export function drawSquares(chart, view, filters, width, { compared, zoomed }) {
  const frame = chart.map ? new MapFrame(chart.map, width, zoomed) : undefined;
  const [across, down] = view.axes;
  const sides = view.axes.map((axis) => ({ axis, order: between(0, axis.size - 1) }));
  if (down.edges) sides[1].order.reverse();
  const letters = Math.min(extentOf((down.edges ?? down.names).map(lettersIn))[1], 12);
  const margin = LETTER * letters + 24;
  /** @type {Box} */
  const box = frame?.box ?? [
    margin,
    6,
    width - margin - 6,
    Math.min(Math.max(down.size * 13, 104), 260),
  ];
  const whole = frame?.whole ?? box;
  const [left, top, wide, high] = whole;
  const [stepX, stepY] = [wide / across.size, high / down.size];

  const key = colourKey(chart, view, compared, frame?.bottom ?? top + high + 32, width);
  const pixels = new ImageData(across.size, down.size);
  const words = new Uint32Array(pixels.data.buffer);
  for (let x = 0, at = 0; x < across.size; x++) {
    for (let y = 0; y < down.size; y++, at++) {
      const pixel = (down.edges ? down.size - 1 - y : y) * across.size + x;
      if (!Number.isNaN(view.values[at])) words[pixel] = key.word(at);
    }
  }

  let selection = "";
  if (view.axes.some((axis) => filters.active.has(axis))) {
    const [columns, rows] = sides.map(({ axis, order }) => {
      const passing = filters.passes(axis);
      return runsOf(between(0, axis.size - 1).filter((slot) => passing[order[slot]]));
    });
    /** @type {(box: Box) => string} */
    const around = ([x, y, w, h]) =>
      `M${tenths(x)} ${tenths(y)}h${tenths(w)}v${tenths(h)}h${-tenths(w)}Z`;
    const chosen = columns.flatMap(([x, lastX]) =>
      rows.map(([y, lastY]) =>
        around([
          left + x * stepX,
          top + y * stepY,
          (lastX - x + 1) * stepX,
          (lastY - y + 1) * stepY,
        ]),
      ),
    );
    selection = `<path d="${around(whole)}${chosen.join("")}" fill="#fff" fill-opacity="0.5" fill-rule="evenodd"/>
<path d="${chosen.join("")}" fill="none" stroke="${TONES.ink}" stroke-width="1.5"/>`;
  }

  const parts = [key.markup];
  const peaks =
    frame && highest(view, view.regions).map((at, rank) => peakOf(chart, view, at, rank));
  if (frame && peaks) parts.push(frame.clipped(selection), frame.marks(peaks), frame.furniture);
  else {
    parts.push(selection, labelsBelow(across, sides[0].order, box, width));
    parts.push(titles(box, across.title, down.title, 0));
    for (const { text, slots } of labelsAlong(down, sides[1].order, high, down.edges ? 26 : 12)) {
      const y = down.edges ? top + high - slots * stepY : top + slots * stepY;
      parts.push(lettering(left - 5, y + 4, shortened(text, letters), "end"));
    }
  }

  // Tiles would hide the hatching, so it lies on them.
  const ground =
    rectangle(box, TONES.ground) +
    (frame?.tiles ?? "") +
    rectangle(box, HATCHING, 'opacity="0.75"');
  const inBox = (/** @type {number} */ value, /** @type {number} */ side) =>
    Math.min(Math.max(value, box[side]), box[side] + box[side + 2] - 0.01);
  return {
    ...{ width, height: key.bottom, markup: parts.join(""), sides, draggable: true, frame, peaks },
    slotsAt: (x, y) => [
      slotAt((inBox(x, 0) - left) / wide, across.size),
      slotAt((inBox(y, 1) - top) / high, down.size),
    ],
    boxOf: ([x, y]) => [left + x * stepX, top + y * stepY, stepX, stepY],
    ...{ below: ground, above: frame?.outline, raster: { pixels, box, whole } },
  };
}
