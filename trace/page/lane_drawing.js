// Drawing the lanes in view, their ruler and the overview.
"use strict";

const MOST_ARROWS = 100; // with more in view, only the one pointed at is drawn
const RULER_HEIGHT = 22;
const OVERVIEW_HEIGHT = 26;

/** Far enough apart to tell neighbours, and pale or dark enough for labels. */
const SPAN_COLOURS = {
  light: [
    0x94bdf0, 0xf7b27c, 0x94d3a2, 0xcfb0ee, 0xf1d37a, 0x86d0d6, 0xf2a9c4, 0xbcd083, 0xafb4f2,
    0xd6b99c,
  ],
  dark: [
    0x2f5c99, 0xa34d26, 0x2b6f43, 0x6d489c, 0x80661a, 0x1f6b73, 0x933d62, 0x566b22, 0x4a51a8,
    0x75563a,
  ],
};

/** @param {string} name of a colour in the styles */
function packedColour(name) {
  return parseInt(themeColour(name).slice(1), 16);
}

/** @param {number} width of the page's canvases */
function gutterOf(width) {
  return Math.round(Math.min(170, width * 0.28));
}

class LaneDrawing {
  /**
   * @param {Lanes} lanes
   * @param {TimeWindow} time
   */
  constructor(lanes, time) {
    this.lanes = lanes;
    this.trace = lanes.trace;
    this.time = time;
    /** Every track in view, as a row of pixels each. */
    this.rows = element("canvas");
    this.width = 1;
    this.gutter = 0;
    /** @type {Lane | null} */
    this.chosenLane = null;
    this.chosenEvent = -1;
    this.pointedWakeup = -1;
    /** @type {[number, number] | null} */
    this.selection = null;
    /** For each wake-up, the latest end so far. */
    this.reached = this.trace.wakeups.end.slice();
    for (let row = 1; row < this.reached.length; row++)
      this.reached[row] = Math.max(this.reached[row], this.reached[row - 1]);
  }

  /** @param {number} width */
  resize(width) {
    this.gutter = gutterOf(width);
    this.width = Math.max(1, width - this.gutter);
  }

  /** @param {number} time */
  xOf(time) {
    return this.gutter + ((time - this.time.begin) / this.time.length) * this.width;
  }

  /** @param {number} x */
  timeOf(x) {
    return this.time.begin + ((x - this.gutter) / this.width) * this.time.length;
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {number} top of the lanes' part that is scrolled to
   * @param {number} height
   */
  drawLanes(context, top, height) {
    const lanes = this.lanes.between(top, top + height);
    context.translate(0, -top);
    for (const lane of lanes) this.drawName(context, lane);
    context.beginPath();
    context.rect(this.gutter, top, this.width, height);
    context.save();
    context.clip();
    context.fillStyle = themeColour("line");
    for (const tick of this.ticks().times)
      context.fillRect(Math.floor(this.xOf(tick)), top, 1, height);
    this.drawTracks(context, lanes, top, top + height);
    this.drawSelection(context, top, height);
    this.drawArrows(context);
    this.drawChosenEvent(context, top, height);
    context.restore();
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Lane} lane
   */
  drawName(context, lane) {
    const isChosen = lane === this.chosenLane;
    const middle = lane.top + (LANE_GAP + RUN_HEIGHT) / 2 + 1;
    if (isChosen || lane.column === "cpu") {
      context.fillStyle = themeColour(isChosen ? "chosen" : "panel");
      context.fillRect(0, lane.top, this.gutter + this.width, lane.height);
    }
    context.fillStyle = themeColour("line");
    context.fillRect(0, lane.top + lane.height - 1, this.gutter + this.width, 1);
    context.fillStyle = themeColour(isChosen ? "accent" : "text");
    if (lane.depths)
      context.fillText(lane.height > lane.depths * CALL_HEIGHT + RUN_HEIGHT ? "▾" : "▸", 4, middle);
    context.fillText(fittingName(context, lane.name, this.gutter - 20), 16, middle);
  }

  /**
   * @param {SpanKind} kind
   * @returns {(row: number) => number}
   */
  colouring(kind) {
    const colours =
      SPAN_COLOURS[document.documentElement.dataset.theme === "dark" ? "dark" : "light"];
    const { runs, calls } = this.trace;
    const plain = packedColour(kind === "losses" ? "lost" : "slower");
    const { ranks } = this.lanes;
    if (kind === "runs") return (row) => colours[ranks[runs.task[row]] % colours.length];
    return kind === "calls" ? (row) => colours[calls.name[row] % colours.length] : () => plain;
  }

  /**
   * @param {Lane} lane
   * @param {SpanKind} kind
   * @param {number} row
   */
  labelOf(lane, kind, row) {
    const { runs, calls, losses, texts } = this.trace;
    if (kind === "calls") return texts[calls.name[row]];
    if (kind === "losses") return texts[losses.reason[row]] || lossText(losses.count[row]);
    if (kind === "wakeups") return "";
    return lane.column === "cpu"
      ? this.trace.taskName(runs.task[row], runs.name[row])
      : `CPU ${runs.cpu[row]}`;
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Lane[]} lanes
   * @param {number} top
   * @param {number} bottom
   */
  drawTracks(context, lanes, top, bottom) {
    const bands = lanes
      .flatMap((lane) =>
        this.lanes.bandsOf(lane).map((band) => ({ ...band, lane, top: lane.top + band.top })),
      )
      .filter((band) => band.top < bottom && band.top + band.height > top);
    if (!lanes.length) return;
    const scale = { begin: this.time.begin, end: this.time.end, width: this.width };
    const image = new ImageData(this.width, bands.length + lanes.length);
    const pixels = (/** @type {number} */ y) =>
      image.data.subarray(4 * y * this.width, 4 * (y + 1) * this.width);
    /** @type {{text: string, x: number, y: number, width: number}[]} */
    const labels = [];
    bands.forEach(({ lane, kind, track, top, height }, y) =>
      track.paint(pixels(y), scale, this.colouring(kind), (row, x, width) => {
        if (width >= NARROWEST_LABEL + 10)
          labels.push({ text: this.labelOf(lane, kind, row), x, y: top + height / 2 + 1, width });
      }),
    );
    lanes.forEach((lane, i) =>
      this.lanes.marksOf(lane).paint(pixels(bands.length + i), scale, packedColour("quiet")),
    );
    const marks = lanes.map(({ top }) => ({
      kind: "",
      top: top + LANE_GAP / 2 + RUN_HEIGHT + 1,
      height: MARK_HEIGHT - 2,
    }));
    this.stretchRows(context, image, [...bands, ...marks]);
    context.fillStyle = themeColour("text");
    for (const { text, x, y, width } of labels)
      if (text) context.fillText(fittingName(context, text, width - 6), this.gutter + x + 3, y);
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {ImageData} image
   * @param {{kind: string, top: number, height: number}[]} places one for each row
   */
  stretchRows(context, image, places) {
    const { rows, width, gutter } = this;
    if (rows.width < width) rows.width = width;
    if (rows.height < image.height) rows.height = image.height;
    rows.getContext("2d")?.putImageData(image, 0, 0);
    context.imageSmoothingEnabled = false;
    places.forEach(({ kind, top, height }, y) => {
      const stretch = (/** @type {number} */ from, /** @type {number} */ down) =>
        context.drawImage(rows, 0, y, width, 1, gutter, from, width, down);
      if (kind !== "losses") return stretch(top, height);
      // A gap: only its rims are solid.
      stretch(top, 2);
      stretch(top + height - 2, 2);
      context.globalAlpha = 0.18;
      stretch(top, height);
      context.globalAlpha = 1;
    });
  }

  wakeupsInView() {
    const { begin, end } = this.trace.wakeups;
    const rows = [];
    const past = firstAtLeast(begin, this.time.end);
    for (let row = firstAtLeast(this.reached, this.time.begin); row < past; row++)
      if (end[row] >= this.time.begin && rows.push(row) > MOST_ARROWS) return [];
    return rows;
  }

  /** @param {CanvasRenderingContext2D} context */
  drawArrows(context) {
    context.strokeStyle = context.fillStyle = themeColour("quiet");
    for (const row of this.wakeupsInView()) this.drawWakeup(context, row);
    context.strokeStyle = context.fillStyle = themeColour("accent");
    context.lineWidth = 2;
    if (this.pointedWakeup >= 0) this.drawWakeup(context, this.pointedWakeup);
  }

  /**
   * From the waker to where the task got its CPU: among the CPUs, and among the tasks.
   * @param {CanvasRenderingContext2D} context
   * @param {number} row
   */
  drawWakeup(context, row) {
    const { begin, end, cpu, task, waker, wakerCpu } = this.trace.wakeups;
    const { cpus, tasks } = this.lanes;
    const pairs = [
      [cpus[wakerCpu[row]], cpus[cpu[row]]],
      [tasks[waker[row]], tasks[task[row]]],
    ];
    const middle = (/** @type {Lane} */ lane) => lane.top + (LANE_GAP + RUN_HEIGHT) / 2;
    for (const [from, to] of pairs)
      if (from !== to && from.height && to.height)
        drawArrow(context, this.xOf(begin[row]), middle(from), this.xOf(end[row]), middle(to));
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {number} top
   * @param {number} height
   */
  drawSelection(context, top, height) {
    if (!this.selection) return;
    const [from, to] = this.selection.map((time) =>
      Math.max(this.gutter - 1, Math.min(Math.round(this.xOf(time)), this.gutter + this.width + 1)),
    );
    context.fillStyle = themeColour("accent");
    for (const x of [from, to]) if (x >= this.gutter) context.fillRect(x, top, 1, height);
    context.globalAlpha = 0.12;
    context.fillRect(from, top, to - from, height);
    context.globalAlpha = 1;
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {number} top
   * @param {number} height
   */
  drawChosenEvent(context, top, height) {
    if (this.chosenEvent < 0) return;
    const { time, cpu, task } = this.trace.events;
    const x = Math.min(Math.floor(this.xOf(time[this.chosenEvent])), this.gutter + this.width - 1);
    if (!this.time.holds(time[this.chosenEvent])) return;
    context.fillStyle = themeColour("text");
    context.fillRect(x, top, 1, height);
    for (const lane of [
      this.lanes.cpus[cpu[this.chosenEvent]],
      this.lanes.tasks[task[this.chosenEvent]],
    ])
      if (lane.height) context.fillRect(x - 3, lane.top + RUN_HEIGHT + 1, 7, 7);
  }

  /** Round times on the trace's clock, far enough apart for their labels. */
  ticks() {
    const least = Math.max(1, this.time.length * Math.min(140 / this.width, 0.35));
    const power = Math.floor(Math.log10(least));
    const step = ([1, 2, 5].find((factor) => factor * 10 ** power >= least) ?? 10) * 10 ** power;
    const phase = Number(this.trace.start % BigInt(Math.round(step)));
    const times = [];
    for (
      let n = Math.ceil((this.time.begin + phase) / step);
      n * step - phase <= this.time.end;
      n++
    )
      times.push(n * step - phase);
    return { times, decimals: Math.max(0, 9 - Math.floor(Math.log10(step))) };
  }

  /** @param {CanvasRenderingContext2D} context */
  drawRuler(context) {
    const { times, decimals } = this.ticks();
    this.drawSelection(context, 0, RULER_HEIGHT);
    context.fillStyle = themeColour("quiet");
    context.fillText(
      `${this.trace.lengthText(Math.round(this.time.length))} in view`,
      16,
      12,
      this.gutter - 20,
    );
    for (const time of times) {
      const [x, text] = [Math.floor(this.xOf(time)), this.trace.timeText(time, decimals)];
      context.fillRect(x, RULER_HEIGHT - 14, 1, 14);
      if (x + 4 + context.measureText(text).width < this.gutter + this.width)
        context.fillText(text, x + 4, 12);
    }
  }

  /**
   * How many events each moment of the whole trace has.
   * @param {CanvasRenderingContext2D} context
   * @param {EventTrack} events
   */
  drawOverview(context, events) {
    const counts = new Float64Array(this.width);
    events.count(
      { begin: this.trace.begin, end: this.trace.end, width: this.width },
      (x, count) => (counts[x] += count),
    );
    const most = counts.reduce((a, b) => Math.max(a, b));
    context.fillStyle = themeColour("quiet");
    context.fillText("Whole trace", 16, OVERVIEW_HEIGHT / 2);
    context.fillStyle = themeColour("bars");
    counts.forEach((count, x) => {
      const height = count && Math.ceil((count / most) * (OVERVIEW_HEIGHT - 4));
      if (height) context.fillRect(this.gutter + x, OVERVIEW_HEIGHT - 1 - height, 1, height);
    });
  }

  /** @param {HTMLElement} box is put over the overview's part that is in view */
  placeWindow(box) {
    const scale = this.width / (this.trace.end - this.trace.begin);
    box.style.transform = `translateX(${Math.round(this.gutter + (this.time.begin - this.trace.begin) * scale)}px)`;
    box.style.width = `${Math.round(this.time.length * scale)}px`;
  }
}

/** @param {number} count 0 if the kernel did not say */
function lossText(count) {
  return `${count ? formatPlural(count, "event") : "events"} lost`;
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {number} x0
 * @param {number} y0
 * @param {number} x1
 * @param {number} y1
 */
function drawArrow(context, x0, y0, x1, y1) {
  const angle = Math.atan2(y1 - y0, x1 - x0);
  context.beginPath();
  context.moveTo(x0, y0);
  context.lineTo(x1, y1);
  context.stroke();
  context.beginPath();
  context.moveTo(x1, y1);
  for (const turn of [-0.45, 0.45])
    context.lineTo(x1 - 8 * Math.cos(angle + turn), y1 - 8 * Math.sin(angle + turn));
  context.fill();
}
