// Draws a choropleth. Its shapes are written once for each zoom, and a filter only fills them.

import { regionAt } from "../assets/maps.js";
import { highest, MapFrame } from "./geography.js";
import { peakOf } from "./reading.js";
import { HATCHING, rectangle, TONES, tenths } from "./scales.js";
import { between } from "./selection.js";
import { colourKey } from "./shading.js";

/** @type {WeakMap<LinkedMap, { key: string, paths: string[], boxes: Box[] }>} */
const PROJECTED = new WeakMap();

/** @param {MapFrame} frame */
function projected(frame) {
  const [key, known] = [String([frame.box, frame.whole]), PROJECTED.get(frame.map)];
  if (known?.key === key) return known;
  /** @type {Box[]} */
  const boxes = [];
  const paths = frame.map.areas.map(({ rings }) => {
    let [left, top, right, bottom] = [1e9, 1e9, -1e9, -1e9];
    const pieces = rings.map((ring) => {
      let [lastX, lastY, steps] = [1e9, 1e9, ""];
      for (const [x, y] of ring.map((point) => frame.pixel(point))) {
        [left, right] = [Math.min(left, x), Math.max(right, x)];
        [top, bottom] = [Math.min(top, y), Math.max(bottom, y)];
        if (Math.hypot(x - lastX, y - lastY) < 0.7) continue;
        [lastX, lastY, steps] = [x, y, `${steps}${tenths(x)} ${tenths(y)} `];
      }
      return `M${steps}Z`;
    });
    boxes.push([left, top, right - left, bottom - top]);
    return pieces.join("");
  });
  PROJECTED.set(frame.map, { key, paths, boxes });
  return { paths, boxes };
}

/**
 * @param {LinkedChart} chart
 * @param {Estimate} view
 * @param {import("./selection.js").Filters} filters
 * @param {number} width
 * @param {Look} look
 * @returns {Drawing}
 */
export function drawAreas(chart, view, filters, width, { compared, zoomed }) {
  const [map, [axis]] = [/** @type {LinkedMap} */ (chart.map), view.axes];
  const frame = new MapFrame(map, width, zoomed);
  const { paths, boxes } = projected(frame);
  const order = between(0, axis.size - 1).sort((a, b) => (axis.names[a] < axis.names[b] ? -1 : 1));
  const key = colourKey(chart, view, compared, frame.bottom, width);
  const chosen = filters
    .chosen(axis)
    .map((at) => paths[at])
    .join("");
  const border = (/** @type {string} */ stroke) =>
    `<path d="${chosen}" fill="none" stroke-linejoin="round" ${stroke}/>`;
  const peaks = highest(view, null).map((at, rank) => peakOf(chart, view, at, rank));
  const shapes = paths.map((d) => `<path class="area" d="${d}"/>`).join("");
  const strokes = `stroke="${TONES.muted}" stroke-width="0.4" fill-rule="evenodd"`;
  return {
    ...{ width, height: key.bottom, frame, peaks, draggable: false, sides: [{ axis, order }] },
    markup:
      frame.clipped(
        border('stroke="#fff" stroke-width="4"') + border(`stroke="${TONES.ink}" stroke-width="2"`),
      ) +
      frame.marks(peaks) +
      frame.furniture +
      key.markup,
    below:
      rectangle(frame.box, TONES.ground) +
      frame.tiles +
      frame.clipped(`<g ${strokes} opacity="${map.tiles ? 0.75 : 1}">${shapes}</g>`),
    above: frame.outline,
    fills: Array.from(view.values, (value, at) =>
      Number.isNaN(value) ? HATCHING : key.colour(at),
    ),
    slotsAt(x, y) {
      const [lon, lat] = frame.degrees([x, y]);
      const name = frame.holds([x, y]) && regionAt(map.areas, lon, lat);
      return name ? [order.indexOf(axis.names.indexOf(name))] : null;
    },
    boxOf: ([slot]) => boxes[order[slot]],
  };
}
