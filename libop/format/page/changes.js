// How costs changed, by function and by call path, and which changes are noise.
"use strict";

/**
 * As struct op_change. Function 0 is the whole.
 * @typedef {Record<"old" | "new" | "low" | "high" | "verdict", Float64Array>} Changes
 * @typedef {StackTables & {
 *   self: Changes & {fn: Float64Array}, total: Changes & {fn: Float64Array},
 *   costs: Record<"advance" | "old" | "new" | "variance", Float64Array>,
 *   trials: {name: string[], side: Float64Array, samples: Float64Array},
 *   about: {event: string[]} &
 *     Record<"isTime" | "perSecond" | "hasStacks" | "inverted", Float64Array>,
 *   notes: {text: string[]}}} ComparisonTables
 */

/** By enum op_verdict, the sign of the change. */
const VERDICT_SIGNS = [0, 1, -1];
/** Standard deviations by which a path must bear out its function's verdict. */
const CONFIRMING = 2;
/** Chance takes fewer than one path in a million this far. */
const CONVINCING = 5;

/**
 * @param {Float64Array} values
 * @param {ArrayLike<number>} places of each
 * @param {number} count
 */
function scattered(values, places, count) {
  const spread = new Float64Array(count);
  values.forEach((value, i) => (spread[places[i]] = value));
  return spread;
}

class Comparison {
  /**
   * @param {ComparisonTables} tables
   * @param {Stacks} stacks
   */
  constructor({ self, total, costs, trials }, stacks) {
    let node = 0;
    const nodes = costs.advance.map((advance) => (node += advance));
    const measure = (/** @type {Float64Array} */ values) =>
      stacks.measure(scattered(values, nodes, stacks.count));
    this.stacks = stacks;
    this.isOnePair = trials.name.length === 2;
    this.old = measure(costs.old);
    this.new = measure(costs.new);
    this.mean = measure(costs.old.map((old, i) => (old + costs.new[i]) / 2));
    this.variance = measure(costs.variance);
    this.self = this.byFunction(self);
    this.total = this.byFunction(total);
    this.largest = this.old.total.reduce(
      (most, old, node) => Math.max(most, Math.abs(this.new.total[node] - old)), 0);
  }

  /**
   * @param {ComparisonTables["self"]} table
   * @returns {Changes}
   */
  byFunction(table) {
    const spread = (/** @type {keyof Changes} */ column) =>
      scattered(table[column], table.fn, this.stacks.names.length);
    return {
      old: spread("old"), new: spread("new"), low: spread("low"), high: spread("high"),
      verdict: spread("verdict"),
    };
  }

  /**
   * The verdicts that speak for a box. In an inverted graph, all of a tower is
   * the own cost of the function at its top.
   * @param {Box} box
   */
  verdictsOf(box) {
    if (box instanceof CalleeBox) return [this.self.verdict[box.path()[0]]];
    const fn = this.stacks.kinds[box.fn] ? box.fn : 0;
    return [this.self.verdict[fn], this.total.verdict[fn]];
  }

  /**
   * The sign of a path's change, or 0 within noise. Only functions are judged
   * against the spread of repeated runs, so a path needs its function's verdict,
   * unless sampling is all the noise there is or the path has come or gone.
   * @param {Box} box
   */
  signOf(box) {
    if (!box.parent) return VERDICT_SIGNS[this.total.verdict[0]];
    const [old, now] = [box.total(this.old), box.total(this.new)];
    const sign = Math.sign(now - old);
    const deviations = Math.abs(now - old) / Math.sqrt(box.total(this.variance));
    if (deviations > CONVINCING && (this.isOnePair || !old || !now)) return sign;
    const isBacked = this.verdictsOf(box).some((verdict) => VERDICT_SIGNS[verdict] === sign);
    return deviations > CONFIRMING && isBacked ? sign : 0;
  }
}
