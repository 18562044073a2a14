// What tells a map's reader where they are: the regions' names, and the scale bar.

import { literal } from "./dom.js";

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
        const [[x0, y0], [x1, y1]] = [ring[at], ring[(at + 1) % ring.length]];
        if (y0 > y !== y1 > y && x < x0 + ((y - y0) / (y1 - y0)) * (x1 - x0)) inside = !inside;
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
  const longest = ((east - west) * kmPerDegree) / 5;
  const power = 10 ** Math.floor(Math.log10(longest));
  const km = power * ([5, 2].find((step) => step * power <= longest) ?? 1);
  const [length, unit] = km < 1 ? [km * 1000, "m"] : [km, "km"];
  const [x0, y0] = [west + (east - west) * 0.03, south + (north - south) * 0.04];
  const label = { ...bar.label, text: `${Number(length.toPrecision(1))} ${unit}` };
  return { ...bar, x0, x1: x0 + km / kmPerDegree, y0, y1: y0, label };
}
