// One chart's section of the page: its panels, its controls and the line on its error.

import { addActions } from "../assets/actions.js";
import { make } from "../assets/dom.js";
import { listedInWords } from "../assets/maps.js";
import { Estimator } from "./estimate.js";
import { Panel } from "./panel.js";
import { tableOf } from "./reading.js";
import { HATCH_PATTERN, lettering, rectangle } from "./scales.js";
import { between, only } from "./selection.js";
import { NOT_SHOWN, plusMinus, roughly } from "./wording.js";

export class Card {
  /**
   * @param {Element} section
   * @param {LinkedChart} chart
   * @param {import("./mixture.js").Mixture} model
   * @param {import("./selection.js").Filters} filters
   * @param {{ tip: HTMLElement, spoken: HTMLElement }} page
   */
  constructor(section, chart, model, filters, page) {
    this.chart = chart;
    this.filters = filters;
    this.estimator = new Estimator(model, chart, filters.axes);
    this.frame = 0;
    this.views = this.estimator.panels([], this.frame);
    /** @type {unknown[]} What the views were last estimated from. */
    this.basis = [this.frame];
    /** @type {Look} */
    this.look = { compared: false, zoomed: null, panning: false };
    this.panels = this.views.map((view) => new Panel(chart, filters, view, page, this));
    /** @type {HTMLButtonElement[]} Those that only a zoomed map needs. */
    this.whenZoomed = [];
    this.controls = make("div", { className: "controls" });
    /** @type {HTMLButtonElement[]} */
    this.legend = [];
    this.comparison = make("button", { className: "compare" }, "Compare with all rows");
    this.addControls();

    const holder = /** @type {HTMLElement} */ (section.querySelector(".panels"));
    holder.append(...this.panels.map((panel) => panel.node));
    holder.before(this.controls);
    const footer = /** @type {HTMLElement} */ (section.querySelector("footer"));
    this.line = /** @type {HTMLElement} */ (footer.querySelector(".method"));
    this.line.textContent = this.errorInWords;
    this.refreshTable = addActions(footer, {
      words: () => this.words,
      table: () => tableOf(chart, this.views),
      still: () => this.still,
    });
  }

  addControls() {
    const { chart, filters, controls, comparison } = this;
    const { axes, frame } = this.estimator;
    if (chart.form === "squares" || chart.form === "areas") {
      controls.append(this.switching(comparison, "compared"));
      if (chart.map) this.addZoom();
    } else if (axes.length > 1) {
      this.legend = axes[1].names.map((name, position) => {
        const swatch = make("i");
        swatch.style.background = chart.colours[position];
        const onclick = () => filters.toggle(axes[1], position);
        return make("button", { className: "series", onclick }, swatch, name);
      });
      controls.append(...this.legend);
    }
    if (!frame) return;
    const slider = make("input", { type: "range", max: String(frame.size - 1), value: "0" });
    const named = make("output", {}, frame.names[0]);
    slider.oninput = () => {
      this.frame = slider.valueAsNumber;
      named.textContent = slider.ariaValueText = frame.names[this.frame];
      this.draw();
    };
    controls.append(make("label", { className: "frames" }, frame.title, slider, named));
  }

  /**
   * @param {HTMLButtonElement} button
   * @param {"compared" | "panning"} setting
   */
  switching(button, setting) {
    button.ariaPressed = "false";
    button.onclick = () => {
      this.look[setting] = !this.look[setting];
      button.ariaPressed = String(this.look[setting]);
      this.draw();
    };
    return button;
  }

  addZoom() {
    const { title } = this.chart.words;
    /** @type {(text: string, key: string, name: string) => HTMLButtonElement} */
    const zoom = (text, key, name) =>
      make(
        "button",
        { ariaLabel: `${name}: ${title}`, onclick: () => this.panels[0].zoom(key) },
        text,
      );
    this.whenZoomed = [zoom("−", "-", "Zoom out"), zoom("Whole map", "0", "Whole map")];
    if (this.chart.form === "squares") {
      this.whenZoomed.push(this.switching(make("button", {}, "Drag to pan"), "panning"));
    }
    this.controls.append(
      make("span", { className: "zoom" }, zoom("+", "+", "Zoom in"), ...this.whenZoomed),
    );
  }

  /** Reading a width forces a layout, so all cards do it before any draws. */
  measure() {
    for (const panel of this.panels) panel.width = Math.max(panel.plot.clientWidth, 160);
  }

  draw() {
    const { estimator, filters } = this;
    const applied = filters.besides(estimator.axes).map(([, { filter }]) => filter);
    const basis = [this.frame, ...applied];
    if (basis.length !== this.basis.length || basis.some((each, at) => each !== this.basis[at])) {
      this.views = estimator.panels(applied, this.frame);
      this.basis = basis;
      this.refreshTable();
      this.line.textContent = this.errorInWords;
    }
    this.comparison.disabled = !applied.length;
    const { zoomed, panning } = this.look;
    // Not `disabled`, which would drop the keyboard's focus.
    for (const button of this.whenZoomed) button.ariaDisabled = String(!zoomed);
    this.panels.forEach((panel, at) => {
      panel.view = this.views[at];
      panel.surface.classList.toggle(
        "panning",
        Boolean(zoomed) && (panning || !panel.drawing.draggable),
      );
      panel.draw();
    });
    this.legend.forEach((button, position) => {
      button.ariaPressed = String(filters.chosen(estimator.axes[1]).includes(position));
    });
  }

  /** Works out a filtered view unseen, so that the first brush finds its code compiled. */
  warmUp() {
    const { estimator, filters, panels, views } = this;
    const others = filters.axes.filter((axis) => !estimator.axes.includes(axis));
    for (const axis of [...others.slice(0, 1), ...others.slice(-1)]) {
      const half = between(0, axis.size >> 1);
      [panels[0].view] = estimator.panels([only(axis, half)], this.frame);
      panels[0].drawn();
    }
    [panels[0].view] = views;
  }

  get errorInWords() {
    const { chart, views } = this;
    const view = views.reduce((worst, other) => (other.error > worst.error ? other : worst));
    if (views.every(({ unsure }) => unsure)) return "Mostly noise: ask for exact figures";
    if (view.values.every(Number.isNaN)) return "Estimate: no cell has enough rows";
    const inRegions = view.regions ? " by region" : "";
    const how = view.unmeasured ? "off by at least" : "typically";
    if (chart.upper.length || (view.grouping && !view.regions)) {
      const shown = view.margins.filter((_, at) => !Number.isNaN(view.values[at])).sort();
      const margin = plusMinus(shown[shown.length >> 1], chart.fraction);
      return `Estimate${inRegions}, ${how} ${margin}${view.regions || !view.grouping ? "" : " a cell"}`;
    }
    return `Estimate${inRegions}, ${how} ±${roughly(view.error, view.error / 3, true)}`;
  }

  /** @returns {Words} */
  get words() {
    const { filters, estimator, chart, views } = this;
    const chosen = [...filters.active.keys()];
    const [own, others] = [true, false].map((isOwn) =>
      chosen
        .filter((axis) => estimator.axes.includes(axis) === isOwn)
        .map((axis) => filters.inWords(axis)),
    );
    if (estimator.frame)
      others.push(`${estimator.frame.title}: ${estimator.frame.names[this.frame]}`);
    const isHatched =
      ["columns", "rows", "line", "area"].includes(chart.form) &&
      views.some(({ values }) => values.includes(Number.NaN));
    const listed = this.panels.flatMap(({ listHeading, view, drawing }) =>
      listedInWords(
        [listHeading.textContent, view.heading].filter(Boolean).join(", "),
        drawing.peaks ?? [],
      ),
    );
    const hasGrey = views[0].unfiltered && !["squares", "areas", "pie"].includes(chart.form);
    return {
      ...chart.words,
      subject: [chart.words.subject, ...others].join(" · "),
      keys: [
        ...(isHatched ? [`Hatched: ${NOT_SHOWN.key}`] : []),
        ...(hasGrey ? ["Grey: no filter, scaled to fit"] : []),
        ...own.map((text) => `Highlighted: ${text}`),
      ],
      caption: [`${this.errorInWords}.`, ...listed, ...chart.words.caption],
    };
  }

  /** @returns {Figure} */
  get still() {
    const [{ width }] = this.panels;
    let height = 0;
    const names = this.legend.length ? this.estimator.axes[1].names : [];
    const parts = names.map((name, position) => {
      height += 16;
      const swatch = rectangle([0, height - 13, 10, 10], this.chart.colours[position]);
      return swatch + lettering(15, height - 4, name, "start");
    });
    for (const { still, view } of this.panels) {
      if (view.heading) parts.push(lettering(0, height + 16, view.heading, "start"));
      height += view.heading ? 22 : 0;
      parts.push(`<g transform="translate(0 ${height})">${still.markup}</g>`);
      height += still.height;
    }
    const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}">${HATCH_PATTERN}${parts.join("")}</svg>`;
    return { data: [{ svg }], layout: { width, height } };
  }
}

// saving.js asks plotly for a figure's SVG. This page has no plotly, and a `still` is SVG already.
Object.assign(globalThis, {
  Plotly: { toImage: (/** @type {Figure} */ { data }) => `,${encodeURIComponent(data[0].svg)}` },
});
