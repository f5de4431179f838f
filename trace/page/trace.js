// A trace's events, tasks and spans of time, as write_html.c packed them.
"use strict";

/**
 * In order of begin. Times count from the trace's start.
 * @template {string} Detail
 * @typedef {Record<"begin" | "end" | "cpu" | "task" | Detail, Float64Array>} Spans
 */

/**
 * @typedef {object} TraceTables
 * @property {Record<"name" | "clock" | "start", string[]> &
 *   Record<"inNanoseconds" | "cpus" | "begin" | "end", Float64Array>} about
 * @property {Record<"time" | "cpu" | "task" | "type", Float64Array>} events
 * @property {{system: string[], name: string[], fields: Float64Array}} types
 * @property {{name: string[]}} fields of one type after another
 * @property {{value: Float64Array}} cells of one event after another
 * @property {{text: string[]}} texts
 * @property {Record<"tid" | "idleCpu" | "comm", Float64Array>} tasks
 * @property {Spans<"name" | "state" | "cut">} runs
 * @property {Spans<"waker" | "wakerCpu">} wakeups
 * @property {Spans<"name" | "depth" | "cut">} calls
 * @property {Spans<"count" | "reason">} losses
 */

/**
 * Turn steps and lengths into times, in place.
 * @template {Spans<never>} Table
 * @param {Table} spans
 */
function placeSpans(spans) {
  const { begin, end } = spans;
  for (let row = 0, time = 0; row < begin.length; row++)
    end[row] += begin[row] = time += begin[row];
  return spans;
}

/**
 * The first position from which on `values` are at least `limit`. The nearer
 * that is to `from`, the quicker.
 * @param {Float64Array | Uint32Array} values rising
 * @param {number} limit
 */
function firstAtLeast(values, limit, from = 0) {
  let [low, high] = [from, from];
  for (let step = 1; high < values.length && values[high] < limit; step *= 2) {
    low = high + 1;
    high += step;
  }
  for (high = Math.min(high, values.length); low < high;) {
    const middle = (low + high) >>> 1;
    if (values[middle] < limit) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** @param {number} count */
function allRows(count) {
  const rows = new Uint32Array(count);
  for (let row = 0; row < count; row++) rows[row] = row;
  return rows;
}

/**
 * Sort rows by a small number, and keep their order otherwise.
 * @param {Float64Array} keys by row
 * @param {number} count above every key
 * @returns {(key: number) => Uint32Array}
 */
function groupRows(keys, count, rows = allRows(keys.length)) {
  const starts = new Uint32Array(count + 2);
  const sorted = new Uint32Array(rows.length);
  for (let i = 0; i < rows.length; i++) starts[keys[rows[i]] + 2]++;
  for (let key = 2; key < starts.length; key++) starts[key] += starts[key - 1];
  for (let i = 0; i < rows.length; i++) sorted[starts[keys[rows[i]] + 1]++] = rows[i];
  return (key) => sorted.subarray(starts[key], starts[key + 1]);
}

class Trace {
  /** @param {TraceTables} tables */
  constructor(tables) {
    const { about, events, types } = tables;
    this.name = about.name[0];
    this.clock = about.clock[0];
    this.start = BigInt(about.start[0]);
    this.inNanoseconds = !!about.inNanoseconds[0];
    this.cpuCount = about.cpus[0];
    this.begin = about.begin[0];
    this.end = Math.max(about.end[0], this.begin + 1);
    this.events = events;
    this.types = types;
    this.cells = tables.cells.value;
    this.texts = tables.texts.text;
    this.tasks = tables.tasks;
    this.taskCount = tables.tasks.tid.length;
    this.runs = placeSpans(tables.runs);
    this.wakeups = placeSpans(tables.wakeups);
    this.calls = placeSpans(tables.calls);
    this.losses = placeSpans(tables.losses);
    let field = 0;
    this.fieldNames = Array.from(types.fields, (n) =>
      tables.fields.name.slice(field, (field += n)),
    );
    this.firstCell = new Uint32Array(events.time.length);
    this.placeEvents();
  }

  placeEvents() {
    const { time, type } = this.events;
    for (let row = 0, now = 0, cell = 0; row < time.length; row++) {
      time[row] = now += time[row] & 1 ? -(time[row] + 1) / 2 : time[row] / 2;
      this.firstCell[row] = cell;
      cell += this.types.fields[type[row]];
    }
  }

  /**
   * As in the text report. An idle task has its CPU for a number.
   * @param {number} task
   */
  taskName(task, comm = this.tasks.comm[task]) {
    const { tid, idleCpu } = this.tasks;
    return tid[task] ? `${this.texts[comm] || "<...>"}-${tid[task]}` : `<idle>/${idleCpu[task]}`;
  }

  /** @param {number} cell */
  cellText(cell) {
    return cell & 1 ? this.texts[(cell - 1) / 2] : String(cell / 2);
  }

  /** @param {number} row */
  fieldsText(row) {
    return this.fieldNames[this.events.type[row]]
      .map((name, i) => `${name}=${this.cellText(this.cells[this.firstCell[row] + i])}`)
      .join(" ");
  }

  /**
   * On the trace's clock, which may be past what a number holds exactly.
   * @param {number} time
   */
  timeText(time, decimals = 9) {
    const digits = String(this.start + BigInt(Math.round(time)));
    if (!this.inNanoseconds) return digits;
    const padded = digits.padStart(10, "0");
    return padded.slice(0, -9) + (decimals ? `.${padded.slice(-9).slice(0, decimals)}` : "");
  }

  /** @param {number} length */
  lengthText(length) {
    return this.inNanoseconds ? formatDuration(length) : formatPlural(length, "tick");
  }
}
