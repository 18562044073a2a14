// What tells a map's reader where they are: the regions' names, the scale bar and the highest
// cells. And how they move about it.

import { literal, make } from "./dom.js";

export const STEPS_ACROSS = 5; // a view, for the arrow keys
const CELLS_AROUND = 30; // across the view of one of a map's largest cells

/** @type {Record<string, number[]>} By key: the steps east and north, and the zoom. */
export const MOVES = {
  ArrowLeft: [-1, 0, 1],
  ArrowRight: [1, 0, 1],
  ArrowUp: [0, 1, 1],
  ArrowDown: [0, -1, 1],
  "+": [0, 0, 2],
  "=": [0, 0, 2],
  "-": [0, 0, 0.5],
};

/**
 * @param {number[]} window
 * @returns {Window2d}
 */
export function wholeOf([west, east, south, north]) {
  return { x: [west, east], y: [south, north] };
}

/**
 * @param {Window2d} view
 * @param {number[]} move As in `MOVES`.
 * @returns {Window2d}
 */
export function moved({ x, y }, [east, north, zoom]) {
  /** @type {(range: number[], steps: number) => number[]} */
  const along = ([low, high], steps) =>
    around((low + high) / 2 + (steps * (high - low)) / STEPS_ACROSS, (high - low) / zoom);
  return { x: along(x, east), y: along(y, north) };
}

/**
 * The steps that bring a place to the middle of a view.
 * @param {number} degrees
 * @param {number[]} range
 */
export function stepsTo(degrees, [low, high]) {
  return ((degrees - (low + high) / 2) / (high - low)) * STEPS_ACROSS;
}

/**
 * The items of a list of a map's highest cells. A click zooms to one.
 * @param {Listed[]} listed
 * @param {Window2d} whole
 * @param {(view: Window2d) => void} show
 */
export function listItems(listed, { x, y }, show) {
  return listed.map(({ rank, text, points, width }) => {
    const onclick = () => {
      const [[x0, y0], [x1, y1] = [x0, y0]] = points;
      const reach = [(x1 - x0) / (x[1] - x[0]), (y1 - y0) / (y[1] - y[0])].map(Math.abs);
      const part = Math.min(1, Math.max(...reach) + (CELLS_AROUND * width) / (x[1] - x[0]));
      show({
        x: around((x0 + x1) / 2, part * (x[1] - x[0])),
        y: around((y0 + y1) / 2, part * (y[1] - y[0])),
      });
    };
    return make("li", { value: rank }, make("button", { onclick, title: "Zoom to it" }, text));
  });
}

/**
 * The same list as a sentence, for a picture.
 * @param {string} heading
 * @param {Listed[]} listed
 */
export function listedInWords(heading, listed) {
  const items = listed.map(({ rank, text }) => `(${rank}) ${text}`);
  return items.length ? [`${heading}: ${items.join("; ")}.`] : [];
}

/**
 * @param {number} middle
 * @param {number} length
 */
function around(middle, length) {
  return [middle - length / 2, middle + length / 2];
}

/**
 * A round length for a scale bar.
 * @param {number} across The kilometres in view.
 */
export function scaleLength(across) {
  const power = 10 ** Math.floor(Math.log10(across / 5));
  const km = power * ([5, 2].find((step) => step * power <= across / 5) ?? 1);
  const [length, unit] = km < 1 ? [km * 1000, "m"] : [km, "km"];
  return { km, text: `${Number(length.toPrecision(1))} ${unit}` };
}

/**
 * The name of the region around a point, by counting the borders to its east.
 * @param {Region[]} regions
 * @param {number} x
 * @param {number} y
 */
export function regionAt(regions, x, y) {
  const found = regions.find(({ rings }) => {
    let inside = false;
    for (const ring of rings) {
      for (let at = 0; at < ring.length; at++) {
        if (ring[at][1] > y === ring[(at + 1) % ring.length][1] > y) continue;
        const [[x0, y0], [x1, y1]] = [ring[at], ring[(at + 1) % ring.length]];
        if (x < x0 + ((y - y0) / (y1 - y0)) * (x1 - x0)) inside = !inside;
      }
    }
    return inside;
  });
  return found?.name ?? "";
}

/**
 * The regions of a cell, or of a flow's two ends.
 * @param {Region[]} regions
 * @param {number[][]} points
 */
export function regionsOf(regions, points) {
  const called = points.map(([x, y]) => regionAt(regions, x, y));
  return called.some(Boolean) ? called.map((name) => name || "elsewhere").join(" → ") : "";
}

/**
 * The same as a first line of hover text.
 * @param {Region[]} regions
 * @param {number[][]} points
 */
export function regionLine(regions, points) {
  const name = regionsOf(regions, points);
  return name && `<b>${literal(name)}</b><br>`;
}

/**
 * The scale bar from charts/maps.py, moved into a view and given a length that suits it.
 * @param {Attributes} bar
 * @param {number[]} across
 * @param {number[]} up
 * @param {number} kmPerDegree Of longitude.
 */
export function rescaled(bar, [west, east], [south, north], kmPerDegree) {
  const { km, text } = scaleLength((east - west) * kmPerDegree);
  const [x0, y0] = [west + (east - west) * 0.03, south + (north - south) * 0.04];
  const label = { ...bar.label, text };
  return { ...bar, x0, x1: x0 + km / kmPerDegree, y0, y1: y0, label };
}
