// Draws every chart of a page. The types of all its scripts are in page.d.ts.

import { addActions } from "./actions.js";
import { unpacked } from "./dom.js";
import { PAPER_WIDTH, Plot } from "./plot.js";
import { Table } from "./table.js";

const PAIR_GAP = 24;

/** @type {Map<PlotNode, Plot | null>} */
const plots = new Map();

/** Draws what is in sight and has not been drawn. */
async function drawNew() {
  /** @type {NodeListOf<PlotNode>} */
  const nodes = document.querySelectorAll(".plot");
  for (const node of nodes) {
    if (plots.has(node) || node.closest("[hidden]")) continue;
    plots.set(node, null);
    // One figure that cannot be drawn must not take the others with it.
    try {
      const plot = new Plot(node, await unpacked(node.nextElementSibling?.textContent ?? ""));
      await plot.start();
      plots.set(node, plot);
    } catch (error) {
      node.textContent = `This chart could not be drawn: ${error instanceof Error ? error.message : error}`;
      console.error(error);
    }
  }
  refit();
  document.body.dataset.drawn = String(performance.now());
}

/** A chart that is written out as a table has nothing to draw, but saves as any other does. */
async function addActionsToTables() {
  for (const data of document.querySelectorAll(".rows + script[type]")) {
    /** @type {PackedPlot} */
    const { figure, table, words } = await unpacked(data.textContent ?? "");
    const footer = data.parentNode?.querySelector(":scope > footer");
    const still = () => ({ ...figure, layout: { ...figure.layout, width: PAPER_WIDTH } });
    if (footer) addActions(footer, { words: () => words, table: () => new Table(table), still });
  }
}

/** @param {(node: PlotNode) => number} widthOf */
function refit(widthOf = (node) => node.clientWidth) {
  for (const [node, plot] of plots) {
    if (plot && node.clientWidth && plot.width !== widthOf(node)) plot.draw(widthOf(node));
  }
  // In a notebook the page is in a frame, which should be as high as it is.
  const frame = /** @type {HTMLElement | null} */ (frameElement);
  if (frame) frame.style.height = `${document.body.scrollHeight + 4}px`;
}

/**
 * A rehearsal's private page shows one site's comparisons at a time.
 * @param {HTMLSelectElement} choice
 */
function showSite(choice) {
  /** @type {NodeListOf<HTMLElement>} */
  const parts = document.querySelectorAll("[data-site]");
  for (const part of parts) part.hidden = part.dataset.site !== choice.value;
  delete document.body.dataset.drawn;
  drawNew();
}

function start() {
  let waiting = 0;
  addEventListener("resize", () => {
    clearTimeout(waiting);
    waiting = setTimeout(refit, 150);
  });
  addEventListener("beforeprint", () =>
    refit((node) => (node.closest(".pair") ? (PAPER_WIDTH - PAIR_GAP) / 2 : PAPER_WIDTH)),
  );
  addEventListener("afterprint", () => refit());
  const choice = document.querySelector("select");
  choice?.addEventListener("change", () => showSite(choice));
  // Not `:has()` in the style sheet, which would slow every redrawing.
  document.documentElement.classList.toggle("with-choice", Boolean(choice));
  document.body.classList.toggle("from-disk", location.protocol === "file:");
  addActionsToTables().then(drawNew);
}

start();
