// A chart's values in words: under the pointer, and as a table.

import { Table } from "../assets/table.js";
import { between } from "./selection.js";
import { plusMinus, roughly } from "./wording.js";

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
 * The name that the outline gives the place of a cell.
 * @param {LinkedMap} map
 * @param {number[]} parts Of the map's width and height.
 */
function placeName({ window: [west, east, south, north], regions }, parts) {
  const [lon, lat] = [west + parts[0] * (east - west), south + parts[1] * (north - south)];
  const crossings = (/** @type {number[][]} */ ring) =>
    ring.filter(([x, y], at) => {
      const [otherX, otherY] = ring.at(at - 1) ?? [x, y];
      return y > lat !== otherY > lat && lon < x + ((lat - y) / (otherY - y)) * (otherX - x);
    }).length;
  return regions.find(({ rings }) => rings.reduce((sum, ring) => sum + crossings(ring), 0) % 2)
    ?.name;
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
  const places = positions.map((position, at) => `${axes[at].title}: ${axes[at].names[position]}`);
  const parts = positions.map((position, at) => (position + 0.5) / axes[at].size);
  const name = chart.map && placeName(chart.map, parts);
  const heading = view.regions ? `A region${name ? ` at ${name}` : ""}` : name || places.join(", ");
  const series = positions.length < axes.length ? between(0, inner - 1) : [positions[1] ?? 0];
  const lines = series.map((which) => {
    const at = positions[0] * inner + which;
    const title = series.length > 1 ? axes[1].names[which] : chart.valueTitle;
    const isFaint = !view.grouping && view.counts[at] < view.faintest;
    if (Number.isNaN(values[at]) || isFaint) return `${title}: too few rows to tell`;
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
  return [heading, ...lines];
}

/**
 * The shown values of all panels. A map that is drawn by region has a row for each.
 * @param {LinkedChart} chart
 * @param {Estimate[]} views
 */
export function tableOf(chart, views) {
  const [{ axes, fixed }] = views;
  const titles = [...fixed.map(([axis]) => axis), ...axes].map((axis) => axis.title);
  /** @type {string[][]} */
  const rows = [];
  for (const { values, margins, regions, spread, fixed } of views) {
    const [inner, listed] = [axes[1]?.size ?? 1, new Set()];
    values.forEach((value, at) => {
      if (Number.isNaN(value) || listed.has(regions?.[at] ?? at)) return;
      listed.add(regions?.[at] ?? at);
      const corners = regions && cornersOf(regions, inner)[regions[at]];
      const names = axes.map(({ names, edges }, side) =>
        corners && edges
          ? `${edges[corners[2 * side]]} to ${edges[corners[2 * side + 1] + 1]}`
          : names[side ? at % inner : Math.floor(at / inner)],
      );
      const cells = (chart.addsUp && spread?.[at]) || 1;
      const figures = [
        Number((value * cells).toPrecision(5)),
        Number((margins[at] * cells).toPrecision(2)),
      ];
      rows.push([
        ...fixed.map(([axis, position]) => axis.names[position]),
        ...names,
        ...figures.map(String),
      ]);
    });
  }
  const codes = between(0, rows.length - 1);
  /** @type {PackedColumn[]} */
  const columns = [...titles, `${chart.valueTitle}, estimated`, "Typical error"].map(
    (title, at) => {
      const texts = rows.map((row) => row[at]);
      const role = at < titles.length ? "name" : at === titles.length ? "value" : "other";
      return { title, role, fraction: chart.fraction, texts, codes, fields: texts.map(csvField) };
    },
  );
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
