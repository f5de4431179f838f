// The list of events. Only the rows in view exist. event in the URL is the chosen one.
"use strict";

const LIST_ROWS = 12;
const LIST_ROW_HEIGHT = 26;
const TALLEST_SHEET = 4e6; // pixels; browsers refuse some times that

/** @param {Trace} trace */
function chosenEvent(trace) {
  return view.numbers("event").find((row) => row < trace.events.time.length) ?? -1;
}

/**
 * @param {Trace} trace
 * @param {number} row
 */
function eventCells(trace, row) {
  const { time, cpu, task, type } = trace.events;
  return [
    trace.timeText(time[row]),
    String(cpu[row]),
    trace.taskName(task[row]),
    trace.types.name[type[row]],
    trace.fieldsText(row),
  ];
}

/**
 * @param {Trace} trace
 * @param {number} row
 */
function eventText(trace, row) {
  const [time, cpu, task, name, fields] = eventCells(trace, row);
  return `${name} in ${task} on CPU ${cpu} at ${time}: ${fields}`;
}

class EventList {
  /**
   * @param {Trace} trace
   * @param {(row: number) => void} choose
   */
  constructor(trace, choose) {
    this.trace = trace;
    this.choose = choose;
    this.frame = byId("list");
    this.sheet = /** @type {HTMLElement} */ (this.frame.firstElementChild);
    this.body = /** @type {HTMLElement} */ (this.frame.querySelector("tbody"));
    this.rows = new Uint32Array();
    this.times = new Float64Array();
    /** The position among the rows of the one on top. */
    this.first = 0;
    /** Where we last put the scroll bar, whose pixels may each be many rows. */
    this.scrolled = 0;
    this.frame.style.height = `${(LIST_ROWS + 1) * LIST_ROW_HEIGHT}px`;
    this.listen();
  }

  listen() {
    const { frame } = this;
    frame.onscroll = () => {
      if (frame.scrollTop === this.scrolled) return;
      this.scrolled = frame.scrollTop;
      this.first = Math.round((frame.scrollTop / this.travel()) * this.lastFirst());
      this.draw();
    };
    frame.addEventListener(
      "wheel",
      (event) => {
        const before = this.first;
        const rows = Math.ceil(Math.abs(event.deltaY) / (event.deltaMode ? 1 : LIST_ROW_HEIGHT));
        if (!event.ctrlKey) this.scrollTo(this.first + Math.sign(event.deltaY) * rows);
        if (this.first !== before) event.preventDefault();
      },
      { passive: false },
    );
    onKeys(frame, {
      ArrowUp: () => this.step(-1),
      ArrowDown: () => this.step(1),
      PageUp: () => this.step(-LIST_ROWS),
      PageDown: () => this.step(LIST_ROWS),
      Home: () => this.chooseAt(0),
      End: () => this.chooseAt(Infinity),
    });
  }

  lastFirst() {
    return Math.max(0, this.rows.length - LIST_ROWS);
  }

  travel() {
    return Math.max(1, Math.min(this.lastFirst() * LIST_ROW_HEIGHT, TALLEST_SHEET));
  }

  /**
   * @param {Uint32Array} rows
   * @param {Float64Array} times of those
   */
  show(rows, times) {
    this.rows = rows;
    this.times = times;
    this.sheet.style.height = `${this.frame.clientHeight + (this.lastFirst() && this.travel())}px`;
  }

  /** @param {number} first */
  scrollTo(first) {
    this.first = Math.max(0, Math.min(first, this.lastFirst()));
    this.frame.scrollTop = this.first && (this.first / this.lastFirst()) * this.travel();
    this.scrolled = this.frame.scrollTop;
    this.draw();
  }

  /**
   * Show the chosen event if it is in view, or else the first that is.
   * @param {TimeWindow} time
   */
  follow(time) {
    const row = chosenEvent(this.trace);
    if (!time.holds(this.trace.events.time[row]))
      return this.scrollTo(firstAtLeast(this.times, time.begin));
    const at = firstAtLeast(this.rows, row);
    const isNear = at >= this.first - 1 && at <= this.first + LIST_ROWS;
    this.scrollTo(
      isNear ? Math.min(at, Math.max(this.first, at + 1 - LIST_ROWS)) : at - LIST_ROWS / 2,
    );
  }

  /** @param {number} at */
  chooseAt(at) {
    if (this.rows.length) this.choose(this.rows[Math.max(0, Math.min(at, this.rows.length - 1))]);
  }

  /** @param {number} by */
  step(by) {
    const row = chosenEvent(this.trace);
    const at = firstAtLeast(this.rows, row);
    const isShown = this.rows[at] === row && at >= this.first && at < this.first + LIST_ROWS;
    this.chooseAt(isShown ? at + by : this.first);
  }

  draw() {
    const chosen = chosenEvent(this.trace);
    this.body.replaceChildren(
      ...Array.from(this.rows.subarray(this.first, this.first + LIST_ROWS), (row) => {
        const cells = eventCells(this.trace, row).map((text) =>
          element("td", {}, text.slice(0, 1000)),
        );
        const line = element(
          "tr",
          row === chosen ? { class: "selected", "aria-current": "true" } : {},
          ...cells,
        );
        line.onclick = () => this.choose(row);
        return line;
      }),
    );
  }
}
