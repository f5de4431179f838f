// Weight over time, in which a range is selected. The URL's key "time" holds its
// first slice and the one after its last.
"use strict";

const BARS_HEIGHT = 44;
const AXIS_HEIGHT = 18;
const ROOM_PER_TICK = 120;
const LONG_RECORDING = 600e3; // milliseconds; it is told by the clock, not by offsets

/**
 * In milliseconds, as are the gaps.
 * @typedef {Record<"origin" | "begin" | "end" | "step" | "resolution" | "slices",
 *   Float64Array>} TimeTable
 * @typedef {{begin: Float64Array, end: Float64Array, cause: string[]}} GapTable
 */

/** @param {number} count of all slices */
function selectedSlices(count) {
  const [from, to] = view.numbers("time");
  return from < to && to <= count ? [from, to] : null;
}

class TimeStrip {
  /**
   * @param {HTMLElement} parent
   * @param {TimeTable} time
   * @param {GapTable} gaps
   */
  constructor(parent, time, gaps) {
    this.origin = time.origin[0];
    this.step = time.step[0];
    this.count = time.slices[0];
    this.isCoarse = time.resolution[0] === 1000 && this.count < 10;
    this.gaps = gaps;
    this.canvas = element("canvas", { tabindex: "0", role: "application" });
    this.canvas.ariaLabel = "Time. Arrows select, Shift and arrows extend, Escape clears.";
    this.caption = element("span", { id: "range", class: "quiet", role: "status" });
    this.clear = button("Show all", () => view.set({ time: "" }, true), { class: "link" });
    parent.append(this.canvas, element("p", {}, this.caption, " ", this.clear));
    this.all = new Float64Array(this.count);
    /** @type {Float64Array | null} the part of it that the search finds */
    this.matched = null;
    /** @type {Unit} */
    this.unit = formatCount;
    // The two ends of a selection that is being made.
    this.anchor = this.head = 0;
    this.isDragging = false;
    this.listen();
  }

  listen() {
    const { canvas } = this;
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      this.isDragging = true;
      this.anchor = this.head = this.sliceAt(event);
      this.draw();
    };
    canvas.onpointermove = (event) => {
      if (!this.isDragging) return this.tellSlice(this.sliceAt(event));
      this.head = this.sliceAt(event);
      this.draw();
    };
    canvas.onpointerup = () => this.isDragging && this.commit(true);
    canvas.onpointercancel = canvas.onpointerleave = () => {
      this.isDragging = false;
      this.draw();
    };
    onKeys(canvas, {
      ArrowLeft: (event) => this.move(-1, event.shiftKey),
      ArrowRight: (event) => this.move(1, event.shiftKey),
      PageUp: (event) => this.move(-Math.ceil(this.count / 10), event.shiftKey),
      PageDown: (event) => this.move(Math.ceil(this.count / 10), event.shiftKey),
      Escape: () => view.set({ time: "" }, true),
    });
    onResize(canvas, () => this.draw());
    addEventListener("theme", () => this.draw());
  }

  /**
   * @param {Float64Array} all
   * @param {Float64Array | null} matched
   * @param {Unit} unit
   */
  show(all, matched, unit) {
    Object.assign(this, { all, matched, unit });
    this.draw();
  }

  /** @param {number} slice */
  clamp(slice) {
    return Math.max(0, Math.min(this.count - 1, slice));
  }

  /** @param {PointerEvent} event */
  sliceAt({ offsetX }) {
    return this.clamp(Math.floor((offsetX / this.canvas.clientWidth) * this.count));
  }

  between() {
    return [Math.min(this.anchor, this.head), Math.max(this.anchor, this.head) + 1];
  }

  /** @param {boolean} isStep */
  commit(isStep) {
    this.isDragging = false;
    view.set({ time: this.between().join(".") }, isStep);
    this.draw();
  }

  /**
   * @param {number} slices
   * @param {boolean} extending
   */
  move(slices, extending) {
    const now = selectedSlices(this.count);
    if (!now) this.anchor = this.head = slices > 0 ? 0 : this.count - 1;
    else {
      if (now.join() !== this.between().join()) [this.anchor, this.head] = [now[0], now[1] - 1];
      this.head = this.clamp(this.head + slices);
      if (!extending) this.anchor = this.head;
    }
    this.commit(!now);
  }

  /** @param {number} slice */
  timeOf(slice) {
    const offset = slice * this.step;
    if (this.count * this.step < LONG_RECORDING) return `${offset / 1000} s`;
    return formatInstant(this.origin + offset).slice(5, this.step < 60e3 ? 19 : 16);
  }

  /** @param {number} slice */
  tellSlice(slice) {
    const begin = this.origin + slice * this.step;
    const { gaps } = this;
    const cause = gaps.cause.find((_, i) => gaps.begin[i] < begin + this.step && gaps.end[i] > begin);
    this.caption.textContent =
      `${this.timeOf(slice)} to ${this.timeOf(slice + 1)}: ${this.unit(this.all[slice])}` +
      (cause ? ` · gap: ${cause}` : "");
  }

  /** @param {number[] | null} range */
  tellRange(range) {
    const finer = this.isCoarse ? " · operf --resolution=10ms records finer time" : "";
    const gaps = this.gaps.cause.length;
    this.clear.hidden = !range;
    this.caption.textContent = range
      ? `Selected ${this.timeOf(range[0])} to ${this.timeOf(range[1])}`
      : `Drag to select time · ${formatDuration(this.step * 1e6)} a bar` +
        (gaps ? ` · ${formatPlural(gaps, "gap")}, hatched` : "") + finer;
  }

  draw() {
    const width = this.canvas.clientWidth;
    const context = prepareCanvas(this.canvas, width, BARS_HEIGHT + AXIS_HEIGHT);
    const range = this.isDragging ? this.between() : selectedSlices(this.count);
    const scale = width / this.count;
    if (range) {
      context.fillStyle = themeColour("chosen");
      context.fillRect(range[0] * scale, 0, (range[1] - range[0]) * scale, BARS_HEIGHT);
    }
    this.drawGaps(context, scale);
    this.drawBars(context, scale, this.all, this.matched ? "line" : "bars", range);
    if (this.matched) this.drawBars(context, scale, this.matched, "accent", range);
    this.drawAxis(context, scale);
    this.tellRange(range);
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {number} scale pixels a slice
   * @param {Float64Array} weights
   * @param {string} colour
   * @param {number[] | null} range
   */
  drawBars(context, scale, weights, colour, range) {
    const tallest = Math.max(...this.all);
    context.fillStyle = themeColour(colour);
    weights.forEach((weight, slice) => {
      const height = weight && Math.max(1, Math.round((weight / tallest) * (BARS_HEIGHT - 4)));
      const left = Math.round(slice * scale);
      const size = Math.round((slice + 1) * scale) - left - (scale >= 4 ? 1 : 0);
      context.globalAlpha = range && (slice < range[0] || slice >= range[1]) ? 0.3 : 1;
      context.fillRect(left, BARS_HEIGHT - height, Math.max(1, size), height);
    });
    context.globalAlpha = 1;
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {number} scale
   */
  drawGaps(context, scale) {
    const xOf = (/** @type {number} */ time) => ((time - this.origin) / this.step) * scale;
    const [area, hatching] = [new Path2D(), new Path2D()];
    this.gaps.begin.forEach((begin, i) =>
      area.rect(xOf(begin), 4, Math.max(2, xOf(this.gaps.end[i]) - xOf(begin)), BARS_HEIGHT - 4));
    for (let x = 0; x < this.count * scale + BARS_HEIGHT; x += 6) {
      hatching.moveTo(x, 0);
      hatching.lineTo(x - BARS_HEIGHT, BARS_HEIGHT);
    }
    context.save();
    context.clip(area);
    context.strokeStyle = themeColour("bars");
    context.stroke(hatching);
    context.restore();
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {number} scale
   */
  drawAxis(context, scale) {
    const rounds = this.step < 60e3 ? [1, 2, 5, 10, 20, 50, 100] : [1, 2, 6, 12, 24, 60, 120];
    const every = rounds.find((slices) => slices * scale >= ROOM_PER_TICK) ?? rounds[6] * 2;
    const width = this.count * scale;
    context.fillStyle = themeColour("quiet");
    for (let slice = 0; slice < this.count; slice += every) {
      const [x, label] = [Math.round(slice * scale), this.timeOf(slice)];
      if (x + 4 + context.measureText(label).width > width) break;
      context.fillRect(x, BARS_HEIGHT, 1, 6);
      context.fillText(label, x + 4, BARS_HEIGHT + AXIS_HEIGHT / 2 + 1);
    }
    context.fillStyle = themeColour("line");
    context.fillRect(0, BARS_HEIGHT, width, 1);
  }
}
