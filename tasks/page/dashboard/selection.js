// The page's filters: the positions chosen on each axis. They are kept in the URL, as "#hour=7-9,17".

/**
 * Sorted positions as runs of neighbours, each with its first and its last.
 * @param {number[]} positions
 */
export function runsOf(positions) {
  /** @type {[number, number][]} */
  const runs = [];
  for (const position of positions) {
    const last = runs.at(-1);
    if (last?.[1] === position - 1) last[1] = position;
    else runs.push([position, position]);
  }
  return runs;
}

export class Filters {
  /**
   * @param {LinkedAxis[]} axes
   * @param {() => void} changed
   */
  constructor(axes, changed) {
    this.axes = axes;
    this.changed = changed;
    /** @type {Map<LinkedAxis, { chosen: number[], filter: Placement }>} */
    this.active = new Map();
  }

  /** @param {LinkedAxis} axis */
  chosen(axis) {
    return this.active.get(axis)?.chosen ?? [];
  }

  /**
   * Whether each position is chosen; all are, where there is no filter.
   * @param {LinkedAxis} axis
   */
  passes(axis) {
    const passing = new Uint8Array(axis.size).fill(this.active.has(axis) ? 0 : 1);
    for (const position of this.chosen(axis)) passing[position] = 1;
    return passing;
  }

  /**
   * A scale keeps one run, from the lowest position to the highest: a spec can state no other.
   * @param {LinkedAxis} axis
   * @param {number[]} positions None, to remove its filter.
   */
  set(axis, positions) {
    let chosen = [...new Set(positions)].sort((a, b) => a - b);
    if (axis.edges && chosen.length) chosen = between(chosen[0], chosen[chosen.length - 1]);
    if (String(chosen) === String(this.chosen(axis))) return;
    if (chosen.length) this.active.set(axis, { chosen, filter: only(axis, chosen) });
    else this.active.delete(axis);
    this.changed();
  }

  /**
   * @param {LinkedAxis} axis
   * @param {number} position
   */
  toggle(axis, position) {
    const others = this.chosen(axis).filter((each) => each !== position);
    this.set(axis, others.length < this.chosen(axis).length ? others : [...others, position]);
  }

  /**
   * A chart shows all of its own axes, so that a selection can be seen and changed there.
   * @param {LinkedAxis[]} own
   */
  besides(own) {
    return [...this.active].filter(([axis]) => !own.includes(axis));
  }

  get fragment() {
    const parts = [...this.active].map(([axis, { chosen }]) => {
      const runs = runsOf(chosen).map(([first, last]) =>
        first < last ? `${first}-${last}` : first,
      );
      return `${encodeURIComponent(axis.id)}=${runs}`;
    });
    return `#${parts.join("&")}`;
  }

  /** Whatever it does not understand is ignored. */
  set fragment(text) {
    const given = new URLSearchParams(text.slice(1));
    for (const axis of this.axes) {
      const runs = [...(given.get(axis.id) ?? "").matchAll(/(\d+)(?:-(\d+))?/g)];
      const positions = runs.flatMap(([, first, last = first]) =>
        between(Number(first), Math.min(Number(last), axis.size - 1)),
      );
      this.set(axis, positions);
    }
  }

  /**
   * As in "Weekday: Sat to Mon".
   * @param {LinkedAxis} axis
   * @param {number} [most] Labels or runs to name.
   */
  inWords(axis, most = 4) {
    const { names, edges, size } = axis;
    const chosen = this.chosen(axis);
    const runs = axis.ordered ? runsOf(chosen) : chosen.map((at) => [at, at]);
    if (axis.cyclic && runs.length > 1 && chosen[0] === 0 && chosen.at(-1) === size - 1) {
      runs[runs.length - 1][1] = runs.shift()?.[1] ?? 0;
    }
    const texts = runs.map(([first, last]) => {
      if (axis.cyclic && size === 24) return `${names[first]}:00 to ${names[last]}:59`;
      if (first === last) return names[first];
      if (!edges || !axis.numeric) return `${names[first]} to ${names[last]}`;
      const [from, to] = [edges[first], edges[last + 1]];
      if (from && to) return `${from} to ${last + 1 < size ? "under " : ""}${to}`;
      return from ? `${from} and over` : to ? `under ${to}` : "any";
    });
    const more = texts.length > most ? ` and ${texts.length - most + 1} more` : "";
    return `${axis.title}: ${texts.slice(0, more ? most - 1 : most).join(", ")}${more}`;
  }
}

/**
 * @param {number} first
 * @param {number} last
 */
export function between(first, last) {
  return Array.from({ length: Math.max(last - first + 1, 0) }, (_, at) => first + at);
}

/**
 * The filter for some of an axis's positions.
 * @param {Placement} axis
 * @param {number[]} chosen
 * @returns {Placement}
 */
export function only({ attribute, positions, size }, chosen) {
  const verdicts = new Int8Array(size).fill(-1);
  for (const position of chosen) verdicts[position] = 0;
  const passing = new Int8Array(positions.length);
  for (let at = 0; at < passing.length; at++) {
    passing[at] = positions[at] < 0 ? -1 : verdicts[positions[at]];
  }
  return { attribute, positions: passing, size: 1 };
}
