// The joint model in the browser. tasks/linked/joint_model.py explains it, and gives the same counts.

/** @param {string} text */
function bytesOf(text) {
  const letters = atob(text);
  const bytes = new Uint8Array(letters.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = letters.charCodeAt(at);
  return bytes.buffer;
}

/** @param {Float64Array} values */
export function sumOf(values) {
  let sum = 0;
  for (let at = 0; at < values.length; at++) sum += values[at];
  return sum;
}

/**
 * One attribute's part in a query.
 * @typedef {object} Factor
 * @property {Float64Array} rows By row and component. A row is a cell of its axes, or else a state.
 * @property {number} length The number of rows.
 * @property {number} cells
 * @property {Int32Array | null} cellOf If the rows are states: by value, its cell or -1.
 * @property {number} attribute
 * @property {Float64Array} [parts] Otherwise, by cell and state: the part of the state's rows.
 */

export class Mixture {
  /** @param {PackedModel} packed */
  constructor(packed) {
    this.facts = packed;
    const { components, logSteps } = packed;
    this.attributes = packed.attributes.map(({ surprisals, states, shares, noise, pieces }) => {
      const stored = new Uint16Array(bytesOf(surprisals));
      const [chances, totals] = [stored.length, components].map((n) => new Float64Array(n));
      for (let at = 0; at < stored.length; at++) {
        chances[at] = Math.exp(-stored[at] / logSteps);
        totals[at % components] += chances[at];
      }
      for (let at = 0; at < stored.length; at++) chances[at] /= totals[at % components];
      const size = stored.length / components;
      const parts = new Float32Array(bytesOf(shares));
      const rowsIn = (/** @type {unknown} */ _, /** @type {number} */ state) =>
        (sumOf(chances.subarray(state * components, (state + 1) * components)) * packed.rows) /
        components;
      const rows = Array.from({ length: size }, rowsIn);
      return {
        chances,
        size,
        rows,
        states: Int32Array.from(states),
        shares: parts,
        noise,
        pieces,
      };
    });
    /** @type {Map<string, Factor>} Most factors outlast a brush, which changes only its own. */
    this.factors = new Map();
    /** @type {WeakMap<Placement, number>} */
    this.numbers = new WeakMap();
    this.numbered = 0;
  }

  /**
   * The estimated rows on at most two axes, in C order.
   * @param {Placement[]} axes
   * @param {Placement[]} filters
   */
  counts(axes, filters) {
    const { rows, components } = this.facts;
    const weights = new Float64Array(components).fill(rows / components);
    const drawn = [];
    for (const attribute of new Set([...axes, ...filters].map((each) => each.attribute))) {
      const own = (/** @type {Placement} */ each) => each.attribute === attribute;
      const factor = this.factor(attribute, axes.filter(own), filters.filter(own));
      if (axes.some(own)) drawn.push(factor);
      else for (let k = 0; k < components; k++) weights[k] *= factor.rows[k];
    }
    const one = new Float64Array(components).fill(1);
    const none = { rows: one, length: 1, cells: 1, cellOf: null, attribute: -1 };
    const [first = none, second = none] = drawn;
    const table = new Float64Array(first.length * second.length);
    const weighted = new Float64Array(components);
    for (let j = 0; j < second.length; j++) {
      for (let k = 0; k < components; k++) {
        weighted[k] = weights[k] * second.rows[j * components + k];
      }
      for (let i = 0, { rows: left } = first; i < first.length; i++) {
        let sum = 0;
        for (let k = 0, at = i * components; k < components; k++) sum += left[at + k] * weighted[k];
        table[i * second.length + j] = sum;
      }
    }
    return this.expanded(this.expanded(table, first, 1, second.length), second, first.cells, 1);
  }

  /**
   * From a factor's states to its cells, in the middle dimension of a table.
   * @param {Float64Array} table
   * @param {Factor} factor
   * @param {number} before
   * @param {number} after
   */
  expanded(table, { cellOf, cells, length, attribute }, before, after) {
    if (!cellOf) return table;
    const { states, shares } = this.attributes[attribute];
    const wider = new Float64Array(before * cells * after);
    for (let outer = 0; outer < before; outer++) {
      for (let value = 0; value < cellOf.length; value++) {
        if (cellOf[value] < 0) continue;
        const from = (outer * length + states[value]) * after;
        const to = (outer * cells + cellOf[value]) * after;
        for (let at = 0; at < after; at++) wider[to + at] += shares[value] * table[from + at];
      }
    }
    return wider;
  }

  /**
   * @param {number} attribute
   * @param {Placement[]} axes
   * @param {Placement[]} filters
   * @returns {Factor}
   */
  factor(attribute, axes, filters) {
    const key = [axes, filters].map((list) => list.map((each) => this.numberOf(each))).join("|");
    const factor = this.factors.get(key) ?? this.newFactor(attribute, axes, filters);
    this.factors.delete(key);
    this.factors.set(key, factor);
    if (this.factors.size > 200) this.factors.delete(this.factors.keys().next().value ?? "");
    return factor;
  }

  /** @param {Placement} placement */
  numberOf(placement) {
    if (!this.numbers.has(placement)) this.numbers.set(placement, this.numbered++);
    return this.numbers.get(placement);
  }

  /**
   * @param {number} attribute
   * @param {Placement[]} axes
   * @param {Placement[]} filters
   * @returns {Factor}
   */
  newFactor(attribute, axes, filters) {
    const { chances, size, states, shares } = this.attributes[attribute];
    const { components } = this.facts;
    const cellOf = new Int32Array(states.length);
    let cells = 1;
    for (const { positions, size: length } of axes) {
      for (let at = 0; at < cellOf.length; at++) {
        cellOf[at] = cellOf[at] < 0 || positions[at] < 0 ? -1 : cellOf[at] * length + positions[at];
      }
      cells *= length;
    }
    for (const { positions } of filters) {
      for (let at = 0; at < cellOf.length; at++) if (positions[at] < 0) cellOf[at] = -1;
    }
    if (cells > size) return { rows: chances, length: size, cells, cellOf, attribute };

    const parts = new Float64Array(cells * size);
    for (let at = 0; at < cellOf.length; at++) {
      if (cellOf[at] >= 0) parts[cellOf[at] * size + states[at]] += shares[at];
    }
    const rows = new Float64Array(cells * components);
    parts.forEach((part, at) => {
      if (!part) return;
      const [to, from] = [Math.floor(at / size) * components, (at % size) * components];
      for (let k = 0; k < components; k++) rows[to + k] += part * chances[from + k];
    });
    return { rows, length: cells, cells, cellOf: null, attribute, parts };
  }

  /**
   * A cell's typical error over the root of its count, as `error_per_root` in accuracy.py gives it.
   * @param {Placement[]} used A view's axes and all its filters.
   * @param {Float64Array} counts
   * @param {Float64Array} usual Their shape if the attributes were independent.
   */
  errorPerRoot(used, counts, usual) {
    const { perRoot, powers, byAttributes, leastContrast } = this.facts;
    const involved = [...new Set(used.map((each) => each.attribute))].sort((a, b) => a - b);
    const ofAny = perRoot[Math.min(involved.length || 1, perRoot.length) - 1];
    const rows = sumOf(counts) || 1e-9;
    // A filter on an axis's own attribute empties some cells, which is no pattern.
    const passing = usual.map((count, at) => counts[at] && count);
    const scale = rows / (sumOf(passing) || 1);
    const pattern = sumOf(counts.map((count, at) => Math.abs(count - scale * passing[at])));
    return (
      (byAttributes[String(involved)] ?? ofAny) *
      (sumOf(counts.map(Math.sqrt)) / rows + 1e-9) ** powers[0] *
      (pattern / rows + leastContrast) ** powers[1]
    );
  }

  /**
   * What a box that cuts through a map's regions adds to the variance of another chart's cell:
   * `perRow` for each of its rows, and `relative` times their square, since it is unsure how many
   * rows the box holds. tasks/linked/within_regions.py has the reasons.
   * @param {Placement[]} axes
   * @param {Placement[]} used The axes and all filters.
   */
  varianceOfPieces(axes, used) {
    const involved = new Set(used.map((each) => each.attribute));
    const { alikePieces } = this.facts;
    let [perRow, relative] = [0, 0];
    for (const attribute of involved) {
      const { rows, pieces } = this.attributes[attribute];
      if (!pieces || axes.some((axis) => axis.attribute === attribute)) continue;
      const own = used.filter((each) => each.attribute === attribute);
      let [variance, together, ofRows, selected] = [0, 0, 0, 1e-9];
      this.factor(attribute, [], own).parts?.forEach((part, region) => {
        let place = 0;
        for (const other of involved) place += pieces.byPlace[other][region] ?? 0;
        const cut = Math.max(part * (1 - part), 0);
        const byChance = cut * rows[region];
        variance += byChance + (1 - alikePieces) * place * byChance ** 2;
        together += Math.sqrt(place) * byChance;
        ofRows += pieces.byNoise[0][region] * cut + pieces.byNoise[1][region] * cut ** 2;
        selected += part * rows[region];
      });
      perRow += (variance + alikePieces * together ** 2) / selected;
      relative += ofRows / selected ** 2;
    }
    return { perRow, relative };
  }

  /**
   * By cell of two axes, its region; none unless regions group that attribute's values.
   * @param {Placement[]} axes
   */
  regionsOf(axes) {
    const [{ attribute }] = axes;
    const { size, states } = this.attributes[attribute];
    if (size === states.length || axes.some((axis) => axis.attribute !== attribute)) return null;
    const { cellOf, cells } = this.factor(attribute, axes, []);
    if (!cellOf) return null;
    const regions = new Int32Array(cells);
    cellOf.forEach((cell, value) => {
      if (cell >= 0) regions[cell] = states[value];
    });
    return regions;
  }
}
