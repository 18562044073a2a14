// A linked page: starts its charts, and keeps them, the chips and the URL in step with the filters.

import { make, saveFile, unpacked } from "../assets/dom.js";
import { Card } from "./card.js";
import { exactSpec } from "./exact.js";
import { Mixture } from "./mixture.js";
import { HATCH_PATTERN } from "./scales.js";
import { Filters } from "./selection.js";
import { roughly } from "./wording.js";

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * The bar above the charts.
 * @param {Payload} payload
 * @param {Mixture} model
 * @param {Filters} filters
 */
function showFilters({ charts, axes }, model, filters) {
  const { rows, fewestRows } = model.facts;
  const applied = [...filters.active.values()].map(({ filter }) => filter);
  const total = model.counts([], applied);
  const [selected] = total;
  const margin = Math.hypot(
    model.errorPerRoot(applied, total, total) * Math.sqrt(selected),
    Math.sqrt(model.varianceOfPieces([], applied).relative) * selected,
  );
  const all = `${roughly(rows, fewestRows / 5)} rows`;
  const part = `${roughly(selected, margin)} of ${all} (${roughly(selected / rows, Math.max(margin, selected / 10) / rows, true)})`;
  const tooFew = applied.length > 0 && selected < fewestRows;
  byId("selected").textContent = tooFew
    ? "Too few rows to tell from noise"
    : `About ${applied.length ? part : all}`;
  document.body.classList.toggle("filtered", applied.length > 0);

  // A box on a map is two filters, and one chip.
  const maps = charts
    .filter(({ map, form }) => map && form === "squares")
    .map(({ channels: { x, y = x }, words }) => ({
      sides: [axes[x], axes[y]],
      title: words.title,
    }));
  const chips = new Map();
  for (const axis of filters.active.keys()) {
    const map = maps.find(({ sides }) => sides.includes(axis));
    const together = (map?.sides ?? [axis]).filter((each) => filters.active.has(each));
    const text = together.map((each) => filters.inWords(each)).join(", ");
    const onclick = () => {
      byId("selected").focus();
      for (const each of together) filters.set(each, []);
    };
    const named = {
      className: "chip",
      title: text,
      ariaLabel: `Remove the filter ${text}`,
      onclick,
    };
    const area = map && `Area on ${maps.length > 1 ? map.title : "the map"}`;
    chips.set(text, make("button", named, make("span", {}, area ?? text), "✕"));
  }
  byId("chips").replaceChildren(...chips.values());
}

/**
 * @param {Payload} payload
 * @param {Filters} filters
 */
function offerExactSpec(payload, filters) {
  const dialog = /** @type {HTMLDialogElement} */ (byId("exact-dialog"));
  const text = /** @type {HTMLTextAreaElement} */ (byId("exact-spec"));
  byId("exact").onclick = () => {
    text.value = exactSpec(payload, filters);
    text.setSelectionRange(0, 0);
    byId("exact-split").hidden = ![...filters.active.keys()].some(
      ({ exact }) => exact.kind === "split",
    );
    dialog.showModal();
  };
  byId("exact-save").onclick = () => saveFile(new Blob([text.value]), "exact.toml");
  byId("exact-close").onclick = () => dialog.close();
}

/** The charts that do not follow the filters are an ordinary page, in a frame as tall as it. */
function fitFrame() {
  const frame = document.querySelector("iframe");
  const fit = () => {
    const inner = frame?.contentDocument?.body;
    if (!inner) return;
    new ResizeObserver(() => {
      frame.style.height = `${inner.scrollHeight}px`;
    }).observe(inner);
  };
  frame?.addEventListener("load", fit);
  fit();
}

async function startDashboard() {
  /** @type {Payload} */
  const payload = await unpacked(byId("payload").firstElementChild?.textContent ?? "");
  const model = new Mixture(payload.model);
  const page = { tip: byId("tip"), spoken: byId("spoken") };
  let [isDue, timer] = [false, 0];
  const filters = new Filters(payload.axes, () => {
    if (!isDue) requestAnimationFrame(redraw);
    isDue = true;
    // Browsers limit how often the address may change, and a notebook's frame has none.
    clearTimeout(timer);
    if (location.protocol !== "about:") timer = setTimeout(keepInAddress, 100);
  });
  const keepInAddress = () => history.replaceState(null, "", filters.fragment);
  const sections = document.querySelectorAll(".cards > section");
  const cards = payload.charts.map(
    (chart, at) => new Card(sections[at], chart, model, filters, page),
  );

  function redraw() {
    isDue = false;
    showFilters(payload, model, filters);
    for (const card of cards) card.draw();
    document.body.dataset.filters = filters.fragment;
  }
  const resize = () => {
    for (const card of cards) card.measure();
    redraw();
  };
  // By now `keepInAddress` may have put the old filters back.
  window.onhashchange = ({ newURL }) => {
    filters.fragment = new URL(newURL).hash;
  };
  byId("clear").onclick = () => {
    byId("selected").focus();
    filters.fragment = "#";
  };
  byId("patterns").innerHTML = HATCH_PATTERN;
  offerExactSpec(payload, filters);
  fitFrame();
  if (location.hash) filters.fragment = location.hash;
  resize();
  resize(); // a list that now scrolls is narrower
  window.onresize = resize;
  // A printer does not wait, so the page takes the paper's width first.
  for (const [event, isOn] of /** @type {const} */ ([
    ["beforeprint", true],
    ["afterprint", false],
  ])) {
    addEventListener(event, () => {
      document.body.classList.toggle("on-paper", isOn);
      resize();
    });
  }
  for (const card of cards) card.warmUp();
  document.body.dataset.drawn = String(performance.now());
}

startDashboard();
