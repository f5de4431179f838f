// The flame graph of the samples in the selected stretch and the chosen lane.
"use strict";

/**
 * @typedef {StackTables & {
 *   profile: {event: string[], isClock: Float64Array, resolution: Float64Array},
 *   samples: Record<"time" | "cpu" | "tid" | "node" | "count" | "weight", Float64Array>}} SampledTables
 */

class TraceFlames {
  /**
   * @param {Trace} trace
   * @param {SampledTables} tables
   */
  constructor(trace, tables) {
    this.trace = trace;
    this.samples = tables.samples;
    this.profile = tables.profile;
    this.stacks = new Stacks(tables);
    this.unit = tables.profile.isClock[0] ? formatDuration : formatEvents;
    this.weight = this.count = this.stacks.measure(new Float64Array(this.stacks.count));
    byId("profile").hidden = false;
    this.panel = new FlamePanel(byId("flame"), this.stacks, {
      colourOf: colourByKind,
      describe: (box) => this.describe(box),
      legend: legendOfKinds(this.stacks),
    });
  }

  /** @param {Box} box */
  describe(box) {
    const whole = this.weight.total[0];
    if (!whole) return "no samples in this selection";
    return [
      formatShare(box.width, whole),
      this.unit(box.width),
      formatPlural(box.total(this.count), "sample"),
    ].join(" · ");
  }

  /**
   * @param {[number, number] | null} range
   * @param {Lane | null} lane
   */
  show(range, lane) {
    const { samples, stacks } = this;
    const [begin, end] = range ?? [-Infinity, Infinity];
    const keys = lane?.column === "cpu" ? samples.cpu : samples.tid;
    const key = lane?.column === "task" ? this.trace.tasks.tid[lane.key] : lane?.key;
    const [weight, count] = [new Float64Array(stacks.count), new Float64Array(stacks.count)];
    for (let row = 0; row < keys.length; row++) {
      if (samples.time[row] < begin || samples.time[row] >= end || (lane && keys[row] !== key))
        continue;
      weight[samples.node[row]] += samples.weight[row];
      count[samples.node[row]] += samples.count[row];
    }
    this.weight = stacks.measure(weight);
    this.count = stacks.measure(count);
    byId("sampled").textContent = [
      `${formatPlural(this.count.total[0], "sample")} of ${this.profile.event[0]}`,
      range
        ? `each timed to ${formatDuration(this.profile.resolution[0])}`
        : "drag on the ruler to select a stretch",
    ].join(" · ");
    this.panel.show(this.weight);
  }
}
