// The lanes of CPUs and tasks, each a stack of bands. Its keys in the URL are
// find for those to show, lane for the chosen one, and folded.
"use strict";

const RUN_HEIGHT = 18;
const MARK_HEIGHT = 6;
const CALL_HEIGHT = 16;
const LANE_GAP = 4;

/**
 * @typedef {"runs" | "wakeups" | "calls" | "losses"} SpanKind
 * @typedef {{kind: SpanKind, track: SpanTrack, top: number, height: number}} Band
 * @typedef {object} Lane
 * @property {string} id as in the URL: "cpu3", or a task's tid, or "idle3"
 * @property {string} name
 * @property {"cpu" | "task"} column
 * @property {number} key in that column
 * @property {number} depths of its calls
 * @property {number} top
 * @property {number} height 0 while it is not shown
 * @property {Band[]} [bands] made when first drawn, as are marks
 * @property {EventTrack} [marks]
 */

class Lanes {
  /** @param {Trace} trace */
  constructor(trace) {
    const { runs, wakeups, calls, losses, cpuCount, taskCount } = (this.trace = trace);
    this.runsBy = { cpu: groupRows(runs.cpu, cpuCount), task: groupRows(runs.task, taskCount) };
    this.wakeupsOf = groupRows(wakeups.task, taskCount);
    this.callsOf = groupRows(calls.task, taskCount);
    this.lossesOf = groupRows(losses.cpu, cpuCount);
    this.eventsBy = this.groupEvents(allRows(trace.events.time.length));
    this.cpus = Array.from({ length: cpuCount }, (_, cpu) => this.cpuLane(cpu));
    this.tasks = Array.from({ length: taskCount }, (_, task) => this.taskLane(task));
    this.usedCpus = this.cpus.filter(({ key }) =>
      [this.runsBy.cpu, this.eventsBy.cpu, this.lossesOf].some((rows) => rows(key).length),
    );
    this.busiestFirst = this.orderTasks();
    /** By task. Colours go by it, so that those of the busiest differ. */
    this.ranks = new Uint32Array(taskCount);
    this.busiestFirst.forEach(({ key }, rank) => (this.ranks[key] = rank));
    /** @type {Lane[]} from top to bottom */
    this.shown = [];
    this.bottoms = new Float64Array();
  }

  /**
   * @param {number} cpu
   * @returns {Lane}
   */
  cpuLane(cpu) {
    return {
      id: `cpu${cpu}`,
      name: `CPU ${cpu}`,
      column: "cpu",
      key: cpu,
      depths: 0,
      top: 0,
      height: 0,
    };
  }

  /**
   * @param {number} task
   * @returns {Lane}
   */
  taskLane(task) {
    const { tid, idleCpu } = this.trace.tasks;
    const id = tid[task] ? String(tid[task]) : `idle${idleCpu[task]}`;
    const [least, most] = this.depthRange(task);
    const depths = Math.max(0, most - least + 1);
    return {
      id,
      name: this.trace.taskName(task),
      column: "task",
      key: task,
      depths,
      top: 0,
      height: 0,
    };
  }

  /** @param {number} task */
  depthRange(task) {
    const [rows, { depth }] = [this.callsOf(task), this.trace.calls];
    let [least, most] = [Infinity, -1];
    for (let i = 0; i < rows.length; i++) {
      least = Math.min(least, depth[rows[i]]);
      most = Math.max(most, depth[rows[i]]);
    }
    return [least, most];
  }

  /** By time on a CPU, then by events. An idle task's are on its CPU's lane. */
  orderTasks() {
    const { runs, tasks, taskCount } = this.trace;
    const time = new Float64Array(taskCount);
    for (let row = 0; row < runs.task.length; row++)
      time[runs.task[row]] += runs.end[row] - runs.begin[row];
    const events = time.map((_, task) => this.eventsBy.task(task).length);
    return this.tasks
      .filter(({ key, depths }) => depths || (tasks.tid[key] && (time[key] || events[key])))
      .sort((a, b) => time[b.key] - time[a.key] || events[b.key] - events[a.key]);
  }

  /** @param {Uint32Array} rows */
  groupEvents(rows) {
    const { events, cpuCount, taskCount } = this.trace;
    return {
      cpu: groupRows(events.cpu, cpuCount, rows),
      task: groupRows(events.task, taskCount, rows),
    };
  }

  /** @param {Uint32Array} rows the only events to mark from now on */
  mark(rows) {
    this.eventsBy = this.groupEvents(rows);
    for (const lane of [...this.cpus, ...this.tasks]) lane.marks = undefined;
  }

  chosen() {
    const id = view.get("lane");
    return (id && [...this.cpus, ...this.tasks].find((lane) => lane.id === id)) || null;
  }

  folded() {
    return new Set(
      view
        .get("folded")
        .split(".")
        .filter((id) => id),
    );
  }

  /** @param {Lane} lane */
  toggleCalls(lane) {
    const folded = this.folded();
    if (!folded.delete(lane.id) && lane.depths) folded.add(lane.id);
    view.set({ folded: [...folded].join(".") });
  }

  layOut() {
    const words = view
      .get("find")
      .toLowerCase()
      .trim()
      .split(/\s*,\s*/)
      .filter((word) => word);
    const isWanted = (/** @type {Lane} */ { name }) =>
      !words.length || words.some((word) => name.toLowerCase().includes(word));
    const folded = this.folded();
    for (const lane of this.shown) lane.height = 0;
    // Without switches a CPU's lane has only marks, and the calls matter more.
    const tasksLead = this.trace.calls.begin.length && !this.trace.runs.begin.length;
    const groups = [this.usedCpus, this.busiestFirst];
    this.shown = (tasksLead ? groups.reverse() : groups).flat().filter(isWanted);
    let top = 0;
    this.bottoms = Float64Array.from(this.shown, (lane) => {
      const calls = folded.has(lane.id) ? 0 : lane.depths * CALL_HEIGHT;
      lane.top = top;
      lane.height = RUN_HEIGHT + MARK_HEIGHT + calls + LANE_GAP;
      return (top += lane.height);
    });
  }

  get height() {
    return this.bottoms[this.bottoms.length - 1] ?? 0;
  }

  /**
   * @param {number} top
   * @param {number} bottom
   */
  between(top, bottom) {
    return this.shown.slice(
      firstAtLeast(this.bottoms, top + 1),
      firstAtLeast(this.bottoms, bottom + 1) + 1,
    );
  }

  /** @param {Lane} lane */
  marksOf(lane) {
    return (lane.marks ??= new EventTrack(
      this.trace.events.time,
      this.eventsBy[lane.column](lane.key),
    ));
  }

  /**
   * Those that are not folded away; later ones lie over earlier ones.
   * @param {Lane} lane
   */
  bandsOf(lane) {
    return (lane.bands ??= this.makeBands(lane)).filter(
      ({ top, height }) => top + height <= lane.height,
    );
  }

  /** @param {Lane} lane */
  makeBands({ column, key, depths }) {
    /** @type {(kind: SpanKind, rows: Uint32Array, top: number, height: number) => Band} */
    const band = (kind, rows, top, height) => ({
      kind,
      track: new SpanTrack(this.trace[kind], rows),
      top: top + LANE_GAP / 2,
      height,
    });
    const runs = band("runs", this.runsBy[column](key), 0, RUN_HEIGHT);
    if (column === "cpu")
      return [runs, band("losses", this.lossesOf(key), 0, RUN_HEIGHT + MARK_HEIGHT)];
    const bands = [band("wakeups", this.wakeupsOf(key), RUN_HEIGHT / 3, RUN_HEIGHT / 3), runs];
    const [least] = this.depthRange(key);
    const callsAt = depths
      ? groupRows(this.trace.calls.depth, least + depths, this.callsOf(key))
      : null;
    for (let i = 0; callsAt && i < depths; i++)
      bands.push(
        band(
          "calls",
          callsAt(least + i),
          RUN_HEIGHT + MARK_HEIGHT + i * CALL_HEIGHT,
          CALL_HEIGHT - 1,
        ),
      );
    return bands.filter(({ track }) => track.rows.length);
  }
}
