// Draws a heatmap or a map: a pixel for each cell, under SVG.

import {
  extentOf,
  LETTER,
  labelsAlong,
  labelsBelow,
  lettering,
  rectangle,
  slotAt,
  TONES,
  tenths,
} from "./scales.js";
import { between, runsOf } from "./selection.js";
import { briefly, lettersIn, shortened } from "./wording.js";

const [SHADES, KEY_HEIGHT, TALLEST_MAP] = [128, 34, 492];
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
 * @param {LinkedChart} chart
 * @param {Estimate} view
 * @param {import("./selection.js").Filters} filters
 * @param {number} width
 * @param {boolean} compared
 * @returns {Drawing}
 */
export function drawSquares(chart, view, filters, width, compared) {
  const { map } = chart;
  const [across, down] = view.axes;
  const sides = view.axes.map((axis) => ({ axis, order: between(0, axis.size - 1) }));
  if (down.edges) sides[1].order.reverse();
  const letters = Math.min(extentOf((down.edges ?? down.names).map(lettersIn))[1], 12);
  const mapWidth = map ? Math.min(width, TALLEST_MAP / map.aspect) : 0;
  const margin = LETTER * letters + 10;
  /** @type {Box} */
  const box = map
    ? [(width - mapWidth) / 2, 0, mapWidth, mapWidth * map.aspect]
    : [margin, 6, width - margin - 6, Math.min(Math.max(down.size * 13, 118), 260)];
  const [left, top, wide, high] = box;
  const [stepX, stepY] = [wide / across.size, high / down.size];

  const { stops, part, labels, title } = colouring(chart, view, compared);
  const shades = shadesOf(view.unsure ? GREYS : stops);
  const [absent] = shadesOf([TONES.all]);
  const pixels = new ImageData(across.size, down.size);
  const words = new Uint32Array(pixels.data.buffer);
  for (let x = 0, at = 0; x < across.size; x++) {
    for (let y = 0; y < down.size; y++, at++) {
      const pixel = (down.edges ? down.size - 1 - y : y) * across.size + x;
      if (!Number.isNaN(view.values[at])) words[pixel] = shades[slotAt(part(at), SHADES)];
      else if (view.spread?.[at]) {
        words[pixel] = absent;
      }
    }
  }

  const parts = [];
  if (!map) {
    parts.push(labelsBelow(across, sides[0].order, box, width));
    for (const { text, slots } of labelsAlong(down, sides[1].order, high, down.edges ? 26 : 12)) {
      const y = down.edges ? top + high - slots * stepY : top + slots * stepY;
      parts.push(lettering(left - 5, y + 4, shortened(text, letters), "end"));
    }
  } else if (map.kilometres) {
    const decade = 10 ** Math.floor(Math.log10(map.kilometres / 5));
    const bar = decade * ([5, 2].find((times) => times * decade <= map.kilometres / 5) ?? 1);
    const length = (bar / map.kilometres) * wide;
    const text = bar < 1 ? `${briefly(bar * 1000)} m` : `${briefly(bar)} km`;
    parts.push(rectangle([left + 10, top + high - 10, length, 2], TONES.ink));
    parts.push(lettering(left + 10, top + high - 15, text, "start", TONES.ink));
  }
  if (view.axes.some((axis) => filters.active.has(axis))) {
    const [columns, rows] = sides.map(({ axis, order }) => {
      const passing = filters.passes(axis);
      return runsOf(between(0, axis.size - 1).filter((slot) => passing[order[slot]]));
    });
    /** @type {(box: Box) => string} */
    const frame = ([x, y, w, h]) =>
      `M${tenths(x)} ${tenths(y)}h${tenths(w)}v${tenths(h)}h${-tenths(w)}Z`;
    const chosen = columns.flatMap(([x, lastX]) =>
      rows.map(([y, lastY]) =>
        frame([
          left + x * stepX,
          top + y * stepY,
          (lastX - x + 1) * stepX,
          (lastY - y + 1) * stepY,
        ]),
      ),
    );
    parts.push(
      `<path d="${frame(box)}${chosen.join("")}" fill="#fff" fill-opacity="0.5" fill-rule="evenodd"/>`,
      `<path d="${chosen.join("")}" fill="none" stroke="${TONES.ink}" stroke-width="1.5"/>`,
    );
  }

  const keyTop = top + high + (map ? 8 : 24);
  const keyWidth = Math.min(150, width * 0.36);
  const keyShades = new Uint8Array(shades.buffer);
  for (let piece = 0; piece < 16; piece++) {
    const [r, g, b] = keyShades.subarray(4 * Math.round((piece / 15) * (SHADES - 1)));
    parts.push(
      rectangle([(piece * keyWidth) / 16, keyTop, keyWidth / 16 + 0.5, 8], `rgb(${r},${g},${b})`),
    );
  }
  const anchors = /** @type {const} */ (["start", "middle", "end"]);
  parts.push(
    ...labels.map((text, at) => lettering((at * keyWidth) / 2, keyTop + 21, text, anchors[at])),
  );
  const room = Math.floor((width - keyWidth - 12) / (LETTER - 0.6));
  const lines = title.match(new RegExp(`\\S.{0,${Math.max(room, 8)}}(?=\\s|$)`, "g")) ?? [];
  parts.push(
    ...lines
      .slice(0, 2)
      .map((text, at) => lettering(keyWidth + 12, keyTop + 8 + 13 * at, text, "start")),
  );

  const placed = `x="${left}" y="${top}" width="${wide}" height="${high}"`;
  const square = (/** @type {string} */ inner) =>
    `<svg ${placed} viewBox="0 0 1 1" preserveAspectRatio="none">${inner}</svg>`;
  const line = `fill="none" stroke="${TONES.muted}" stroke-width="0.6" stroke-opacity="0.6" vector-effect="non-scaling-stroke"`;
  return {
    ...{ width, height: keyTop + KEY_HEIGHT - 8, markup: parts.join(""), sides, draggable: true },
    slotsAt: (x, y) => [
      slotAt((x - left) / wide, across.size),
      slotAt((y - top) / high, down.size),
    ],
    boxOf: ([x, y]) => [left + x * stepX, top + y * stepY, stepX, stepY],
    raster: {
      ...{ pixels, box },
      below: rectangle(box, "#f6f7f9") + (map?.tiles ? square(map.tiles) : ""),
      above: map?.outline ? square(`<path d="${map.outline}" ${line}/>`) : "",
    },
  };
}
