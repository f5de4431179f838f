// A profile's samples, and those of them that the URL chooses.
"use strict";

/**
 * @typedef {Record<"advance" | "task" | "slice" | "event" | "line" | "count" | "weight",
 *   Float64Array>} SampleTable
 * @typedef {{tgid: Float64Array, tid: Float64Array, comm: string[], program: string[]}} TaskTable
 */

/** The keys of the URL that choose samples. */
const FILTER_KEYS = ["event", "process", "thread", "time"];
const NO_ID = 0xffffffff; // of a thread or process that was rolled up

class Samples {
  /** @param {ProfileTables} tables */
  constructor({ samples, tasks, events, time, lines }) {
    this.rows = samples;
    this.tasks = tasks;
    this.eventCount = events.name.length;
    this.sliceCount = time.slices[0];
    this.lineCount = lines.fn.length;
    this.node = new Int32Array(samples.advance.length);
    for (let row = 0, node = 0; row < this.node.length; row++)
      this.node[row] = node += samples.advance[row];
    /** By event; one without weights goes by its samples. */
    this.hasWeights = new Uint8Array(this.eventCount);
    for (let row = 0; row < this.node.length; row++)
      if (samples.weight[row]) this.hasWeights[samples.event[row]] = 1;
  }

  event() {
    return view.numbers("event").find((event) => event < this.eventCount) ?? 0;
  }

  weights() {
    return this.hasWeights[this.event()] ? this.rows.weight : this.rows.count;
  }

  /**
   * By task, whether it has the id that a key of the URL asks for.
   * @param {string} key
   * @param {Float64Array} ids
   */
  tasksWith(key, ids) {
    const wanted = view.numbers(key).find((id) => ids.includes(id));
    return Uint8Array.from(ids, (id) => +(wanted === undefined || id === wanted));
  }

  chosenTasks() {
    const threads = this.tasksWith("thread", this.tasks.tid);
    return this.tasksWith("process", this.tasks.tgid).map((is, task) => is & threads[task]);
  }

  /**
   * The weight in each slice of time, whichever are selected.
   * @param {Uint8Array | null} nodes only of these
   */
  bySlice(nodes) {
    const { rows } = this;
    const [event, tasks, weights] = [this.event(), this.chosenTasks(), this.weights()];
    const sums = new Float64Array(this.sliceCount);
    for (let row = 0; row < weights.length; row++)
      if (rows.event[row] === event && tasks[rows.task[row]] && (!nodes || nodes[this.node[row]]))
        sums[rows.slice[row]] += weights[row];
    return sums;
  }

  /** The weight of each task, whichever are chosen. */
  byTask() {
    const [event, weights] = [this.event(), this.weights()];
    const sums = new Float64Array(this.tasks.tid.length);
    for (let row = 0; row < weights.length; row++)
      if (this.rows.event[row] === event) sums[this.rows.task[row]] += weights[row];
    return sums;
  }

  /** @param {Stacks} stacks */
  chosen(stacks) {
    const { rows } = this;
    const [event, tasks, weights] = [this.event(), this.chosenTasks(), this.weights()];
    const [from, to] = selectedSlices(this.sliceCount) ?? [0, this.sliceCount];
    const weight = new Float64Array(stacks.count);
    const count = new Float64Array(stacks.count);
    const lines = new Float64Array(this.lineCount + 1);
    for (let row = 0; row < weights.length; row++) {
      if (rows.event[row] !== event || !tasks[rows.task[row]]) continue;
      if (rows.slice[row] < from || rows.slice[row] >= to) continue;
      weight[this.node[row]] += weights[row];
      count[this.node[row]] += rows.count[row];
      lines[rows.line[row]] += weights[row];
    }
    const weightByNode = stacks.measure(weight);
    return {
      weight: weightByNode,
      count: stacks.measure(count),
      functions: stacks.byFunction(weightByNode),
      lines: lines.subarray(1),
      whole: weightByNode.total[0],
    };
  }

  /**
   * The choices for a menu of processes or threads, busiest first.
   * @param {"process" | "thread"} key
   * @returns {[string, string][]}
   */
  choices(key) {
    const { tgid, tid, comm, program } = this.tasks;
    const within = key === "thread" ? this.tasksWith("process", tgid) : null;
    const weights = this.byTask();
    const whole = weights.reduce((sum, weight) => sum + weight, 0);
    /** @type {Map<number, {name: string, weight: number}>} */
    const found = new Map();
    for (const task of [...weights.keys()].sort((a, b) => weights[b] - weights[a])) {
      if (within && !within[task]) continue;
      const id = (within ? tid : tgid)[task];
      const entry = found.get(id) ?? { name: (!within && program[task]) || comm[task], weight: 0 };
      entry.weight += weights[task];
      found.set(id, entry);
    }
    /** @type {[string, string][]} */
    const choices = [...found]
      .sort((a, b) => b[1].weight - a[1].weight)
      .map(([id, { name, weight }]) => [
        String(id),
        `${id === NO_ID ? "rolled up" : `${name} (${id})`} · ${formatShare(weight, whole)}`,
      ]);
    const all = key === "thread" ? "All threads" : "All processes";
    return [["", all], ...(choices.length > 1 ? choices : [])];
  }
}
