// One drawing on the page, and how a pointer, a finger or a keyboard selects on it.

import { make } from "../assets/dom.js";
import { listItems, MOVES, moved, STEPS_ACROSS, stepsTo, wholeOf } from "../assets/maps.js";
import { drawAreas } from "./areas.js";
import { drawRing, drawRows, drawUpright } from "./marks.js";
import { readingOf, regionAround } from "./reading.js";
import { between, runsOf } from "./selection.js";
import { drawSquares } from "./shading.js";

/** A press that moves no further is a click. */
const CLICK_PIXELS = 4;
/** The arrow keys cross a long axis in this many steps. */
const KEY_STEPS = 36;
/** In pixels, as in dashboard.css. A taller one scrolls, which paper cannot. */
const TALLEST_LIST = 227;
/** How far a map zooms in: to this many cells across, or so many times. */
const [FEWEST_CELLS, MOST_ZOOM] = [8, 64];
/** @type {Record<string, [number, number]>} */
const ARROWS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [1, -1], ArrowDown: [1, 1] };

export class Panel {
  /**
   * @param {LinkedChart} chart
   * @param {import("./selection.js").Filters} filters
   * @param {Estimate} view
   * @param {{ tip: HTMLElement, spoken: HTMLElement }} page
   * @param {{ look: Look, draw(): void }} card Its panels zoom together.
   */
  constructor(chart, filters, view, page, card) {
    this.chart = chart;
    this.filters = filters;
    this.view = view;
    this.page = page;
    this.card = card;
    this.width = 300;
    this.scrolled = 0;
    this.drawing = this.drawn();
    /** @type {number[] | null} The slots that the pointer or the keyboard is at. */
    this.cursor = null;
    /** @type {number[] | null} Where a selection with Shift and the arrows began. */
    this.anchor = null;
    /** @type {{ x: number, y: number, slots: number[], held: number[][] | null, moved: boolean, panning?: Window2d } | null} */
    this.press = null;

    this.layers = { below: make("div"), above: make("div"), markup: make("div") };
    this.written = { below: "", above: "", markup: "" };
    this.canvas = make("canvas", { hidden: true, className: chart.map?.tiles ? "over-tiles" : "" });
    this.window = make("div", { className: "window" }, this.canvas);
    this.marker = make("div", { className: "cursor", hidden: true });
    const { below, above, markup } = this.layers;
    this.surface = make("div", { className: "surface", ariaHidden: "true" });
    this.surface.append(below, this.window, above, markup, this.marker);
    const name = [chart.words.title, view.heading].filter(Boolean).join(", ");
    this.plot = make("div", { className: `brushed ${chart.form}`, tabIndex: 0 }, this.surface);
    Object.assign(this.plot, {
      role: "application",
      ariaLabel: name,
      ariaRoleDescription: "chart",
    });
    this.plot.setAttribute("aria-describedby", "keys");
    const heading = view.heading ? [make("h3", {}, view.heading)] : [];
    const warning = make("p", { className: "too-few" }, "Too few rows to stand above the error");
    this.node = make("div", { className: "panel" }, ...heading, this.plot, warning);
    if (["rows", "pie"].includes(chart.form) && this.drawing.height > TALLEST_LIST) {
      const more = `The list goes on, to ${view.axes[0].size} in all.`;
      this.node.append(make("p", { className: "goes-on" }, more));
    }
    this.listHeading = make("p");
    this.list = make("ol");
    if (chart.map)
      this.node.append(make("div", { className: "largest" }, this.listHeading, this.list));
    this.listen();
  }

  /** @param {(box: Box) => boolean} [inSight] */
  drawn(inSight = ([, y]) => Math.abs(y - this.scrolled - 100) < 270) {
    const given = /** @type {const} */ ([this.chart, this.view, this.filters, this.width]);
    if (this.chart.form === "squares") return drawSquares(...given, this.card.look);
    if (this.chart.form === "areas") return drawAreas(...given, this.card.look);
    if (this.chart.form === "rows") return drawRows(...given, inSight);
    return this.chart.form === "pie" ? drawRing(...given) : drawUpright(...given);
  }

  draw() {
    this.drawing = this.drawn();
    const { width, height, markup, below = "", above = "", raster, fills, peaks } = this.drawing;
    const wanted = { below, above, markup };
    for (const layer of /** @type {const} */ (["below", "above", "markup"])) {
      const svg =
        wanted[layer] && `<svg width="${width}" height="${height}">${wanted[layer]}</svg>`;
      if (svg !== this.written[layer]) this.layers[layer].innerHTML = svg;
      this.written[layer] = svg;
    }
    this.surface.style.height = `${height}px`;
    this.node.classList.toggle("unsure", this.view.unsure);
    for (const [at, shape] of fills ? this.layers.below.querySelectorAll(".area").entries() : []) {
      shape.setAttribute("fill", fills?.[at] ?? "");
    }
    if (peaks) this.listPeaks(peaks);
    if (!raster) return;
    const { pixels, box, whole } = raster;
    if (this.canvas.hidden)
      Object.assign(this.canvas, { width: pixels.width, height: pixels.height });
    this.canvas.getContext("2d")?.putImageData(pixels, 0, 0);
    this.place(this.window, box);
    this.place(this.canvas, [whole[0] - box[0], whole[1] - box[1], whole[2], whole[3]]);
  }

  /** @param {Listed[]} peaks */
  listPeaks(peaks) {
    const { chart, view, list } = this;
    const things = chart.form === "areas" ? "areas" : view.regions ? "regions" : "cells";
    const heading = peaks.length ? `The highest ${things}` : "";
    // Written anew, it would lose the keyboard's focus at each zoom.
    if (list.textContent === peaks.map(({ text }) => text).join("")) return;
    this.listHeading.textContent = heading;
    list.replaceChildren(
      ...listItems(peaks, wholeOf(chart.map?.window ?? []), (to) => this.show(to)),
    );
  }

  /**
   * Brings a part of the map into view, as far as the map reaches.
   * @param {Window2d} wanted
   */
  show(wanted) {
    const whole = wholeOf(this.chart.map?.window ?? []);
    const least = this.drawing.raster ? FEWEST_CELLS / this.view.axes[0].size : 1 / MOST_ZOOM;
    const part = Math.max((wanted.x[1] - wanted.x[0]) / (whole.x[1] - whole.x[0]), least);
    const [x, y] = /** @type {const} */ (["x", "y"]).map((side) => {
      const [[low, high], [from, to]] = [whole[side], wanted[side]];
      const length = part * (high - low);
      const start = Math.min(Math.max((from + to - length) / 2, low), high - length);
      return [start, start + length];
    });
    this.card.look.zoomed = part < 0.999 ? { x, y } : null;
    this.card.draw();
  }

  /**
   * Zooms on the cursor, or else on the highest value in view.
   * @param {string} key "+", "-" or "0".
   */
  zoom(key) {
    const { frame, peaks = [] } = this.drawing;
    if (!frame) return;
    const { x, y } = frame.view;
    const places = [
      ...(this.cursor ? [this.degreesAt(this.cursor)] : []),
      ...peaks.map(({ points }) => points[0]),
    ];
    const [lon, lat] = (key !== "-" && places.find((each) => frame.holds(frame.pixel(each)))) || [];
    const steps = lon === undefined ? [0, 0] : [stepsTo(lon, x), stepsTo(lat, y)];
    this.show(
      key === "0" ? wholeOf(frame.map.window) : moved(frame.view, [...steps, MOVES[key][2]]),
    );
  }

  /** @param {number[]} slots */
  degreesAt(slots) {
    const [x, y, wide, high] = this.drawing.boxOf(slots);
    return this.drawing.frame?.degrees([x + wide / 2, y + high / 2]) ?? [];
  }

  /** All of it as SVG, for a picture. */
  get still() {
    const { markup, raster, frame, height } = this.drawn(() => true);
    const [below, above] = [this.layers.below, this.layers.above].map(
      (layer) => layer.firstElementChild?.innerHTML ?? "",
    );
    const [x, y, wide, high] = raster?.whole ?? [];
    const image = raster
      ? `<image x="${x}" y="${y}" width="${wide}" height="${high}" preserveAspectRatio="none" style="image-rendering:pixelated" href="${this.canvas.toDataURL()}"/>`
      : "";
    return { markup: below + (frame?.clipped(image) ?? image) + above + markup, height };
  }

  /**
   * @param {HTMLElement} node
   * @param {Box} box
   */
  place(node, [x, y, width, height]) {
    node.hidden = false;
    node.style.cssText = `left:${x}px;top:${y}px;width:${width}px;height:${height}px`;
  }

  /**
   * @param {Box} box
   * @returns {Box} The part of it that a zoomed map shows.
   */
  inView([x, y, width, height]) {
    const [left, top, wide, high] = this.drawing.frame?.box ?? [x, y, width, height];
    const [west, north] = [Math.max(x, left), Math.max(y, top)];
    return [
      west,
      north,
      Math.min(x + width, left + wide) - west,
      Math.min(y + height, top + high) - north,
    ];
  }

  listen() {
    const { plot, surface } = this;
    const slotsOf = (/** @type {PointerEvent} */ event) => {
      const { left, top } = surface.getBoundingClientRect();
      return this.drawing.slotsAt(event.clientX - left, event.clientY - top);
    };
    surface.onpointerdown = (event) => {
      if (event.button) return;
      const slots = slotsOf(event) ?? [];
      const { frame, draggable } = this.drawing;
      const { look } = this.card;
      const held = event.shiftKey ? null : this.heldAt(slots);
      const panning = (look.panning || !draggable) && look.zoomed ? frame?.view : undefined;
      this.press = { x: event.clientX, y: event.clientY, slots, held, moved: false, panning };
      surface.setPointerCapture(event.pointerId);
    };
    surface.onpointermove = (event) => {
      const { press } = this;
      const slots = slotsOf(event);
      if (press && Math.hypot(event.clientX - press.x, event.clientY - press.y) > CLICK_PIXELS) {
        press.moved = this.drawing.draggable || Boolean(press.panning);
      }
      if (!press?.moved) {
        surface.classList.toggle("movable", Boolean(slots && this.heldAt(slots)));
        return this.point(slots);
      }
      this.point(null);
      if (press.panning) {
        const [, , wide, high] = this.drawing.frame?.box ?? [0, 0, 1, 1];
        const steps = [(press.x - event.clientX) / wide, (event.clientY - press.y) / high];
        return this.show(moved(press.panning, [...steps.map((part) => part * STEPS_ACROSS), 1]));
      }
      if (!slots) return;
      if (press.held)
        this.slide(
          press.held,
          slots.map((slot, at) => slot - press.slots[at]),
        );
      else this.span(press.slots, slots);
    };
    surface.onpointerup = (event) => {
      if (this.press?.slots.length && !this.press.moved) {
        this.pick(this.press.slots, event.shiftKey || event.ctrlKey || event.metaKey);
        this.point(this.press.slots);
      }
      this.press = null;
    };
    surface.onpointercancel = () => {
      this.press = null;
      this.point(null);
    };
    surface.onpointerleave = (event) => event.pointerType === "touch" || this.point(null);
    plot.onblur = () => this.point(null);
    plot.onkeydown = (event) => this.key(event) && event.preventDefault();
    plot.onscroll = () => {
      this.scrolled = plot.scrollTop;
      this.draw();
    };
  }

  /**
   * By side, the selected slots, if these lie in a selection that can slide.
   * @param {number[]} slots
   */
  heldAt(slots) {
    const { sides, draggable } = this.drawing;
    const held = sides.map(({ axis, order }) => {
      const passing = this.filters.passes(axis);
      return between(0, axis.size - 1).filter((slot) => passing[order[slot]]);
    });
    const slides = sides.every(
      ({ axis }, at) =>
        axis.ordered &&
        held[at].includes(slots[at]) &&
        (axis.cyclic || runsOf(held[at]).length === 1),
    );
    return draggable && slides && held.some((each, at) => each.length < sides[at].axis.size)
      ? held
      : null;
  }

  /**
   * @param {number[][]} held
   * @param {number[]} by
   */
  slide(held, by) {
    this.drawing.sides.forEach(({ axis, order }, at) => {
      const { size } = axis;
      if (held[at].length === size) return;
      const room = [-held[at][0], size - 1 - held[at][held[at].length - 1]];
      const shift = axis.cyclic ? by[at] + size : Math.min(Math.max(by[at], room[0]), room[1]);
      this.filters.set(
        axis,
        held[at].map((slot) => order[(slot + shift) % size]),
      );
    });
  }

  /**
   * @param {number[]} from
   * @param {number[]} to
   */
  span(from, to) {
    this.drawing.sides.forEach(({ axis, order }, at) => {
      const [first, last] = [Math.min(from[at], to[at]), Math.max(from[at], to[at])];
      this.filters.set(axis, order.slice(first, last + 1));
    });
  }

  /**
   * A click: it adds a label or takes it away. Elsewhere it selects one place, or clears.
   * @param {number[]} slots
   * @param {boolean} adding
   */
  pick(slots, adding) {
    const { sides } = this.drawing;
    const positions = sides.map(({ order }, at) => order[slots[at]]);
    if (sides.length === 1 && (adding || !sides[0].axis.ordered)) {
      return this.filters.toggle(sides[0].axis, positions[0]);
    }
    const wanted = regionAround(this.view, positions) ?? positions.map((position) => [position]);
    const again = sides.every(
      ({ axis }, at) => String(this.filters.chosen(axis)) === String(wanted[at]),
    );
    for (const [at, { axis }] of sides.entries()) this.filters.set(axis, again ? [] : wanted[at]);
  }

  /**
   * @param {KeyboardEvent} event
   * @returns {boolean} Whether it is one of the chart's keys.
   */
  key({ key, shiftKey, altKey, metaKey, ctrlKey }) {
    const { sides, frame, raster } = this.drawing;
    const [left, top, wide, high] = frame?.box ?? [0, 0, 1, 1];
    const start =
      (frame && raster && this.drawing.slotsAt(left + wide / 2, top + high / 2)) ||
      sides.map(() => 0);
    const from = this.cursor ?? start;
    let to = [...from];
    if (altKey || metaKey || ctrlKey) return false;
    if (key === "Escape") {
      for (const { axis } of sides) this.filters.set(axis, []);
    } else if (key === "Enter" || key === " ") {
      this.pick(from, shiftKey);
    } else if (frame && ["+", "=", "-", "0"].includes(key)) {
      this.zoom(key);
      if (!this.cursor) return true;
    } else if (key === "Home" || key === "End") {
      to[0] = key === "Home" ? 0 : sides[0].axis.size - 1;
    } else if (key in ARROWS) {
      const [side, direction] = [Math.min(ARROWS[key][0], sides.length - 1), ARROWS[key][1]];
      const { size } = sides[side].axis;
      const step = frame && raster ? Math.ceil((size * wide) / frame.whole[2] / KEY_STEPS) : 1;
      to[side] = Math.min(Math.max(from[side] + direction * step, 0), size - 1);
      if (!this.cursor && !shiftKey) to = from;
    } else return false;

    this.anchor =
      shiftKey && String(to) !== String(from)
        ? (this.anchor ?? from)
        : shiftKey
          ? this.anchor
          : null;
    if (this.anchor && key !== "Enter" && key !== " ") this.span(this.anchor, to);
    this.follow(to);
    this.place(this.marker, this.drawing.boxOf(to));
    this.marker.scrollIntoView({ block: "nearest" });
    this.page.spoken.textContent = this.point(to);
    return true;
  }

  /**
   * Pans a map, if the cursor has left the view.
   * @param {number[]} slots
   */
  follow(slots) {
    const [{ frame }, [lon, lat]] = [this.drawing, this.degreesAt(slots)];
    if (!frame || frame.holds(frame.pixel([lon, lat]))) return;
    this.show(moved(frame.view, [stepsTo(lon, frame.view.x), stepsTo(lat, frame.view.y), 1]));
  }

  /**
   * Marks a place, and says what is there.
   * @param {number[] | null} slots
   */
  point(slots) {
    const { tip } = this.page;
    this.cursor = slots;
    tip.hidden = this.marker.hidden = !slots;
    if (!slots) return "";
    const { sides, boxOf } = this.drawing;
    const positions = sides.map(({ order }, at) => order[slots[at]]);
    const region = this.view.regions && regionAround(this.view, positions);
    if (region) {
      const corners = region.map((run, at) =>
        [run[0], run[run.length - 1]].map((end) => sides[at].order.indexOf(end)),
      );
      const [x, y, wide, high] = boxOf(corners.map((ends) => Math.min(...ends)));
      this.place(
        this.marker,
        this.inView([x, y, wide * region[0].length, high * region[1].length]),
      );
    } else this.place(this.marker, this.inView(boxOf(slots)));

    const [heading, ...lines] = readingOf(this.chart, this.view, positions);
    tip.replaceChildren(make("b", {}, heading), ...lines.map((line) => make("div", {}, line)));
    const mark = this.marker.getBoundingClientRect();
    const room = document.documentElement.clientWidth - tip.offsetWidth - 4;
    const x = Math.min(Math.max(mark.left + mark.width / 2 - tip.offsetWidth / 2, 4), room);
    const above = mark.top - tip.offsetHeight - 6;
    tip.style.translate = `${x + scrollX}px ${(above > 0 ? above : mark.bottom + 6) + scrollY}px`;
    return [heading, ...lines].join(". ");
  }
}
