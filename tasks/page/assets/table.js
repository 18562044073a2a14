// A chart's shown cells: as a CSV file, and as a table on the page.

import { make } from "./dom.js";

const PAGE_ROWS = 50;
/** As `amount` in charts/text.py writes them: all whole digits, and a few significant ones. */
const [PLAIN, PERCENT] = [
  /** @type {const} */ ({ style: "decimal", maximumSignificantDigits: 6 }),
  /** @type {const} */ ({ style: "percent", maximumSignificantDigits: 3 }),
].map((digits) => {
  /** @type {Intl.NumberFormat | undefined} */
  let format;
  return (/** @type {number} */ value) => {
    format ??= new Intl.NumberFormat("en", {
      ...digits,
      maximumFractionDigits: 0,
      roundingPriority: "morePrecision",
    });
    return format.format(value).replace("-", "−");
  };
});

export class Table {
  /** @param {PackedTable} packed */
  constructor({ header, lengths, steps, columns }) {
    this.header = header;
    this.columns = columns;
    this.length = steps.length;
    /** @type {Record<string, Int32Array>} By channel, each row's position on that axis. */
    this.positions = {};
    // Like an odometer: the last axis takes each step, and carries over into the one before it.
    const carried = new Float64Array(steps);
    for (const [channel, length] of Object.entries(lengths).reverse()) {
      const along = new Int32Array(steps.length);
      for (let row = 0, position = 0; row < along.length; row++) {
        position += carried[row];
        carried[row] = position < length ? 0 : Math.floor(position / length);
        along[row] = position -= carried[row] * length;
      }
      this.positions[channel] = along;
    }
  }

  /**
   * By row, which of the column's texts it has.
   * @param {PackedColumn} column
   */
  codes(column) {
    return column.codes ?? this.positions[column.channel ?? ""];
  }

  /**
   * An entry as a reader sees it.
   * @param {PackedColumn} column
   * @param {number} row
   */
  reading(column, row) {
    const text = column.texts[this.codes(column)[row]];
    if (!text || column.role === "name") return text;
    if (column.role !== "date") return (column.fraction ? PERCENT : PLAIN)(Number(text));
    const [, day, month, year] = new Date(text).toUTCString().split(" ");
    return `${Number(day)} ${month} ${year}`;
  }

  csv() {
    const fields = this.columns.map((column) => column.fields ?? column.texts);
    const codes = this.columns.map((column) => this.codes(column));
    const rows = Array.from({ length: this.length }, (_, row) =>
      fields.map((texts, at) => texts[codes[at][row]]).join(","),
    );
    return `${[this.header, ...rows].join("\n")}\n`;
  }

  /**
   * The rows whose names hold every word, largest first if a column is given.
   * @param {string} words
   * @param {PackedColumn | null} sortedBy
   */
  rows(words, sortedBy) {
    const simple = (/** @type {string} */ text) => text.toLowerCase().replaceAll("−", "-");
    const names = this.columns.filter(({ role }) => role === "name");
    const places = names.map((column) => this.codes(column));
    let rows = Int32Array.from({ length: this.length }, (_, row) => row);
    for (const word of simple(words).split(/\s+/).filter(Boolean)) {
      const has = names.map(({ texts }) => texts.map((text) => simple(text).includes(word)));
      rows = rows.filter((row) => places.some((place, at) => has[at][place[row]]));
    }
    if (!sortedBy) return rows;
    const codes = this.codes(sortedBy);
    const sizes = sortedBy.texts.map((text) => (text ? Number(text) : -Number.MAX_VALUE));
    return rows.sort((a, b) => sizes[codes[b]] - sizes[codes[a]] || a - b);
  }
}

/**
 * A table that can be searched, sorted and paged through.
 * @param {Table} table
 * @param {Words} words
 */
export function tableView(table, { title, unlisted }) {
  const columns = table.columns.filter(({ role }) => role !== "edge"); // a bin's name has both
  const body = make("tbody");
  const status = make("span", { role: "status" });
  const find = make("input", { type: "search" });
  const back = make("button", { textContent: "Previous" });
  const next = make("button", { textContent: "Next" });
  /** @type {PackedColumn | null} */
  let sortedBy = null;
  let [rows, first] = [table.rows("", null), 0];

  /** @param {number} from */
  const show = (from) => {
    if (from < 0 || (from > 0 && from >= rows.length)) return;
    first = from;
    const page = [...rows.slice(first, first + PAGE_ROWS)];
    const entry = (/** @type {PackedColumn} */ column, /** @type {number} */ row) =>
      column.role === "name"
        ? make("th", { scope: "row" }, table.reading(column, row))
        : make("td", {}, table.reading(column, row));
    body.replaceChildren(
      ...page.map((row) => make("tr", {}, ...columns.map((column) => entry(column, row)))),
    );
    const span = `${PLAIN(first + 1)} to ${PLAIN(first + page.length)} of ${PLAIN(rows.length)}`;
    status.textContent = page.length ? span : "No such cell is shown";
    // Not `disabled`, which would drop the keyboard's focus.
    back.ariaDisabled = String(first === 0);
    next.ariaDisabled = String(first + PAGE_ROWS >= rows.length);
  };
  const pick = () => {
    rows = table.rows(find.value, sortedBy);
    heads.forEach((head, at) => {
      head.ariaSort = columns[at] === sortedBy ? "descending" : null;
    });
    show(0);
  };
  const heads = columns.map((column) => {
    if (column.role === "name")
      return make("th", { scope: "col", className: "name" }, column.title);
    if (column.role === "date") return make("th", { scope: "col" }, column.title);
    const onclick = () => {
      sortedBy = sortedBy === column ? null : column;
      pick();
    };
    return make("th", { scope: "col" }, make("button", { onclick }, column.title));
  });
  find.oninput = pick;
  back.onclick = () => show(first - PAGE_ROWS);
  next.onclick = () => show(first + PAGE_ROWS);
  show(0);

  const head = make("thead", {}, make("tr", {}, ...heads));
  const whole = make("table", {}, make("caption", {}, `${title}. ${unlisted}`), head, body);
  const pager = make("div", { className: "pager" }, make("label", {}, "Find ", find));
  pager.append(back, next, status);
  const scrolled = make("div", { className: "rows", tabIndex: 0, role: "group", ariaLabel: title });
  scrolled.append(whole);
  return make(
    "div",
    { className: "cells" },
    ...(table.length > PAGE_ROWS ? [pager] : []),
    scrolled,
  );
}
