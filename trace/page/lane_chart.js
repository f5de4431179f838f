// The lanes, for the pointer and the keyboard.
"use strict";

const REACH = 3; // pixels within which the pointer finds something
const LEAVING_STATES = /** @type {Record<string, string>} */ ({
  R: "preempted",
  S: "slept",
  D: "slept uninterruptibly",
  I: "slept",
  P: "parked",
  T: "stopped",
  t: "stopped",
  X: "exited",
  Z: "exited",
});

/** @typedef {{kind: SpanKind, row: number}} Hit */

class LaneChart {
  /**
   * @param {Lanes} lanes
   * @param {(by: number) => void} stepEvent
   */
  constructor(lanes, stepEvent) {
    this.lanes = lanes;
    this.trace = lanes.trace;
    this.frame = byId("chart");
    this.sheet = /** @type {HTMLElement} */ (this.frame.firstElementChild);
    this.canvas = /** @type {HTMLCanvasElement} */ (this.sheet.firstElementChild);
    this.ruler = /** @type {HTMLCanvasElement} */ (byId("ruler"));
    this.overview = /** @type {HTMLCanvasElement} */ (byId("overview"));
    this.isDue = false;
    /** @type {unknown[]} what the overview was last drawn from */
    this.overviewBasis = [];
    this.time = new TimeWindow(this.trace, () => this.drawSoon());
    this.drawing = new LaneDrawing(lanes, this.time);
    /** Those that the overview counts. */
    this.events = new EventTrack(this.trace.events.time, new Uint32Array());
    this.listenToPointer();
    this.listenToKeys(stepEvent);
    this.frame.onscroll = () => this.drawSoon();
    addEventListener("resize", () => this.drawSoon());
    onResize(this.frame, () => this.drawSoon());
    addEventListener("theme", () => this.drawSoon());
    view.watch(["find", "folded"], () => this.layOut());
    view.watch(["range", "lane", "event"], () => this.showChoices());
    view.watch(["lane"], () => this.reveal(this.drawing.chosenLane));
  }

  layOut() {
    this.lanes.layOut();
    this.sheet.style.height = `${this.lanes.height}px`;
    this.drawSoon();
  }

  showChoices() {
    this.drawing.selection = this.time.selected();
    this.drawing.chosenLane = this.lanes.chosen();
    this.drawing.chosenEvent = chosenEvent(this.trace);
    this.drawSoon();
  }

  /** @param {Lane | null} lane */
  reveal(lane) {
    const { scrollTop, clientHeight } = this.frame;
    if (lane?.height)
      this.frame.scrollTop = Math.min(
        lane.top,
        Math.max(scrollTop, lane.top + lane.height - clientHeight),
      );
  }

  drawSoon() {
    if (!this.isDue) requestAnimationFrame(() => this.isDue && this.draw());
    this.isDue = true;
  }

  draw() {
    const { clientWidth, clientHeight, scrollTop } = this.frame;
    this.isDue = false;
    this.drawing.resize(clientWidth);
    this.ruler.style.width = this.overview.style.width = `${clientWidth}px`;
    this.drawing.drawLanes(
      prepareCanvas(this.canvas, clientWidth, clientHeight),
      Math.round(scrollTop),
      clientHeight,
    );
    this.drawing.drawRuler(prepareCanvas(this.ruler, clientWidth, RULER_HEIGHT));
    this.drawing.placeWindow(byId("window"));
    const basis = [
      clientWidth,
      devicePixelRatio,
      document.documentElement.dataset.theme,
      this.events,
    ];
    if (basis.some((part, i) => part !== this.overviewBasis[i]))
      this.drawing.drawOverview(
        prepareCanvas(this.overview, clientWidth, OVERVIEW_HEIGHT),
        this.events,
      );
    this.overviewBasis = basis;
  }

  /** @param {MouseEvent} event */
  placeOf(event) {
    const { left, top } = this.canvas.getBoundingClientRect();
    const [x, y] = [event.clientX - left, event.clientY - top + this.frame.scrollTop];
    const lane = /** @type {Lane | undefined} */ (this.lanes.between(y, y)[0]);
    return {
      x,
      lane,
      down: y - (lane?.top ?? 0),
      time: this.drawing.timeOf(x),
      isOnName: x < this.drawing.gutter,
    };
  }

  get reach() {
    return (REACH * this.time.length) / this.drawing.width;
  }

  /**
   * @param {MouseEvent} event
   * @returns {Hit | null}
   */
  spanAt(event) {
    const { lane, down, time, isOnName } = this.placeOf(event);
    if (!lane || isOnName) return null;
    const bands = this.lanes
      .bandsOf(lane)
      .filter(({ top, height }) => down >= top && down <= top + height);
    for (const reach of [0, this.reach])
      for (const { kind, track } of bands) {
        const row = track.rowAt(time, reach);
        if (row >= 0) return { kind, row };
      }
    return null;
  }

  /** @param {Hit} hit */
  describe({ kind, row }) {
    const { trace } = this;
    const { runs, wakeups, calls, losses } = trace;
    const { begin, end, cpu, task } = trace[kind];
    const when = `${trace.lengthText(end[row] - begin[row])} from ${trace.timeText(begin[row])}`;
    if (kind === "losses") {
      const reason = trace.texts[losses.reason[row]];
      if (reason) return `gap of ${when}: ${reason}`;
      return `${lossText(losses.count[row])} on CPU ${cpu[row]} in ${when}`;
    }
    const name = trace.taskName(task[row], kind === "runs" ? runs.name[row] : undefined);
    if (kind === "wakeups")
      return `${name} waited ${when} for CPU ${cpu[row]}, woken by ${trace.taskName(wakeups.waker[row])}`;
    if (kind === "calls")
      return `${trace.texts[calls.name[row]]} in ${name} took ${calls.cut[row] ? "at least " : ""}${when}`;
    const state = LEAVING_STATES[String.fromCharCode(runs.state[row])];
    return `${name} ran on CPU ${cpu[row]} for ${runs.cut[row] ? "at least " : ""}${when}${state ? `, then ${state}` : ""}`;
  }

  /**
   * The wake-up that a wait is, or that led to a run; or -1.
   * @param {Hit} hit
   */
  wakeupOf({ kind, row }) {
    if (kind !== "runs") return kind === "wakeups" ? row : -1;
    const { runs, wakeups } = this.trace;
    const waits = this.lanes
      .bandsOf(this.lanes.tasks[runs.task[row]])
      .find((band) => band.kind === "wakeups");
    const found = waits?.track.rowAt(runs.begin[row], 0) ?? -1;
    return wakeups.end[found] === runs.begin[row] ? found : -1;
  }

  /** @param {Hit | null} hit */
  pointAt(hit, otherwise = "") {
    const wakeup = hit ? this.wakeupOf(hit) : -1;
    byId("pointed").textContent = hit ? this.describe(hit) : otherwise;
    if (wakeup !== this.drawing.pointedWakeup) this.drawSoon();
    this.drawing.pointedWakeup = wakeup;
  }

  /** @param {MouseEvent} event */
  hover(event) {
    const { lane, time, isOnName } = this.placeOf(event);
    const row = lane && !isOnName ? this.lanes.marksOf(lane).rowAt(time, this.reach) : -1;
    this.canvas.style.cursor = isOnName ? "pointer" : "grab";
    this.pointAt(
      this.spanAt(event),
      row >= 0 ? eventText(this.trace, row) : isOnName ? lane?.name : "",
    );
  }

  /** @param {MouseEvent} event */
  click(event) {
    const { x, lane, time, isOnName } = this.placeOf(event);
    if (!lane) return;
    if (x < 16 && lane.depths) return this.lanes.toggleCalls(lane);
    if (isOnName) return view.set({ lane: lane === this.drawing.chosenLane ? "" : lane.id }, true);
    const row = this.lanes.marksOf(lane).rowAt(time, Infinity);
    if (row >= 0 && this.time.holds(this.trace.events.time[row])) view.set({ event: row });
  }

  /**
   * Follow the pointer until it is released.
   * @param {PointerEvent} start
   * @param {(event: PointerEvent) => void} move
   * @param {(event: PointerEvent, hasMoved: boolean) => void} finish
   */
  drag(start, move, finish) {
    const target = /** @type {HTMLElement} */ (start.currentTarget);
    let hasMoved = false;
    if (start.button) return;
    target.setPointerCapture(start.pointerId);
    target.onpointermove = (event) => {
      hasMoved ||= Math.abs(event.clientX - start.clientX) >= REACH;
      if (hasMoved) move(event);
    };
    target.onpointerup = target.onpointercancel = (event) => {
      target.onpointermove = target.onpointerup = target.onpointercancel = null;
      if (event.type === "pointerup") finish(event, hasMoved);
      this.showChoices();
    };
  }

  /** @param {PointerEvent} start */
  dragSelection(start) {
    const from = this.placeOf(start).time;
    this.drag(
      start,
      (event) => {
        const to = this.placeOf(event).time;
        this.drawing.selection = [Math.min(from, to), Math.max(from, to)];
        this.drawSoon();
      },
      (event, hasMoved) => this.time.select(from, hasMoved ? this.placeOf(event).time : from),
    );
  }

  /** @param {PointerEvent} start */
  dragLanes(start) {
    const held = this.placeOf(start).time;
    this.drag(
      start,
      (event) => this.time.pan((held - this.placeOf(event).time) / this.time.length),
      (event, hasMoved) => hasMoved || this.click(event),
    );
  }

  /** @param {WheelEvent} event */
  turnWheel(event) {
    const unit = event.deltaMode ? 16 : 1;
    const across = event.shiftKey ? event.deltaX || event.deltaY : event.deltaX;
    const share = Math.max(0, (this.placeOf(event).x - this.drawing.gutter) / this.drawing.width);
    if (event.ctrlKey || event.metaKey)
      this.time.zoom(Math.exp(Math.max(-40, Math.min(event.deltaY * unit, 40)) / 100), share);
    else if (event.shiftKey || Math.abs(across) > Math.abs(event.deltaY))
      this.time.pan((across * unit) / this.drawing.width);
    else return;
    event.preventDefault();
  }

  listenToPointer() {
    const { canvas, ruler, overview, trace } = this;
    const goTo = (/** @type {MouseEvent} */ event) => {
      const share = (this.placeOf(event).x - this.drawing.gutter) / this.drawing.width;
      this.time.centre(trace.begin + share * (trace.end - trace.begin));
    };
    overview.onpointerdown = (event) => this.drag(event, goTo, goTo);
    ruler.onpointerdown = (event) => this.dragSelection(event);
    canvas.onpointerdown = (event) =>
      event.shiftKey ? this.dragSelection(event) : this.dragLanes(event);
    canvas.onmousemove = (event) => event.buttons || this.hover(event);
    canvas.onmouseleave = () => this.pointAt(null);
    canvas.ondblclick = (event) => {
      const hit = this.spanAt(event);
      if (hit) this.time.select(trace[hit.kind].begin[hit.row], trace[hit.kind].end[hit.row]);
    };
    for (const target of [canvas, ruler])
      target.addEventListener("wheel", (event) => this.turnWheel(event), { passive: false });
  }

  /** @param {number} by */
  stepLane(by) {
    const { shown } = this.lanes;
    const at = this.drawing.chosenLane ? shown.indexOf(this.drawing.chosenLane) : -1;
    const lane = shown[Math.min(at + by, shown.length - 1)];
    view.set({ lane: lane?.id ?? "" });
    this.pointAt(null, lane?.name);
  }

  /** @param {number} factor It keeps the chosen event in place, if that is in view. */
  zoom(factor) {
    const time = this.trace.events.time[this.drawing.chosenEvent];
    this.time.zoom(
      factor,
      this.time.holds(time) ? (time - this.time.begin) / this.time.length : 0.5,
    );
  }

  zoomToSelection() {
    const selected = this.time.selected();
    if (selected) this.time.jump(...selected);
  }

  /** @param {(by: number) => void} stepEvent */
  listenToKeys(stepEvent) {
    const { time } = this;
    const [left, right] = [() => time.pan(-0.2), () => time.pan(0.2)];
    const [closer, further] = [() => this.zoom(0.5), () => this.zoom(2)];
    onKeys(this.frame, {
      ArrowLeft: left,
      a: left,
      ArrowRight: right,
      d: right,
      "+": closer,
      "=": closer,
      w: closer,
      "-": further,
      s: further,
      0: () => time.jump(...time.whole()),
      ArrowUp: () => this.stepLane(-1),
      ArrowDown: () => this.stepLane(1),
      c: () => this.drawing.chosenLane && this.lanes.toggleCalls(this.drawing.chosenLane),
      n: () => stepEvent(1),
      p: () => stepEvent(-1),
      v: () => time.select(time.begin, time.end),
      Enter: () => this.zoomToSelection(),
      Escape: () => view.set({ range: "", lane: "", event: "" }, true),
    });
  }
}
