// A chart's values under the page's filters, with their typical errors.

import { sumOf } from "./mixture.js";
import { between, only } from "./selection.js";

/** The part of a map's rows that its shown cells must hold, or else it is drawn by region. */
const ENOUGH_IN_CELLS = 0.7;
/** The mean absolute deviation of a normal variable, in standard deviations. */
const MEAN_DEVIATION = 0.8;

/** @param {Placement[]} placed */
const attributesIn = (placed) => new Set(placed.map((each) => each.attribute)).size;

export class Estimator {
  /**
   * @param {import("./mixture.js").Mixture} model
   * @param {LinkedChart} chart
   * @param {LinkedAxis[]} axes The page's.
   */
  constructor(model, chart, axes) {
    this.model = model;
    this.chart = chart;
    const { x, y, color, facet, frame } = chart.channels;
    this.axes = [x, y ?? color].flatMap((at) => (at === undefined ? [] : [axes[at]]));
    this.facet = facet === undefined ? null : axes[facet];
    this.frame = frame === undefined ? null : axes[frame];
    this.regions = chart.form === "squares" ? model.regionsOf(this.axes) : null;
    const isOne = this.axes.every((axis) => axis.attribute === this.axes[0].attribute);
    const [outer, inner = [1]] = (isOne ? [this.axes] : this.axes.map((axis) => [axis])).map(
      (sides) => model.counts(sides, []),
    );
    /** Its shape if all attributes were independent. */
    this.usual = this.asKnown(
      new Float64Array(outer.length * inner.length).map(
        (_, at) => outer[Math.floor(at / inner.length)] * inner[at % inner.length],
      ),
    );
    /** @type {Map<string, Placement>} */
    this.slices = new Map();
    /** @type {Map<string, Cells>} By panel, with no filter. */
    this.wholes = new Map();
  }

  /**
   * One for each facet.
   * @param {Placement[]} filters
   * @param {number} frame
   * @returns {Estimate[]}
   */
  panels(filters, frame) {
    /** @type {Estimate[]} */
    const panels = [];
    for (const facet of between(0, (this.facet?.size ?? 1) - 1)) {
      /** @type {[LinkedAxis, number][]} */
      const fixed = [];
      if (this.facet) fixed.push([this.facet, facet]);
      if (this.frame) fixed.push([this.frame, frame]);
      panels.push({
        heading: this.facet?.names[facet] ?? "",
        panels,
        ...this.panel(filters, fixed),
      });
    }
    return panels;
  }

  /**
   * @param {Placement[]} filters
   * @param {[LinkedAxis, number][]} fixed
   */
  panel(filters, fixed) {
    const { chart, model, axes } = this;
    const key = String(fixed.map(([, position]) => position));
    const whole = this.wholes.get(key) ?? this.cells([], fixed);
    this.wholes.set(key, whole);
    const selected = filters.length ? this.cells(filters, fixed) : whole;

    const used = [...axes, ...chart.filters, ...filters, ...fixed.map(([axis]) => axis)];
    const { perRoot, fewestRows, unsure } = model.facts;
    /** @type {(placed: Placement[], counts: Float64Array) => number} */
    const perRootOf = (placed, counts) =>
      Math.hypot(
        model.errorPerRoot(placed, counts, this.usual),
        MEAN_DEVIATION * Math.sqrt(model.varianceOfPieces(axes, placed).perRow),
      );
    const known = this.asKnown(selected.counts);
    const [errorPerRoot, rows] = [perRootOf(used, known), sumOf(known)];
    // How many rows a box holds does not matter to a share or a mean.
    const ofRows = chart.addsUp && !chart.groups ? model.varianceOfPieces(axes, used).relative : 0;
    const [byRow, bySquare] = [errorPerRoot ** 2, MEAN_DEVIATION ** 2 * ofRows];
    const errorOf = (/** @type {number} */ count) => Math.sqrt(count * (byRow + count * bySquare));
    const error = sumOf(known.map(errorOf)) / (rows || 1e-9);
    const view = this.regions && this.byRegion(selected, whole, this.regions, known, used);
    const { counts, upper, divisors } = view?.selected ?? selected;

    const spread = view?.spread ?? null;
    const values = this.values({ counts, upper, divisors }, spread);
    const margins = new Float64Array(counts.length);
    // A share or a mean is one more filter. Rounding to a bound adds the noise of a coin's throws.
    const withUpper = [...used, ...chart.upper];
    const ofUpper = selected.upper ? perRootOf(withUpper, this.asKnown(selected.upper)) : 0;
    const wobble = Math.hypot(ofUpper, chart.fraction ? 0 : MEAN_DEVIATION);
    const width = chart.sides[1] - chart.sides[0];
    // However small a count is, it is not known better than the noise on the table it came from.
    const faintest = fewestRows / 5;
    const cellNoise =
      this.regions && !spread ? model.attributes[axes[0].attribute].noise : faintest;
    for (let at = 0; at < margins.length; at++) {
      if (Number.isNaN(values[at])) continue;
      const count = counts[at];
      const off = Math.max(errorOf(count), MEAN_DEVIATION * cellNoise);
      const share = upper ? Math.min(Math.max(upper[at] / count, 0.02), 0.98) : 0;
      const ofMean = width * wobble * Math.sqrt((share * (1 - share)) / count);
      const perRow = upper ? chart.sides[0] + width * share : 1;
      margins[at] = chart.addsUp
        ? Math.hypot(off * perRow, ofMean * count) / (divisors?.[at] ?? 1) / (spread?.[at] ?? 1)
        : ofMean;
    }

    let unfiltered = null;
    if (filters.length) {
      unfiltered = this.values(view?.whole ?? whole, spread, 0);
      const scale = chart.addsUp && !chart.groups ? rows / (sumOf(whole.counts) || 1) : 1;
      for (let at = 0; at < unfiltered.length; at++) unfiltered[at] *= scale;
    }
    return {
      ...{ axes, fixed, values, counts, margins, unfiltered, spread, error },
      grouping: this.regions,
      regions: spread && this.regions,
      faintest,
      unmeasured: attributesIn(withUpper) > perRoot.length,
      unsure: error > unsure || rows < fewestRows,
    };
  }

  /**
   * @typedef {object} Cells
   * @property {Float64Array} counts
   * @property {Float64Array | null} upper The rows on the upper side of a share or a mean.
   * @property {Float64Array | null} divisors The total of each cell's group, or else its `per`.
   *
   * @param {Placement[]} filters
   * @param {[LinkedAxis, number][]} fixed
   * @returns {Cells}
   */
  cells(filters, fixed) {
    const { chart, model, axes } = this;
    /** @type {(on: Placement[], passing: Placement[]) => Omit<Cells, "divisors">} */
    const count = (on, passing) => {
      const all = [...chart.filters, ...filters, ...passing];
      const upper = chart.upper.length ? model.counts(on, [...all, ...chart.upper]) : null;
      return { counts: model.counts(on, all), upper };
    };
    const cells = count(
      axes,
      fixed.map(([axis, position]) => this.slice(axis, position)),
    );
    if (!chart.groups) {
      const per = (/** @type {number} */ at) =>
        chart.per?.[Math.floor(at / (axes[1]?.size ?? 1))] ?? 1;
      return {
        ...cells,
        divisors: chart.per && cells.counts.map((_, at) => per(at) || Number.NaN),
      };
    }

    const { x, y, color, facet, frame } = chart.channels;
    const grouped = chart.groups.map((channel) => chart.channels[channel]);
    const kept = [x, y ?? color].slice(0, axes.length).map((at) => grouped.includes(at));
    const within = fixed.map(([axis, position]) => {
      const isGroup = grouped.includes(axis === this.facet ? facet : frame);
      return isGroup ? this.slice(axis, position) : axis;
    });
    const totals = count(
      axes.filter((_, at) => kept[at]),
      [...axes, ...within],
    );
    const inner = axes[1]?.size ?? 1;
    const divisors = cells.counts.map((_, at) => {
      const [outer, within] = [Math.floor(at / inner), at % inner];
      const group = (kept[0] ? outer * (kept[1] ? inner : 1) : 0) + (kept[1] ? within : 0);
      return this.amount(totals.counts[group], totals.upper?.[group]);
    });
    return { ...cells, divisors };
  }

  /**
   * @param {LinkedAxis} axis
   * @param {number} position
   */
  slice(axis, position) {
    const key = `${axis.id}=${position}`;
    const slice = this.slices.get(key) ?? only(axis, [position]);
    this.slices.set(key, slice);
    return slice;
  }

  /**
   * The sum of some rows' values, or their number.
   * @param {number} count
   * @param {number} [upper]
   */
  amount(count, upper) {
    const { sides } = this.chart;
    return upper === undefined ? count : sides[0] * (count - upper) + sides[1] * upper;
  }

  /**
   * @param {Cells} cells
   * @param {Float64Array | null} spread
   * @param {number} [minCount]
   */
  values({ counts, upper, divisors }, spread, minCount = this.chart.minCount) {
    const { addsUp } = this.chart;
    // A ratio of two noisy counts says nothing unless the lower one stands above the noise.
    const fewest = Math.max(minCount, addsUp ? 1e-9 : this.model.facts.fewestRows);
    const values = new Float64Array(counts.length).fill(Number.NaN);
    for (let at = 0; at < values.length; at++) {
      if (counts[at] < fewest) continue;
      const divisor = addsUp ? (divisors?.[at] ?? 1) * (spread?.[at] ?? 1) : counts[at];
      values[at] = this.amount(counts[at], upper?.[at]) / divisor;
    }
    return values;
  }

  /**
   * As the model knows them: a map's by region, and any other chart's by cell.
   * @param {Float64Array} counts
   */
  asKnown(counts) {
    const { regions, model, axes } = this;
    if (!regions) return counts;
    const sums = new Float64Array(model.attributes[axes[0].attribute].size);
    for (let at = 0; at < counts.length; at++) sums[regions[at]] += counts[at];
    return sums;
  }

  /**
   * The model knows a selection by region only. So each cell that has rows gets its region's
   * counts, unless the map shows all rows.
   * @param {Cells} selected
   * @param {Cells} whole
   * @param {Int32Array} regions
   * @param {Float64Array} totals The selected rows by region.
   * @param {Placement[]} used The axes and all filters.
   */
  byRegion(selected, whole, regions, totals, used) {
    if (!this.occupied) {
      const counts = this.model.counts(this.axes, []);
      const fewest = Math.max(this.chart.minCount, 1);
      const inCells = sumOf(counts.map((count) => (count >= fewest ? count : 0)));
      this.isSparse = inCells < ENOUGH_IN_CELLS * sumOf(counts);
      // A faint cell with few neighbours is noise, which its region's colour would play up.
      const [inner, clear] = [
        this.axes[1].size,
        5 * this.model.attributes[this.axes[0].attribute].noise,
      ];
      const steps = [1, inner - 1, inner, inner + 1].flatMap((step) => [step, -step]);
      const isAmid = (/** @type {number} */ at) =>
        steps.filter((step) => counts[at + step] >= fewest).length > 3;
      this.occupied = counts.map((count, at) =>
        Number(this.isSparse || (count >= fewest && (count > clear || isAmid(at)))),
      );
    }
    if (attributesIn(used) === 1 && !this.isSparse) return { selected, whole, spread: null };

    const drawn = new Uint8Array(regions.length);
    const [inDrawn, drawnCells] = [totals, totals].map(({ length }) => new Float64Array(length));
    for (let at = 0; at < drawn.length; at++) {
      if (!this.occupied[at] || !selected.counts[at]) continue;
      drawn[at] = 1;
      drawnCells[regions[at]]++;
      inDrawn[regions[at]] += selected.counts[at];
    }
    const everywhere = (/** @type {Float64Array} */ byRegion) => {
      const cells = new Float64Array(drawn.length);
      for (let at = 0; at < cells.length; at++) cells[at] = drawn[at] * byRegion[regions[at]];
      return cells;
    };
    const flat = (/** @type {Cells} */ { counts, upper, divisors }) => ({
      counts: everywhere(this.asKnown(counts)),
      upper: upper && everywhere(this.asKnown(upper)),
      divisors,
    });
    // The cells that are not drawn hold a part of the rows, which must not darken the others.
    const cells = drawnCells.map((number, at) => number && (number * totals[at]) / inDrawn[at]);
    return { selected: flat(selected), whole: flat(whole), spread: everywhere(cells) };
  }
}
