// A chart's values in words: under the pointer, and as a table.

import { regionAt } from "../assets/maps.js";
import { Table } from "../assets/table.js";
import { between } from "./selection.js";
import { NOT_SHOWN, plusMinus, roughly } from "./wording.js";

/**
 * By region, its first and last position on x and on y.
 * @type {WeakMap<Int32Array, number[][]>}
 */
const CORNERS = new WeakMap();

/**
 * @param {Int32Array} regions
 * @param {number} inner The length of y.
 */
function cornersOf(regions, inner) {
  const corners = CORNERS.get(regions) ?? [];
  if (corners.length) return corners;
  regions.forEach((region, at) => {
    const [x, y] = [Math.floor(at / inner), at % inner];
    corners[region] = [corners[region]?.[0] ?? x, x, corners[region]?.[2] ?? y, y];
  });
  CORNERS.set(regions, corners);
  return corners;
}

/**
 * By axis, the positions of the model's region around a cell; none if it has no regions.
 * @param {Estimate} view
 * @param {number[]} positions
 */
export function regionAround({ grouping, axes }, [x, y]) {
  if (!grouping) return null;
  const [west, east, south, north] = cornersOf(grouping, axes[1].size)[
    grouping[x * axes[1].size + y]
  ];
  return [between(west, east), between(south, north)];
}

/**
 * By axis, the first and the last position of what a cell's value is of: itself, or its region.
 * @param {Estimate} view
 * @param {number} at
 */
function spansOf({ regions, axes }, at) {
  const inner = axes[1]?.size ?? 1;
  const [x, y] = [Math.floor(at / inner), at % inner];
  const ends = regions ? cornersOf(regions, inner)[regions[at]] : [x, x, y, y];
  return axes.map((_, side) => ends.slice(2 * side, 2 * side + 2));
}

/**
 * @param {LinkedAxis} axis
 * @param {number[]} span
 */
function spanName({ names, edges }, [first, last]) {
  return first === last
    ? names[first]
    : `${edges?.[first] ?? names[first]} to under ${edges?.[last + 1] ?? names[last]}`;
}

/**
 * Longitude and latitude.
 * @param {LinkedMap} map
 * @param {Estimate} view
 * @param {number[][]} spans
 */
function middleOf({ window }, { axes }, spans) {
  return spans.map(([first, last], side) => {
    const [low, high] = window.slice(2 * side);
    return low + ((high - low) * (first + last + 1)) / 2 / axes[side].size;
  });
}

/**
 * One of a map's highest values, for its list.
 * @param {LinkedChart} chart
 * @param {Estimate} view
 * @param {number} at
 * @param {number} rank From 0.
 * @returns {Listed}
 */
export function peakOf(chart, view, at, rank) {
  const map = /** @type {LinkedMap} */ (chart.map);
  const amount = `about ${roughly(view.values[at], view.margins[at], chart.fraction)}`;
  const across = map.window[1] - map.window[0];
  if (map.areas.length) {
    const { name, middle } = map.areas[at];
    const width = across / Math.sqrt(map.areas.length) / 8;
    return { rank: rank + 1, text: `${amount} in ${name}`, points: [middle], width };
  }
  const [width, point] = [across / view.axes[0].size, middleOf(map, view, spansOf(view, at))];
  const decimals = Math.max(0, 1 - Math.floor(Math.log10(width * 1.001)));
  const place = point
    .map((degrees) => `${degrees.toFixed(decimals).replace("-", "−")}°`)
    .join(", ");
  const name = regionAt(map.regions, point[0], point[1]);
  const where = view.regions ? `${chart.addsUp ? "a cell " : ""}around` : "at";
  return {
    rank: rank + 1,
    text: `${amount} ${where} ${name ? `${name} (${place})` : place}`,
    points: [point],
    width,
  };
}

/**
 * A heading, and a line for each value at these positions.
 * @param {LinkedChart} chart
 * @param {Estimate} view
 * @param {number[]} positions
 */
export function readingOf(chart, view, positions) {
  const { axes, values, margins, unfiltered, spread } = view;
  const inner = axes[1]?.size ?? 1;
  const spans = spansOf(view, positions[0] * inner + (positions[1] ?? 0)).slice(
    0,
    positions.length,
  );
  const places = spans.map((span, at) => `${axes[at].title}: ${spanName(axes[at], span)}`);
  const [lon, lat] =
    chart.map && spans[1]
      ? middleOf(
          chart.map,
          view,
          positions.map((at) => [at, at]),
        )
      : [];
  const name = regionAt(chart.map?.regions ?? [], lon, lat);
  const heading = view.regions ? `A region${name ? ` at ${name}` : ""}` : name;
  const series = positions.length < axes.length ? between(0, inner - 1) : [positions[1] ?? 0];
  const lines = series.map((which) => {
    const at = positions[0] * inner + which;
    const title = series.length > 1 ? axes[1].names[which] : chart.valueTitle;
    const isFaint = !view.grouping && view.counts[at] < view.faintest;
    if (Number.isNaN(values[at])) return `${title}: ${NOT_SHOWN.hover}`;
    if (isFaint) return `${title}: too few to tell from noise`;
    const cells = (chart.addsUp && spread?.[at]) || 1;
    const [value, margin] = [values[at] * cells, margins[at] * cells];
    const text = `${title}: about ${roughly(value, margin, chart.fraction)} (${plusMinus(margin, chart.fraction)})`;
    if (!unfiltered || Number.isNaN(unfiltered[at]) || view.unsure) return text;
    if (!chart.addsUp || chart.groups) {
      return `${text}; unfiltered ${roughly(unfiltered[at] * cells, margin, chart.fraction)}`;
    }
    const times = values[at] / unfiltered[at];
    return margin < value / 3 ? `${text}; ${roughly(times, times / 10)} × its usual part` : text;
  });
  return [...(heading ? [heading, ...places] : [places.join(", ")]), ...lines];
}

/**
 * The shown values of all panels. A map that is drawn by region has a row for each.
 * @param {LinkedChart} chart
 * @param {Estimate[]} views
 */
export function tableOf(chart, views) {
  const [{ axes, fixed }] = views;
  const sides = [...fixed.map(([axis]) => axis), ...axes];
  /** @type {[string, PackedColumn["role"]][]} */
  const heads = [];
  for (const { title, bounds } of sides) {
    heads.push([title, "name"]);
    if (bounds) heads.push([`${title}, from`, "edge"], [`${title}, to`, "edge"]);
  }
  heads.push([`${chart.valueTitle}, estimated`, "value"], ["Typical error", "other"]);
  const hasRows = chart.upper.length > 0;
  if (hasRows) heads.push(["Rows, estimated", "other"]);
  /** @type {string[][]} */
  const rows = [];
  for (const view of views) {
    const { values, margins, counts, regions, spread } = view;
    const listed = new Set();
    values.forEach((value, at) => {
      if (Number.isNaN(value) || listed.has(regions?.[at] ?? at)) return;
      listed.add(regions?.[at] ?? at);
      const spans = [
        ...view.fixed.map(([, position]) => [position, position]),
        ...spansOf(view, at),
      ];
      const places = spans.flatMap(([first, last], side) => {
        const { bounds } = sides[side];
        return [
          spanName(sides[side], [first, last]),
          ...(bounds ? [bounds[first], bounds[last + 1]] : []),
        ];
      });
      const cells = (chart.addsUp && spread?.[at]) || 1;
      const figures = [(value * cells).toPrecision(5), (margins[at] * cells).toPrecision(2)];
      if (hasRows) figures.push(counts[at].toFixed());
      rows.push([...places, ...figures.map((figure) => String(Number(figure)))]);
    });
  }
  const codes = between(0, rows.length - 1);
  /** @type {PackedColumn[]} */
  const columns = heads.map(([title, role], at) => {
    const texts = rows.map((row) => row[at]);
    const fraction = chart.fraction && !(hasRows && at === heads.length - 1);
    return { title, role, fraction, texts, codes, fields: texts.map(csvField) };
  });
  const header = columns.map(({ title }) => csvField(title)).join(",");
  return new Table({ header, lengths: {}, steps: codes, columns });
}

/**
 * As `csv_field` in csv_table.py.
 * @param {string} text
 */
function csvField(text) {
  const safe = /^[=+\-@\t\r]/.test(text) && Number.isNaN(Number(text)) ? `'${text}` : text;
  return /[",;\t\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}
