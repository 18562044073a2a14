// What a map of cells and a map of regions share: the part in view, its degrees and its scale bar,
// the outline, the tiles and their credit, and the marks on its highest places.

import { scaleLength, wholeOf } from "../assets/maps.js";
import { HALO, LETTER, lettering, rectangle, TONES, tenths, titles } from "./scales.js";
import { between } from "./selection.js";
import { escaped, wrapped } from "./wording.js";

const [TALLEST_MAP, LEFT_OF_MAP, BELOW_MAP] = [470, 56, 32];
/** Where a mark's number may stand, from the mark. */
const SIDES = [-1, 1, 0].flatMap((y) => [1, -1, 0].map((x) => [14 * x, 14 * y])).slice(0, -1);

export class MapFrame {
  /**
   * @param {LinkedMap} map
   * @param {number} width Of the drawing.
   * @param {Window2d | null} zoomed
   */
  constructor(map, width, zoomed) {
    const wide = Math.min(width - LEFT_OF_MAP, TALLEST_MAP / map.aspect);
    this.map = map;
    this.view = zoomed ?? wholeOf(map.window);
    /** @type {Box} What is in view. */
    this.box = [LEFT_OF_MAP + (width - LEFT_OF_MAP - wide) / 2, 4, wide - 1, wide * map.aspect];
    const [west, east, south, north] = map.window;
    const [[left, top], [right, bottom]] = [this.pixel([west, north]), this.pixel([east, south])];
    /** @type {Box} The whole map, which may reach far beyond the drawing. */
    this.whole = [left, top, right - left, bottom - top];
    this.bottom = this.box[1] + this.box[3] + BELOW_MAP;
  }

  /** @param {number[]} point Longitude and latitude. */
  pixel([lon, lat]) {
    const [[left, top, wide, high], { x, y }] = [this.box, this.view];
    return [
      left + (wide * (lon - x[0])) / (x[1] - x[0]),
      top + (high * (y[1] - lat)) / (y[1] - y[0]),
    ];
  }

  /** @param {number[]} pixel */
  degrees([across, down]) {
    const [[left, top, wide, high], { x, y }] = [this.box, this.view];
    return [
      x[0] + ((across - left) / wide) * (x[1] - x[0]),
      y[1] - ((down - top) / high) * (y[1] - y[0]),
    ];
  }

  /** @param {number[]} pixel */
  holds([x, y]) {
    const [left, top, wide, high] = this.box;
    return x >= left && x <= left + wide && y >= top && y <= top + high;
  }

  /** @param {string} markup Of which only what lies on the map is kept. */
  clipped(markup) {
    const [x, y, width, height] = this.box;
    return `<svg x="${x}" y="${y}" width="${width}" height="${height}" viewBox="${this.box.join(" ")}">${markup}</svg>`;
  }

  /** @param {string} markup In a square of side 1. */
  stretched(markup) {
    const [x, y, width, height] = this.whole;
    return this.clipped(`<g transform="matrix(${width} 0 0 ${height} ${x} ${y})">${markup}</g>`);
  }

  get tiles() {
    return this.map.tiles && this.stretched(this.map.tiles);
  }

  /** A pale line shows over dark cells, and the dark one on it over pale cells. */
  get outline() {
    const line = (/** @type {string} */ stroke) =>
      `<path d="${this.map.outline}" fill="none" ${stroke} vector-effect="non-scaling-stroke"/>`;
    const pale = line('stroke="#fff" stroke-opacity="0.7" stroke-width="1.8"');
    return (
      this.map.outline && this.stretched(pale + line(`stroke="${TONES.muted}" stroke-width="0.7"`))
    );
  }

  /** Its degrees and titles, the scale bar and the tiles' credit. */
  get furniture() {
    const { box, view, map } = this;
    const [left, top, wide, high] = box;
    const parts = [
      ...degreesIn(view.x, wide / 70).map(([lon, text]) => {
        const [x] = this.pixel([lon, 0]);
        return x < left + wide - 20 ? lettering(x, top + high + 13, text, "middle") : "";
      }),
      ...degreesIn(view.y, high / 50).map(([lat, text]) =>
        lettering(left - 3, Math.max(this.pixel([0, lat])[1] + 4, 9), text, "end"),
      ),
      titles(box, "Longitude", "Latitude", left - LEFT_OF_MAP),
    ];
    const credits = map.credit ? wrapped(map.credit, wide / (LETTER - 0.4)) : [];
    const foot = top + high - 13 * credits.length;
    if (credits.length)
      parts.push(rectangle([left, foot, wide, top + high - foot], "#fff", 'opacity="0.85"'));
    parts.push(
      ...credits.map((line, at) =>
        lettering(left + wide - 2, foot + 10 + 13 * at, line, "end", TONES.ink),
      ),
    );
    if (map.kmPerDegree) {
      const across = (view.x[1] - view.x[0]) * map.kmPerDegree;
      const { km, text } = scaleLength(across);
      parts.push(
        rectangle(
          [left + 10, foot - 10, (km / across) * wide, 2],
          TONES.ink,
          'class="scale-bar" stroke="#fff" paint-order="stroke" stroke-width="2"',
        ),
        `<g ${HALO}>${lettering(left + 10, foot - 15, text, "start", TONES.ink)}</g>`,
      );
    }
    return parts.join("");
  }

  /**
   * A ring on each, with its number on the side that is farthest from the others.
   * @param {Listed[]} peaks
   */
  marks(peaks) {
    const taken = peaks.map(({ points }) => this.pixel(points[0]));
    const marks = peaks.map(({ rank }, at) => {
      const [x, y] = taken[at];
      const room = (/** @type {number[]} */ [right, down]) =>
        Math.min(
          30,
          ...taken.map(([a, b], other) =>
            other === at ? 30 : Math.hypot(x + right - a, y + down - b),
          ),
        );
      const [right, down] = SIDES.reduce((best, side) => (room(side) > room(best) ? side : best));
      taken.push([x + right, y + down]);
      const ring = `<circle cx="${tenths(x)}" cy="${tenths(y)}" r="6" fill="none"`;
      const place = `x="${tenths(x + right)}" y="${tenths(y + down + 4)}" text-anchor="middle"`;
      return `${ring} stroke="#fff" stroke-width="4"/>${ring} class="peak" stroke="${TONES.ink}" stroke-width="1.5"/>
<text ${place} font-size="13" font-weight="700" fill="${TONES.ink}" ${HALO}>${escaped(String(rank))}</text>`;
    });
    return this.clipped(marks.join(""));
  }
}

/**
 * The highest of a panel's values. Of those that `same` puts together, only the first counts.
 * @param {Estimate} view
 * @param {ArrayLike<number> | null} same
 */
export function highest({ values, panels, unsure }, same) {
  const most = unsure ? 0 : Math.max(1, Math.min(5, Math.floor(8 / panels.length)));
  /** @type {number[]} */
  const found = [];
  for (let at = 0, least = -Number.MAX_VALUE; most && at < values.length; at++) {
    if (!(values[at] > least) || (same && found.some((other) => same[other] === same[at])))
      continue;
    found.push(at);
    found.sort((a, b) => values[b] - values[a]).splice(most);
    if (found.length === most) least = values[found[most - 1]];
  }
  return found;
}

/**
 * Round numbers of degrees, each with its text.
 * @param {number[]} range
 * @param {number} most
 * @returns {[number, string][]}
 */
function degreesIn([low, high], most) {
  const least = (high - low) / Math.max(most, 2);
  const decade = 10 ** Math.floor(Math.log10(least));
  const step = decade * ([1, 2, 5].find((times) => times * decade >= least) ?? 10);
  return between(Math.ceil(low / step), Math.floor(high / step)).map((at) => {
    const turned = at * step - 360 * Math.trunc(Math.round(at * step * 1e6) / 180_000_001);
    return [at * step, `${Number(turned.toFixed(7))}°`.replace("-", "−")];
  });
}
