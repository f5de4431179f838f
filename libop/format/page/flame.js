// Boxes on a canvas, for the pointer and the keyboard. It knows nothing of the
// URL or of what widths mean. Only the rows that are scrolled to are drawn.
"use strict";

const ROW_HEIGHT = 20;
const NARROWEST_BOX = 1; // pixels; a run of narrower ones is one pale band
const NARROWEST_LABEL = 26;

/**
 * @typedef {object} FlameHost
 * @property {(box: Box) => string} colourOf
 * @property {(box: Box | null) => void} point at the box to describe
 * @property {(box: Box) => void} zoom
 */

/**
 * One box, or else a band of narrow ones.
 * @typedef {{box: Box | null, narrow?: Box[], x: number, width: number}} Span
 */

class FlameGraph {
  /**
   * @param {HTMLElement} parent
   * @param {FlameHost} host
   */
  constructor(parent, host) {
    this.host = host;
    this.canvas = element("canvas");
    this.sheet = element("div", {}, this.canvas);
    this.frame = element("div", { class: "flame", tabindex: "0", role: "application" }, this.sheet);
    this.frame.ariaLabel = "Flame graph. Arrows move, Enter zooms in, Escape zooms out.";
    parent.append(this.frame);
    /** @type {Span[][]} by depth, from left to right */
    this.rows = [];
    /** @type {Box | null} */
    this.zoomed = null;
    /** @type {Box | null} where the pointer or the keyboard is */
    this.cursor = null;
    /** @type {Uint8Array | null} by function; the others are pale */
    this.matches = null;
    this.listen();
  }

  listen() {
    this.frame.onscroll = () => this.draw();
    this.frame.onfocus = () => this.moveTo(this.cursor ?? this.zoomed);
    this.frame.onblur = this.canvas.onmouseleave = () => this.moveTo(null);
    this.canvas.onmousemove = (event) => this.moveTo(this.boxAt(event));
    this.canvas.onclick = (event) => this.zoomTo(this.boxAt(event));
    onKeys(this.frame, {
      ArrowLeft: () => this.stepAlong(-1),
      ArrowRight: () => this.stepAlong(1),
      ArrowUp: () => this.stepTo(this.current()?.parent),
      ArrowDown: () => this.stepDown(),
      Enter: () => this.zoomTo(this.current()),
      Backspace: () => this.zoomTo(this.zoomed?.parent),
      Escape: () => this.zoomTo(this.rows[0][0].box),
    });
    onResize(this.frame, () => this.zoomed && this.show(this.zoomed));
    addEventListener("theme", () => this.draw());
  }

  /** @param {Box} zoomed the box that takes the whole width */
  show(zoomed) {
    const hasMoved = zoomed !== this.zoomed;
    this.zoomed = zoomed;
    const width = this.frame.clientWidth;
    this.layOut(zoomed, width);
    this.sheet.style.height = `${this.rows.length * ROW_HEIGHT}px`;
    // A scroll bar may have come or gone.
    if (this.frame.clientWidth !== width) this.layOut(zoomed, this.frame.clientWidth);
    if (hasMoved) {
      this.cursor = document.activeElement === this.frame ? zoomed : null;
      this.reveal(zoomed.depth, 8);
    }
    this.draw();
    this.host.point(this.cursor);
  }

  /**
   * @param {Box} zoomed
   * @param {number} width
   */
  layOut(zoomed, width) {
    /** @type {Span[][]} */
    const rows = (this.rows = []);
    for (let box = /** @type {Box | null} */ (zoomed); box; box = box.parent)
      rows[box.depth] = [{ box, x: 0, width }];
    for (;;) {
      /** @type {Span[]} */
      const row = [];
      for (const { box, x } of rows[rows.length - 1])
        if (box) this.placeChildren(box, x, width / zoomed.width, row);
      if (!row.length) return;
      rows.push(row);
    }
  }

  /**
   * @param {Box} parent
   * @param {number} x
   * @param {number} scale
   * @param {Span[]} row
   */
  placeChildren(parent, x, scale, row) {
    /** @type {Span | null} */
    let band = null;
    for (const box of parent.children()) {
      const width = box.width * scale;
      if (width >= NARROWEST_BOX) {
        row.push({ box, x, width });
        band = null;
      } else {
        if (!band) row.push((band = { box: null, narrow: [], x, width: 0 }));
        band.width += width;
        band.narrow?.push(box);
      }
      x += width;
    }
  }

  draw() {
    const { scrollTop, clientWidth, clientHeight } = this.frame;
    const height = Math.min(clientHeight, this.rows.length * ROW_HEIGHT);
    const context = prepareCanvas(this.canvas, clientWidth, height);
    const last = Math.min(this.rows.length, (scrollTop + height) / ROW_HEIGHT);
    for (let depth = Math.floor(scrollTop / ROW_HEIGHT); depth < last; depth++)
      for (const span of this.rows[depth] ?? [])
        this.drawSpan(context, span, Math.round(depth * ROW_HEIGHT - scrollTop));
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Span} span
   * @param {number} y
   */
  drawSpan(context, { box, x, width }, y) {
    const left = Math.round(x);
    const size = Math.round(x + width) - left - (width >= 3 ? 1 : 0);
    const isPale =
      !!box && (this.matches ? !this.matches[box.fn] : box.depth < (this.zoomed?.depth ?? 0));
    context.globalAlpha = isPale ? 0.3 : 1;
    context.fillStyle = box ? this.host.colourOf(box) : themeColour("line");
    context.fillRect(left, y, size, ROW_HEIGHT - 1);
    if (!box) return;
    context.globalAlpha = isPale ? 0.65 : 1;
    context.fillStyle = context.strokeStyle = themeColour("text");
    if (size >= NARROWEST_LABEL) {
      const name = box.fn ? box.stacks.names[box.fn] : "all";
      context.fillText(fittingName(context, name, size - 7), left + 4, y + ROW_HEIGHT / 2);
    }
    context.globalAlpha = 1;
    if (box === this.cursor) context.strokeRect(left + 0.5, y + 0.5, size - 1, ROW_HEIGHT - 2);
  }

  /** @param {MouseEvent} event */
  boxAt({ offsetX, offsetY }) {
    const row = this.rows[Math.floor((offsetY + this.frame.scrollTop) / ROW_HEIGHT)];
    const span = row?.find(({ x, width }) => offsetX >= x && offsetX < x + width);
    if (!span?.narrow || !this.zoomed) return span?.box ?? null;
    let rest = ((offsetX - span.x) * this.zoomed.width) / this.frame.clientWidth;
    return span.narrow.find((box) => (rest -= box.width) < 0) ?? null;
  }

  current() {
    return this.cursor ?? this.zoomed;
  }

  /** @param {Box | null} box */
  moveTo(box) {
    this.canvas.style.cursor = box ? "pointer" : "";
    if (box === this.cursor) return;
    this.cursor = box;
    this.draw();
    this.host.point(box);
  }

  /** @param {Box | null | undefined} box */
  zoomTo(box) {
    if (box) this.host.zoom(box);
  }

  /**
   * Scroll until a row is in sight, with some of those below it.
   * @param {number} depth
   * @param {number} below
   */
  reveal(depth, below) {
    const { scrollTop, clientHeight } = this.frame;
    const lowest = (depth + 1 + below) * ROW_HEIGHT - clientHeight;
    this.frame.scrollTop = Math.min(Math.max(scrollTop, lowest), (depth - 1) * ROW_HEIGHT);
  }

  /** @param {Box | null | undefined} box */
  stepTo(box) {
    if (!box) return;
    this.reveal(box.depth, 1);
    this.moveTo(box);
  }

  /** @param {number} depth */
  boxesAt(depth) {
    return (this.rows[depth] ?? []).flatMap(({ box }) => box ?? []);
  }

  /** @param {number} direction */
  stepAlong(direction) {
    const from = this.current();
    if (!from) return;
    const boxes = this.boxesAt(from.depth);
    this.stepTo(boxes[boxes.indexOf(from) + direction]);
  }

  /** To the widest child, so that holding the key follows the hot path. */
  stepDown() {
    const from = this.current();
    if (!from) return;
    const children = this.boxesAt(from.depth + 1).filter((box) => box.parent === from);
    this.stepTo(children.sort((a, b) => b.width - a.width)[0]);
  }
}
