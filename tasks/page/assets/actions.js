// The buttons under a chart: its table, and its files.

import { make, saveFile } from "./dom.js";
import { saveImage } from "./saving.js";
import { tableView } from "./table.js";

/** Without it, Excel reads a CSV file in the machine's old code page. */
const BYTE_ORDER_MARK = "\ufeff";

/**
 * Fills a footer from `footer` in html_file.py. The chart is asked for its state at each click.
 * @param {Element} footer
 * @param {{ words(): Words, table(): import("./table.js").Table, still(): Figure }} chart
 * @returns {() => void} To be called when the chart's table has changed.
 */
export function addActions(footer, chart) {
  const { title } = chart.words();
  const [holder, failure] = [make("div"), make("p", { className: "warning", role: "alert" })];
  /** @type {(className: string, text: string, act: () => unknown) => HTMLButtonElement} */
  const button = (className, text, act) => {
    const onclick = async () => {
      failure.remove();
      try {
        await act();
      } catch (error) {
        failure.textContent = `That did not work: ${error instanceof Error ? error.message : error}`;
        footer.after(failure);
      }
    };
    return make("button", { className, ariaLabel: `${text}: ${title}`, onclick }, text);
  };

  const refresh = () => {
    const open = toggle.ariaExpanded === "true";
    holder.replaceChildren(...(open ? [tableView(chart.table(), chart.words())] : []));
  };
  const toggle = button("tabulate", "Table", () => {
    toggle.ariaExpanded = String(toggle.ariaExpanded !== "true");
    refresh();
  });
  toggle.ariaExpanded = "false";
  const download = button("download", "Save CSV", () => {
    const content = new Blob([BYTE_ORDER_MARK, chart.table().csv()], { type: "text/csv" });
    saveFile(content, `${chart.words().file}-table.csv`);
  });
  const pictures = /** @type {const} */ (["png", "svg"]).map((format) =>
    button(format, `Save ${format.toUpperCase()}`, () =>
      saveImage(chart.still(), chart.words(), format),
    ),
  );
  footer.append(make("div", { className: "actions" }, toggle, download, ...pictures));
  footer.after(holder);
  return refresh;
}
