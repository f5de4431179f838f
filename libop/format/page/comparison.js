// The page of a comparison: a differential flame graph, and a table of changes.
"use strict";

const SHADES_OF_CHANGE = 12;

/** @param {number} ratio of new to old */
function formatRatio(ratio) {
  if (ratio > 1e5) return "+∞";
  const percent = 100 * (ratio - 1);
  return formatSigned(percent, (size) => `${size.toFixed(size < 999.95 ? 1 : 0)}%`);
}

/**
 * @param {number} old
 * @param {number} now
 */
function formatChange(old, now) {
  if (!old || !now) return old ? "gone" : now ? "new" : "";
  return formatRatio(now / old);
}

/**
 * @param {Changes} changes
 * @param {number} fn
 */
function formatInterval({ low, high }, fn) {
  return `${formatRatio(low[fn])} to ${formatRatio(high[fn])}`;
}

class ComparisonPage {
  /** @param {ComparisonTables} tables */
  constructor(tables) {
    const stacks = (this.stacks = new Stacks(tables));
    this.tables = tables;
    this.unit = tables.about.isTime[0] ? formatDuration : formatEvents;
    this.comparison = new Comparison(tables, stacks);
    /** @type {WeakMap<Box, number>} from -1 to 1 */
    this.strengths = new WeakMap();
    this.panel = new FlamePanel(byId("flame"), stacks, {
      colourOf: (box) => this.colourOf(box),
      describe: (box) => this.describe(box),
      legend: [["slower", "costs more"], ["faster", "costs less"], ["same", "within noise"]],
      inverted: !!tables.about.inverted[0],
    });
    const columns = [...this.changeColumns(), ...nameColumns(stacks)];
    this.table = new Table(byId("functions"), columns, "Change", (fn) => view.set({ fn }));
  }

  start() {
    this.introduce();
    view.watch(["widths"], () => this.showGraph());
    view.watch(["cost", "search"], () => this.showTable());
    view.watch(["cost", "search", "fn"], () => this.showSelected());
  }

  /** @param {number} side */
  sideTitle(side) {
    const { name, side: sides } = this.tables.trials;
    const names = name.filter((_, trial) => sides[trial] === side);
    return names[0] + (names.length > 1 ? ` and ${names.length - 1} more` : "");
  }

  introduce() {
    const { about, trials, notes } = this.tables;
    const whole = this.comparison.total;
    const [old, now] = [whole.old[0], whole.new[0]];
    setHeading(`${this.sideTitle(0)} → ${this.sideTitle(1)}`, [
      `${this.unit(old)} → ${this.unit(now)} ${about.isTime[0] ? "of " : ""}${about.event[0]}` +
        ` per ${about.perSecond[0] ? "second" : "run"}`,
      `${formatChange(old, now)} (${formatInterval(whole, 0)})`,
      ["within noise", "higher", "lower"][whole.verdict[0]],
      formatPlural(trials.samples.reduce((sum, samples) => sum + samples), "sample"),
    ].join(" · "));
    byId("notes").append(...notes.text.map((note) => element("li", {}, note)));
  }

  /** @param {Box} box */
  strengthOf(box) {
    const { comparison } = this;
    let strength = this.strengths.get(box);
    if (strength === undefined) {
      const size = Math.abs(box.total(comparison.new) - box.total(comparison.old));
      const share = Math.min(1, 0.3 + 0.7 * Math.sqrt(size / (comparison.largest || 1)));
      strength = (comparison.signOf(box) * Math.round(share * SHADES_OF_CHANGE)) / SHADES_OF_CHANGE;
      this.strengths.set(box, strength);
    }
    return strength;
  }

  /** @param {Box} box */
  colourOf(box) {
    const strength = this.strengthOf(box);
    return shade("same", strength > 0 ? "slower" : "faster", Math.abs(strength));
  }

  /** @param {Box} box */
  describe(box) {
    const [old, now] = [box.total(this.comparison.old), box.total(this.comparison.new)];
    return [
      `${this.unit(old)} → ${this.unit(now)}`,
      `${formatSigned(now - old, this.unit)} (${formatChange(old, now)})`,
      ...(this.strengthOf(box) ? [] : ["within noise"]),
    ].join(" · ");
  }

  changes() {
    return this.comparison[view.get("cost") === "total" ? "total" : "self"];
  }

  /**
   * @param {number} fn
   * @param {string} text
   */
  judged(fn, text) {
    const look = ["quiet", "slower", "faster"][this.changes().verdict[fn]];
    return element("span", { class: look }, text);
  }

  /** @returns {Column[]} */
  changeColumns() {
    const old = (/** @type {number} */ fn) => this.changes().old[fn];
    const now = (/** @type {number} */ fn) => this.changes().new[fn];
    const isReal = (/** @type {number} */ fn) => +(this.changes().verdict[fn] !== 0);
    const size = (/** @type {number} */ fn) => Math.abs(now(fn) - old(fn));
    const low = (/** @type {number} */ fn) => this.changes().low[fn];
    const ratio = (/** @type {number} */ fn) => Math.min(now(fn) / old(fn), Number.MAX_VALUE);
    /** @type {(title: string, look: Column["look"], cell: (fn: number) => Node | string,
     *   ...keys: ((fn: number) => number)[]) => Column} */
    const column = (title, look, cell, ...keys) => ({
      title,
      look,
      cell: (fn) => [cell(fn)],
      order: (a, b) => keys.reduce((order, key) => order || key(b) - key(a), 0),
    });
    return [
      column("Old", "figure aside", (fn) => this.unit(old(fn)), old),
      column("New", "figure aside", (fn) => this.unit(now(fn)), now),
      column("Change", "figure", (fn) => this.judged(fn, formatSigned(now(fn) - old(fn), this.unit)), isReal, size),
      column("%", "figure", (fn) => this.judged(fn, isReal(fn) ? formatChange(old(fn), now(fn)) : "noise"), isReal, ratio),
      column("Interval", "figure aside wide", (fn) => formatInterval(this.changes(), fn), low),
    ];
  }

  showGraph() {
    const { comparison } = this;
    const side = view.get("widths");
    fillMenu("widths", [["", "Widths: old and new"], ["old", "Widths: old"], ["new", "Widths: new"]]);
    this.panel.show(comparison[side === "old" || side === "new" ? side : "mean"], comparison.mean);
  }

  showTable() {
    const { old, new: now } = this.changes();
    /** @type {[string, string][]} */
    const costs = [["", "Self cost"], ["total", "Total cost"]];
    fillMenu("cost", costs.slice(0, 1 + this.tables.about.hasStacks[0]));
    this.table.show(listedFunctions(this.stacks, old.map((cost, fn) => cost + now[fn]), this.panel.matches));
  }

  showSelected() {
    const { stacks, comparison } = this;
    const fn = selectedFunction(stacks) ?? this.table.ids[0];
    this.table.select(fn);
    showCalls(byId("calls"), stacks, fn, comparison.mean, (side) => {
      const sides = [comparison.old, comparison.new].map((costs) => stacks.neighbours(fn, side, costs));
      return (other) => element("span", { class: "quiet costs" },
        sides.map((sums) => this.unit(sums.get(other) ?? 0)).join(" → "));
    });
  }
}

startPage((tables) => new ComparisonPage(tables).start());
