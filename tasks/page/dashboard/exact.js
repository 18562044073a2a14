// The current view as a spec, for the sites to answer exactly.

/**
 * @param {Exclude<ExactAxis, { kind: "split" }>} exact
 * @param {number | null} other
 * @param {number[]} chosen
 */
function conditionsFor(exact, other, chosen) {
  if (exact.kind === "range") {
    const ends = [exact.from[chosen[0]], exact.to[chosen[chosen.length - 1]]];
    return ends.filter(Boolean).map((end) => `[${exact.column}, ${end}]`);
  }
  const isNegated = other !== null && chosen.includes(other);
  const labels = exact.labels.filter((_, at) => chosen.includes(at) !== isNegated).flat();
  const operator = isNegated ? "not in" : "in";
  const listed = labels.length ? labels.join(", ") : '""';
  return [`[${exact.column}, "${operator}", [${listed}]]`, ...(exact.where ?? [])];
}

/**
 * @param {Payload} payload
 * @param {import("./selection.js").Filters} filters
 */
export function exactSpec({ preamble, charts, axes }, filters) {
  const formulas = new Set();
  const tables = charts.map(({ exact, channels }) => {
    const own = [channels.x, channels.y ?? channels.color].flatMap((at) => axes[at ?? -1] ?? []);
    const [lines, where, free] = [[exact.table], [...exact.where], [...exact.free]];
    for (const [axis, { chosen }] of filters.besides(own)) {
      if (axis.exact.kind !== "split") {
        if ("formula" in axis.exact) formulas.add(axis.exact.formula);
        where.push(...conditionsFor(axis.exact, axis.other, chosen));
        continue;
      }
      // No condition picks the points in a region, so the chart is split by the regions.
      const wanted = filters.inWords(axis, axis.size).replace(/\s/g, " ");
      const isSplit = Object.values(channels).some((at) => axes[at] === axis);
      const channel = isSplit ? undefined : free.shift();
      if (channel) lines.push(`${channel} = ${axis.exact.axis}  # add up ${wanted}`);
      else lines.push(isSplit ? `# add up ${wanted}` : `# no channel is left for ${wanted}`);
    }
    if (where.length) lines.push(`where = [${where.join(", ")}]`);
    return lines.join("\n");
  });
  return `${[[preamble, ...formulas].join("\n"), ...tables].join("\n\n")}\n`;
}
