// Draws a panel of columns, lines, rows or slices as SVG.

import {
  ALL_LINE,
  absentKey,
  extentOf,
  gridLines,
  HATCHING,
  LETTER,
  labelsBelow,
  lettering,
  rectangle,
  slotAt,
  TONES,
  tenths,
  titles,
  UNSURE,
  valueScale,
} from "./scales.js";
import { between, runsOf } from "./selection.js";
import { briefly, lettersIn, roughly, shortened } from "./wording.js";

const [PLOT_HEIGHT, ROW_HEIGHT, PALE] = [216, 22, 'opacity="0.3"'];
/** Above lying bars, for the titles. */
const HEADING = 18;

/**
 * What columns, lines and rows share: where each series starts and ends, and its colour.
 * @param {LinkedChart} chart
 * @param {Estimate} view
 * @param {import("./selection.js").Filters} filters
 */
function seriesOf(chart, view, filters) {
  const [x, color] = view.axes;
  const count = color?.size ?? 1;
  const stacked = (/** @type {Float64Array} */ values) => {
    const ends = values.slice();
    for (let at = 0; chart.stacked && at < ends.length; at++) {
      ends[at] = (values[at] || 0) + (at % count ? ends[at - 1] : 0);
    }
    return ends;
  };
  const [ends, whole] = [stacked(view.values), view.unfiltered && stacked(view.unfiltered)];
  const [onX, onColour] = [filters.passes(x), color ? filters.passes(color) : [1]];
  const reached = view.panels.flatMap(({ values, margins, unfiltered }) => [
    ...(chart.addsUp ? [0] : [-1, 1]).map((sign) =>
      stacked(values).map((value, at) => value + sign * margins[at]),
    ),
    unfiltered && stacked(unfiltered),
  ]);
  return {
    ...{ count, ends, whole, onX, onColour },
    extent: extentOf(...reached),
    start: (/** @type {number} */ at) => (chart.stacked && at % count ? ends[at - 1] : 0),
    colour: (/** @type {number} */ series) => (view.unsure ? UNSURE : chart.colours[series]),
    /** The series whose unfiltered shape is drawn: of a stack, only its top. */
    behind: chart.stacked ? [count - 1] : between(0, count - 1),
  };
}

/**
 * Columns, lines and areas.
 * @param {LinkedChart} chart
 * @param {Estimate} view
 * @param {import("./selection.js").Filters} filters
 * @param {number} width
 * @returns {Drawing}
 */
export function drawUpright(chart, view, filters, width) {
  const [axis] = view.axes;
  const series = seriesOf(chart, view, filters);
  const { count, ends, whole, onX, onColour } = series;
  /** @type {Box} */
  const box = [40, 22, width - 46, PLOT_HEIGHT - 54];
  const [left, top, wide, high] = box;
  const step = wide / axis.size;
  const fromZero = chart.form !== "line" || chart.addsUp || chart.fraction;
  const scale = valueScale(chart, series.extent, fromZero);
  const level = (/** @type {number} */ value) => tenths(top + high * (1 - scale.at(value)));
  const order = between(0, axis.size - 1);
  const parts = [gridLines(scale, box, chart.fraction), labelsBelow(axis, order, box, width)];
  const lacks = view.values.some(Number.isNaN);
  parts.push(
    lettering(
      0,
      10,
      shortened(chart.valueTitle, (width - 80 * Number(lacks)) / (LETTER - 0.6)),
      "start",
    ),
    titles(box, axis.title, "", 0),
    lacks ? absentKey(width - 80, 10, "not shown") : "",
  );

  /** Through one series' cells, and back along `floor` if it is given; broken where one is NaN. */
  const path = (
    /** @type {number} */ which,
    /** @type {(at: number) => number} */ value,
    /** @type {((at: number) => number) | null} */ floor = null,
  ) => {
    const sides = chart.form === "columns" || axis.size === 1 ? [0, 1] : [0.5];
    const points = (/** @type {number[]} */ run, /** @type {typeof value} */ of) =>
      run.flatMap((x) =>
        sides.map((side) => `${tenths(left + (x + side) * step)} ${level(of(x * count + which))}`),
      );
    const runs = runsOf(order.filter((x) => !Number.isNaN(value(x * count + which))));
    const pieces = runs.map(([first, last]) => {
      const run = between(first, last);
      const back = floor ? points(run, floor).reverse() : [];
      return `M${[...points(run, value), ...back].join("L")}${floor ? "Z" : "h0"}`;
    });
    return pieces.join("");
  };
  const stroke = (/** @type {string} */ d, /** @type {string} */ colour, more = "") =>
    `<path d="${d}" fill="none" stroke="${colour}" stroke-linecap="round" stroke-linejoin="round" ${more}/>`;

  const abreast = chart.stacked || chart.touching ? 1 : count;
  const gap = chart.touching ? Math.min(1, step / 8) : step * 0.16;
  /** @type {(x: number, which: number, from: number, to: number, inset?: number) => Box} */
  const column = (x, which, from, to, inset = 0) => {
    const each = (step - gap) / abreast;
    const start = left + x * step + gap / 2 + (which % abreast) * each + inset * each;
    return [start, level(from), each * (1 - 2 * inset), level(to) - level(from)];
  };
  const separate = chart.form === "columns" && !chart.touching;
  for (let which = 0; which < (separate ? abreast : 1); which++) {
    const isAbsent = (/** @type {number} */ x) =>
      view.values
        .subarray(
          x * count + which,
          abreast > 1 && separate ? x * count + which + 1 : (x + 1) * count,
        )
        .some(Number.isNaN);
    const absent = order.filter(isAbsent);
    for (const [first, last] of separate ? absent.map((x) => [x, x]) : runsOf(absent)) {
      const [x, , each] = separate
        ? column(first, which, 0, 0)
        : [left + first * step, 0, (last - first + 1) * step];
      parts.push(
        rectangle([x, top, each, high], HATCHING, `class="absent" stroke="${TONES.grid}"`),
      );
    }
  }
  const outlines = [];
  for (const which of whole ? series.behind : []) {
    const all = (/** @type {number} */ at) => whole?.[at] ?? 0;
    if (separate) {
      const known = order.filter((x) => !Number.isNaN(all(x * count + which)));
      parts.push(
        ...known.map((x) => rectangle(column(x, which, 0, all(x * count + which)), TONES.all)),
      );
      continue;
    }
    if (series.behind.length === 1 && fromZero) {
      parts.push(`<path d="${path(which, all, () => 0)}" fill="${TONES.all}" opacity="0.8"/>`);
    }
    outlines.push(stroke(path(which, all), ALL_LINE));
  }

  for (let which = 0; which < count; which++) {
    const colour = series.colour(which);
    const end = (/** @type {number} */ at) =>
      Number.isNaN(view.values[at]) ? Number.NaN : ends[at];
    if (chart.form === "columns") {
      const overlaid = chart.touching && !chart.stacked && count > 1 ? 'opacity="0.55"' : "";
      for (const x of order.filter((x) => !Number.isNaN(end(x * count + which)))) {
        const at = x * count + which;
        const mark = column(x, which, series.start(at), ends[at], whole && separate ? 0.16 : 0);
        parts.push(rectangle(mark, colour, onX[x] && onColour[which] ? overlaid : PALE));
        if (chart.addsUp) continue;
        const [from, to] = [-1, 1].map((sign) => level(ends[at] + sign * view.margins[at]));
        parts.push(rectangle([mark[0] + mark[2] / 2 - 0.5, from, 1, to - from], TONES.ink));
      }
      continue;
    }
    const reach = (/** @type {number} */ sign) => (/** @type {number} */ at) =>
      end(at) + sign * view.margins[at];
    // A gap in a stack would leave a white wedge under the series above it.
    const roof = chart.stacked ? (/** @type {number} */ at) => ends[at] : end;
    const filled =
      chart.form === "area" ? path(which, roof, series.start) : path(which, reach(1), reach(-1));
    parts.push(
      `<g ${onColour[which] ? "" : PALE}>`,
      `<path d="${filled}" fill="${colour}" opacity="${chart.stacked ? 0.7 : 0.22}"/>`,
      `${stroke(path(which, end), colour, 'class="curve" stroke-width="2"')}</g>`,
    );
  }
  parts.push(...outlines);

  const brush = `fill-opacity="0.07" stroke="${TONES.ink}" stroke-opacity="0.55" rx="2"`;
  for (const [first, last] of axis.ordered ? runsOf(filters.chosen(axis)) : []) {
    const run = (last - first + 1) * step;
    parts.push(rectangle([left + first * step, top - 3, run, high + 3], TONES.ink, brush));
  }
  return {
    ...{ width, height: PLOT_HEIGHT, markup: parts.join(""), draggable: true },
    sides: [{ axis, order }],
    slotsAt: (x) => [slotAt((x - left) / wide, axis.size)],
    boxOf: ([slot]) => [left + slot * step, top - 3, step, high + 3],
  };
}

/**
 * Bars that lie, one under the other.
 * @param {LinkedChart} chart
 * @param {Estimate} view
 * @param {import("./selection.js").Filters} filters
 * @param {number} width
 * @param {(box: Box) => boolean} inSight Rows that are scrolled away are not drawn.
 * @returns {Drawing}
 */
export function drawRows(chart, view, filters, width, inSight) {
  const [axis] = view.axes;
  const series = seriesOf(chart, view, filters);
  const { count, ends, whole, onX, onColour } = series;
  const order = between(0, axis.size - 1);
  const largest = order.map((x) => {
    const own = ends.subarray(x * count, (x + 1) * count);
    return own.every(Number.isNaN) ? -Number.MAX_VALUE : extentOf(own)[1];
  });
  const isOther = (/** @type {number} */ x) => Number(x === axis.other);
  if (axis.ranked)
    order.sort((a, b) => isOther(a) - isOther(b) || largest[b] - largest[a] || a - b);

  const abreast = chart.stacked ? 1 : count;
  const step = Math.max(
    ROW_HEIGHT,
    9 * abreast + 6,
    Math.min((PLOT_HEIGHT - 2 * HEADING) / axis.size, 34),
  );
  const letters = Math.min(
    extentOf(axis.names.map(lettersIn))[1],
    Math.floor(width / LETTER / 2.6),
  );
  const left = LETTER * letters + 14;
  const hasFigures = count === 1 || (chart.stacked && !chart.groups?.includes("x"));
  const scale = valueScale(chart, series.extent, true);
  const reach = (/** @type {number} */ value) =>
    left + (width - left - (hasFigures ? 66 : 14)) * scale.at(value);
  const boxOf = (/** @type {number[]} */ [slot]) =>
    /** @type {Box} */ ([0, HEADING + slot * step, width, step]);

  const parts = order.map((x, slot) => {
    if (!inSight(boxOf([slot]))) return "";
    const [top, each] = [HEADING + slot * step + 2, (step - 4) / abreast];
    const isChosen = onX[x] && filters.active.has(axis);
    const name = shortened(axis.names[x], letters);
    const marks = [
      isChosen ? rectangle(boxOf([slot]), TONES.ink, 'fill-opacity="0.07" rx="3"') : "",
      lettering(left - 6, top + step / 2 + 2, name, "end", onX[x] ? TONES.ink : TONES.muted),
    ];
    /** @type {(which: number, from: number, to: number, inset: number) => Box} */
    const bar = (which, from, to, inset) => {
      const start = top + ((which % abreast) + inset) * each;
      return [reach(from), start, reach(to) - reach(from), each * (1 - 2 * inset)];
    };
    for (const which of whole ? series.behind : []) {
      marks.push(rectangle(bar(which, 0, whole?.[x * count + which] || 0, 0), TONES.all));
    }
    for (let which = 0, at = x * count; which < count; which++, at++) {
      if (Number.isNaN(view.values[at])) {
        const [from, y, , high] = bar(
          which,
          chart.stacked ? ends[(x + 1) * count - 1] : 0,
          0,
          0.06,
        );
        marks.push(
          rectangle(
            [from, y, Math.max(reach(Number.MAX_VALUE) - from, 10), high],
            HATCHING,
            'class="absent"',
          ),
        );
        continue;
      }
      const mark = bar(which, series.start(at), ends[at], whole ? 0.2 : 0.06);
      marks.push(rectangle(mark, series.colour(which), onX[x] && onColour[which] ? "" : PALE));
    }
    const margin = extentOf(view.margins.subarray(x * count, (x + 1) * count))[1];
    const rows = view.counts.subarray(x * count, (x + 1) * count).reduce((sum, n) => sum + n);
    const isShown = !view.values.subarray(x * count, (x + 1) * count).every(Number.isNaN);
    const amount =
      rows < view.faintest ? "few" : `≈ ${roughly(largest[x], margin, chart.fraction)}`;
    const text = isShown ? amount : "not shown";
    if (hasFigures) marks.push(lettering(width - 4, top + step / 2 + 2, text, "end"));
    return marks.join("");
  });
  // Bars without figures get a scale, in a row of its own below them.
  const bottom = HEADING + step * axis.size;
  const foot = hasFigures
    ? []
    : scale.ticks.map((tick) =>
        lettering(reach(tick), bottom + 11, briefly(tick, chart.fraction), "middle"),
      );
  const lacks = !hasFigures && view.values.some(Number.isNaN);
  const room = (width - 84 * Number(lacks)) / (LETTER - 0.6);
  const title = shortened(axis.title, room / 3);
  parts.push(
    lettering(0, 10, title, "start"),
    lettering(
      width - 4 - 84 * Number(lacks),
      10,
      shortened(chart.valueTitle, room - lettersIn(title) - 3),
      "end",
    ),
    lacks ? absentKey(width - 80, 10, "not shown") : "",
    ...foot,
  );
  return {
    ...{
      width,
      height: bottom + 15 * Number(!hasFigures),
      markup: parts.join(""),
      draggable: false,
      boxOf,
    },
    sides: [{ axis, order }],
    slotsAt: (_, y) => [slotAt((y - HEADING) / step / axis.size, axis.size)],
  };
}

/**
 * A ring, with the unfiltered one thin inside it, beside a list of its slices.
 * @param {LinkedChart} chart
 * @param {Estimate} view
 * @param {import("./selection.js").Filters} filters
 * @param {number} width
 * @returns {Drawing}
 */
export function drawRing(chart, view, filters, width) {
  const [axis] = view.axes;
  const passing = filters.passes(axis);
  const order = between(0, axis.size - 1);
  const radius = Math.min(PLOT_HEIGHT / 2 - 28, width * 0.23);
  const [middleX, middleY] = [radius + 4, PLOT_HEIGHT / 2];
  const [left, top] = [2 * radius + 20, Math.max(0, (PLOT_HEIGHT - ROW_HEIGHT * axis.size) / 2)];
  const boxOf = (/** @type {number[]} */ [slot]) =>
    /** @type {Box} */ ([left - 4, top + slot * ROW_HEIGHT, width - left + 4, ROW_HEIGHT]);

  /** The part of the ring before each slice, and then 1. */
  const turns = (/** @type {Float64Array} */ values) => {
    const reached = [0];
    for (const value of values) reached.push(reached[reached.length - 1] + Math.max(value || 0, 0));
    return reached.map((sum) => sum / (reached[axis.size] || 1));
  };
  const colour = (/** @type {number} */ at) => (view.unsure ? UNSURE : chart.colours[at]);
  /** @type {(reached: number[], middle: number, thick: number, tone: (at: number) => string) => string} */
  const ring = (reached, middle, thick, tone) => {
    const around = 2 * Math.PI * middle;
    const arcs = order.map((at) => {
      const arc = Math.max((reached[at + 1] - reached[at]) * around - 1.5, 0);
      const dash = `stroke-dasharray="${tenths(arc)} ${around}" stroke-dashoffset="${tenths(-reached[at] * around)}"`;
      return `<circle r="${tenths(middle)}" ${tone(at)} ${dash}/>`;
    });
    const place = `transform="translate(${middleX} ${middleY}) rotate(-90)"`;
    return `<g ${place} fill="none" stroke-width="${tenths(thick)}">${arcs.join("")}</g>`;
  };
  const reached = turns(view.values);
  const tone = (/** @type {number} */ at) => `stroke="${colour(at)}" ${passing[at] ? "" : PALE}`;
  const parts = [ring(reached, radius * 0.8, radius * 0.4, tone)];
  if (view.unfiltered) {
    const pale = (/** @type {number} */ at) => `stroke="${colour(at)}" opacity="0.4"`;
    parts.push(ring(turns(view.unfiltered), radius * 0.49, radius * 0.12, pale));
    parts.push(lettering(middleX, middleY - 1, "inner:", "middle"));
    parts.push(lettering(middleX, middleY + 11, "unfiltered", "middle"));
  }
  for (const at of order) {
    const [, y] = boxOf([at]);
    const share = reached[at + 1] - reached[at];
    const text =
      share && view.counts[at] >= view.faintest
        ? `≈ ${roughly(share, (share * view.margins[at]) / view.values[at], true)}`
        : Number.isNaN(view.values[at])
          ? "not shown"
          : "few";
    const name = shortened(axis.names[at], (width - left - 24 - LETTER * text.length) / LETTER);
    const isChosen = passing[at] && filters.active.has(axis);
    parts.push(
      isChosen ? rectangle(boxOf([at]), TONES.ink, 'fill-opacity="0.07" rx="3"') : "",
      rectangle([left, y + 6, 10, 10], colour(at), passing[at] ? 'rx="2"' : PALE),
      lettering(left + 15, y + 15, name, "start", passing[at] ? TONES.ink : TONES.muted),
      lettering(width - 4, y + 15, text, "end"),
    );
  }
  return {
    ...{ width, markup: parts.join(""), draggable: false, boxOf },
    height: Math.max(PLOT_HEIGHT, ROW_HEIGHT * axis.size),
    sides: [{ axis, order }],
    slotsAt(x, y) {
      if (x >= left - 8) return [slotAt((y - top) / ROW_HEIGHT / axis.size, axis.size)];
      const turn = (Math.atan2(x - middleX, middleY - y) / (2 * Math.PI) + 1) % 1;
      return [
        Math.min(
          reached.findLastIndex((start) => start <= turn),
          axis.size - 1,
        ),
      ];
    },
  };
}
