// What the drawings share: colours, value scales, ticks and pieces of SVG.

import { between } from "./selection.js";
import { briefly, escaped, lettersIn, shortened } from "./wording.js";

export const TONES = {
  ink: "#1d2430",
  muted: "#5c6675",
  grid: "#e9ebef",
  all: "#dde0e5",
  ground: "#f6f7f9",
};
export const [ALL_LINE, UNSURE] = ["#8b93a1", "#a9afb9"];
/** The fill of what is not shown. A page and a picture each need its `HATCH_PATTERN` once. */
export const HATCHING = "url(#hatching)";
export const HATCH_PATTERN = `<pattern id="hatching" width="6" height="6" patternUnits="userSpaceOnUse" patternTransform="rotate(45)"><rect width="1" height="6" fill="#c5cad3"/></pattern>`;
/** For text over data. */
export const HALO = 'stroke="#fff" stroke-width="3" stroke-linejoin="round" paint-order="stroke"';
/** About how wide a letter is. */
export const LETTER = 6.4;

/** @param {number} value */
export const tenths = (value) => Math.round(value * 10) / 10;

/**
 * @param {Box} box
 * @param {string} fill
 * @param {string} [more] Attributes.
 */
export function rectangle([x, y, width, height], fill, more = "") {
  const [left, top] = [Math.min(x, x + width), Math.min(y, y + height)].map(tenths);
  const [wide, high] = [width, height].map((side) => tenths(Math.abs(side)));
  return `<rect x="${left}" y="${top}" width="${wide}" height="${high}" fill="${fill}" ${more}/>`;
}

/**
 * @param {number} x
 * @param {number} y
 * @param {string} text
 * @param {"start" | "middle" | "end"} anchor
 * @param {string} [fill]
 */
export function lettering(x, y, text, anchor, fill = TONES.muted) {
  const place = `x="${tenths(x)}" y="${tenths(y)}" text-anchor="${anchor}"`;
  return `<text ${place} font-size="11" fill="${fill}">${escaped(text)}</text>`;
}

/**
 * The titles of a box's axes: below its labels, and upright at `x`.
 * @param {Box} box
 * @param {string} across
 * @param {string} up
 * @param {number} x
 */
export function titles([left, top, wide, high], across, up, x) {
  const upright = lettering(0, 0, shortened(up, (high + 30) / (LETTER - 0.6)), "middle");
  return (
    lettering(left + wide / 2, top + high + 28, shortened(across, wide / LETTER), "middle") +
    `<g transform="translate(${x + 9} ${tenths(top + high / 2)}) rotate(-90)">${upright}</g>`
  );
}

/**
 * A swatch of hatching, with its meaning to the right.
 * @param {number} x
 * @param {number} y Of its text.
 * @param {string} text
 */
export function absentKey(x, y, text) {
  const swatch = rectangle([x, y - 9, 14, 10], HATCHING, `stroke="${ALL_LINE}" stroke-width="0.5"`);
  return swatch + lettering(x + 18, y, text, "start");
}

/**
 * The lowest and the highest of some values, leaving out NaN.
 * @param {(ArrayLike<number> | null)[]} lists
 */
export function extentOf(...lists) {
  let [low, high] = [Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY];
  for (const list of lists) {
    for (let at = 0; list && at < list.length; at++) {
      if (list[at] < low) low = list[at];
      if (list[at] > high) high = list[at];
    }
  }
  return low <= high ? [low, high] : [0, 1];
}

/**
 * From a value to a fraction of an axis, with round ticks.
 * @param {LinkedChart} chart
 * @param {number[]} extent
 * @param {boolean} fromZero
 */
export function valueScale({ limits, log }, [least, most], fromZero) {
  const clamped = (/** @type {number} */ part) => Math.min(Math.max(part, 0), 1);
  if (log && most > 0) {
    const ends = limits ?? [10 ** Math.floor(Math.log10(Math.max(least, most / 1e5))), most * 1.1];
    const [low, high] = ends.map(Math.log10);
    const ticks = between(Math.ceil(low), Math.floor(high)).map((power) => 10 ** power);
    const at = (/** @type {number} */ value) =>
      clamped((Math.log10(Math.max(value, 1e-300)) - low) / (high - low));
    return { ticks, at };
  }
  const padding = (most - least || Math.abs(most) || 1) * 0.06;
  const [low, high] = limits ?? [
    fromZero && least >= 0 ? 0 : least - padding,
    fromZero && most <= 0 ? padding : most + padding,
  ];
  const decade = 10 ** Math.floor(Math.log10((high - low) / 4));
  const step = decade * ([1, 2, 5].find((times) => (high - low) / (times * decade) <= 5) ?? 10);
  const ticks = between(Math.ceil(low / step), Math.floor(high / step)).map((at) => at * step);
  return { ticks, at: (/** @type {number} */ value) => clamped((value - low) / (high - low)) };
}

/**
 * Grid lines across a box, with their values to the left.
 * @param {{ ticks: number[], at(value: number): number }} scale
 * @param {Box} box
 * @param {boolean} fraction
 */
export function gridLines(scale, [x, y, width, height], fraction) {
  const lines = scale.ticks.map((tick) => {
    const level = y + height * (1 - scale.at(tick));
    const line = rectangle([x, level - 0.5, width, 1], TONES.grid);
    return line + lettering(x - 5, level + 4, briefly(tick, fraction), "end");
  });
  return lines.join("");
}

/**
 * The labels that fit along an axis, each at a number of slots from its start.
 * @param {LinkedAxis} axis
 * @param {number[]} order
 * @param {number} length In pixels.
 * @param {number} [each] The pixels that a label needs; by default its width.
 */
export function labelsAlong({ edges, names, size }, order, length, each) {
  const texts = edges ?? order.map((position) => shortened(names[position], 12));
  const widths = texts.map(lettersIn);
  const needed =
    ((each ?? LETTER * extentOf(widths)[1] + (edges || size > 30 ? 12 : 4)) * size) / length;
  const round = edges
    ? [1, 2, 3, 4, 5, 6, 7, 10, 12, 14, 20, 30, 40, 50, 60, 100]
    : [1, 2, 3, 4, 6];
  const stride = round.find((step) => step >= needed) ?? Math.ceil(needed);
  const picked = (/** @type {number} */ start) =>
    between(0, Math.floor((texts.length - 1 - start) / stride)).map((at) => start + at * stride);
  // Of numbers, those that end in the most zeros read best.
  const zeros = (/** @type {number} */ start) =>
    picked(start).filter((at) => /^0$|^[^.]*0$/.test(texts[at])).length +
    Number(picked(start).some((at) => texts[at] === "0"));
  const starts = edges ? between(0, Math.min(stride, texts.length) - 1) : [0];
  const start = starts.reduce((best, other) => (zeros(other) > zeros(best) ? other : best));
  return picked(start).map((at) => ({ text: texts[at], slots: edges ? at : at + 0.5 }));
}

/**
 * Labels under a box. One that would run off the drawing is moved back onto it.
 * @param {LinkedAxis} axis
 * @param {number[]} order
 * @param {Box} box
 * @param {number} width Of the drawing.
 */
export function labelsBelow(axis, order, [x, y, length, height], width) {
  const labels = labelsAlong(axis, order, length).map(({ text, slots }) => {
    const half = (LETTER * lettersIn(text)) / 2;
    const middle = Math.min(x + (slots / axis.size) * length, width - half);
    return lettering(middle, y + height + 15, text, "middle");
  });
  return labels.join("");
}

/**
 * @param {number} part Of an axis.
 * @param {number} size
 */
export function slotAt(part, size) {
  return Math.min(Math.max(Math.floor(part * size), 0), size - 1);
}
