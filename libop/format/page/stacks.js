// The tree of all stacks, sums over it, and its boxes as seen from either end.
"use strict";

/** As enum op_html_kind. Each is also a colour in style.css. */
const KINDS = ["thread", "user", "kernel", "jit", "unnamed", "marker"];

/**
 * @typedef {object} StackTables
 * @property {{name: string[], image: string[], kind: Float64Array}} functions
 * @property {{up: Float64Array, fn: Float64Array}} nodes
 */

/**
 * Something that samples add up to. For each node: that of the stacks which end
 * there, and with all below it.
 * @typedef {{own: Float64Array, total: Float64Array}} Measure
 */

/** Node 0 is the root. The nodes below n are those from n + 1 up to end[n]. */
class Stacks {
  /** @param {StackTables} tables */
  constructor({ functions, nodes }) {
    this.names = functions.name;
    this.images = functions.image;
    this.kinds = functions.kind;
    this.count = nodes.fn.length;
    this.fn = Int32Array.from(nodes.fn);
    this.parent = new Int32Array(this.count);
    this.end = new Int32Array(this.count).fill(this.count);
    for (let node = 1; node < this.count; node++) {
      let above = node - 1;
      for (let up = nodes.up[node]; up > 0; up--, above = this.parent[above])
        this.end[above] = node;
      this.parent[node] = above;
    }
  }

  /** @param {number} fn */
  kindOf(fn) {
    return KINDS[this.kinds[fn]];
  }

  /**
   * @param {Float64Array} own
   * @returns {Measure}
   */
  measure(own) {
    const total = own.slice();
    for (let node = this.count - 1; node > 0; node--) total[this.parent[node]] += total[node];
    return { own, total };
  }

  /**
   * The same by function. A stack counts once, however often it recurses.
   * @param {Measure} measure
   * @returns {Measure}
   */
  byFunction(measure) {
    const own = new Float64Array(this.names.length);
    const total = new Float64Array(this.names.length);
    const countedUpTo = new Int32Array(this.names.length);
    for (let node = 0; node < this.count; node++) {
      const fn = this.fn[node];
      own[fn] += measure.own[node];
      if (node < countedUpTo[fn]) continue;
      total[fn] += measure.total[node];
      countedUpTo[fn] = this.end[node];
    }
    return { own, total };
  }

  /**
   * For each caller or callee of fn, the sum of the stacks that hold that call.
   * @param {number} fn
   * @param {"callers" | "callees"} side
   * @param {Measure} measure
   */
  neighbours(fn, side, measure) {
    /** @type {Map<number, number>} */
    const sums = new Map();
    const countedUpTo = new Int32Array(this.names.length);
    const wantsCallers = side === "callers";
    for (let node = 1; node < this.count; node++) {
      const callee = this.fn[node];
      const caller = this.fn[this.parent[node]];
      if ((wantsCallers ? callee : caller) !== fn || !measure.total[node]) continue;
      const other = wantsCallers ? caller : callee;
      if (!this.kinds[other] || node < countedUpTo[other]) continue;
      sums.set(other, (sums.get(other) ?? 0) + measure.total[node]);
      countedUpTo[other] = this.end[node];
    }
    return sums;
  }

  /**
   * Which functions have the query in their names, in any case; /.../ is a
   * regular expression. Null if there is no query.
   * @param {string} query
   */
  matching(query) {
    if (!query) return null;
    const lower = query.toLowerCase();
    let fits = (/** @type {string} */ name) => name.toLowerCase().includes(lower);
    try {
      const pattern = /^\/.+\/$/.test(query) && new RegExp(query.slice(1, -1));
      if (pattern) fits = (name) => pattern.test(name);
    } catch {
      // It is plain text after all, such as a path with a bracket.
    }
    return Uint8Array.from(this.names, (name, fn) => (fn && fits(name) ? 1 : 0));
  }

  /**
   * Which nodes have one of the functions on their stacks.
   * @param {Uint8Array} functions
   */
  nodesUnder(functions) {
    const under = new Uint8Array(this.count);
    for (let node = 1; node < this.count; node++)
      under[node] = functions[this.fn[node]] | under[this.parent[node]];
    return under;
  }
}

/** A call path that has some width. Children are made when first asked for. */
class Box {
  /**
   * @param {Stacks} stacks
   * @param {Measure} widths
   * @param {Box | null} parent
   * @param {number} fn
   */
  constructor(stacks, widths, parent, fn) {
    this.stacks = stacks;
    this.widths = widths;
    this.parent = parent;
    this.fn = fn;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    this.width = 0;
    /** @type {Box[] | null} */
    this.made = null;
  }

  children() {
    return (this.made ??= this.makeChildren());
  }

  /** @returns {Box[]} */
  makeChildren() {
    return [];
  }

  /** @type {(measure: Measure) => number} */
  total(_measure) {
    return 0;
  }

  /** @type {(measure: Measure) => number} */
  self(_measure) {
    return 0;
  }

  /** The functions from below the root down to this box. */
  path() {
    const path = [];
    for (let box = /** @type {Box} */ (this); box.parent; box = box.parent) path.push(box.fn);
    return path.reverse();
  }

  /**
   * The box at the end of a path, or as far along it as there are samples.
   * @param {number[]} path
   */
  follow(path) {
    let box = /** @type {Box} */ (this);
    for (const fn of path) {
      const child = box.children().find((child) => child.fn === fn);
      if (!child) break;
      box = child;
    }
    return box;
  }
}

/** Its children are its callees, in order of name. */
class CallerBox extends Box {
  /**
   * @param {Stacks} stacks
   * @param {Measure} widths
   * @param {Box | null} parent
   * @param {number} node
   */
  constructor(stacks, widths, parent = null, node = 0) {
    super(stacks, widths, parent, stacks.fn[node]);
    this.node = node;
    this.width = widths.total[node];
  }

  /** @returns {Box[]} */
  makeChildren() {
    const { stacks, widths } = this;
    const children = [];
    for (let node = this.node + 1; node < stacks.end[this.node]; node = stacks.end[node])
      if (widths.total[node]) children.push(new CallerBox(stacks, widths, this, node));
    return children;
  }

  /** @param {Measure} measure */
  total(measure) {
    return measure.total[this.node];
  }

  /** @param {Measure} measure */
  self(measure) {
    return measure.own[this.node];
  }
}

/**
 * What the boxes of an inverted graph share. Each has a range of the sampled
 * nodes, which it sorts in place into its children's ranges; so only the visible
 * part of the inverted tree is ever built.
 * @typedef {object} Climb
 * @property {Int32Array} sampled
 * @property {Int32Array} next by sampled node, the frame that its climb is at
 * @property {Int32Array} spare as long as sampled
 * @property {Int32Array} places by function; zero between uses
 */

/** Its children are its callers, widest first. */
class CalleeBox extends Box {
  /**
   * @param {Stacks} stacks
   * @param {Measure} widths
   * @param {Box | null} parent
   * @param {number} fn
   * @param {Climb} climb
   * @param {number} from
   * @param {number} to
   */
  constructor(stacks, widths, parent, fn, climb, from, to) {
    super(stacks, widths, parent, fn);
    this.climb = climb;
    this.from = from;
    this.to = to;
    this.width = this.total(widths);
  }

  /**
   * @param {Stacks} stacks
   * @param {Measure} widths
   * @param {Measure} present nodes without width count too, if they have this
   */
  static root(stacks, widths, present) {
    const next = new Int32Array(stacks.count);
    const sampled = new Int32Array(stacks.count);
    let count = 0;
    for (let node = 1; node < stacks.count; node++)
      if (present.own[node]) sampled[count++] = next[node] = node;
    const places = new Int32Array(stacks.names.length);
    const climb = { sampled, next, spare: new Int32Array(count), places };
    return new CalleeBox(stacks, widths, null, 0, climb, 0, count);
  }

  /** The functions that come next, in order, with places set to their counts. */
  countCallers() {
    const { sampled, next, places } = this.climb;
    const found = [];
    for (let i = this.from; i < this.to; i++) {
      const fn = this.stacks.fn[next[sampled[i]]];
      if (!places[fn]++) found.push(fn);
    }
    return found.sort((a, b) => a - b);
  }

  /** @returns {Box[]} */
  makeChildren() {
    const { stacks, widths, climb, from, to } = this;
    const { sampled, next, spare, places } = climb;
    const callers = this.countCallers();
    let start = from;
    for (const fn of callers) [places[fn], start] = [start, start + places[fn]];
    for (let i = from; i < to; i++) {
      const node = sampled[i];
      spare[places[stacks.fn[next[node]]]++] = node;
      next[node] = stacks.parent[next[node]];
    }
    for (let i = from; i < to; i++) sampled[i] = spare[i];
    start = from;
    const children = [];
    for (const fn of callers) {
      const child = new CalleeBox(stacks, widths, this, fn, climb, start, places[fn]);
      if (fn && child.width) children.push(child);
      start = places[fn];
      places[fn] = 0;
    }
    return children.sort((a, b) => b.width - a.width);
  }

  /** @param {Measure} measure */
  total(measure) {
    let sum = 0;
    for (let i = this.from; i < this.to; i++) sum += measure.own[this.climb.sampled[i]];
    return sum;
  }

  /** @param {Measure} measure */
  self(measure) {
    return this.depth === 1 ? this.total(measure) : 0;
  }
}
