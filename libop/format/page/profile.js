// The page of one profile: it ties the parts to the URL and to each other.
"use strict";

/**
 * @typedef {StackTables & SourceTables & {
 *   samples: SampleTable, tasks: TaskTable, events: EventTable, time: TimeTable,
 *   gaps: GapTable, runs: {target: string[], state: string[]}, notes: {text: string[]},
 *   stats: {line: string[]}, options: {inverted: Float64Array}}} ProfileTables
 */

/** As enum op_event_flags. */
const EVENT_FLAGS = { kernel: 1, user: 2, clock: 4, elapsed: 32 };

/**
 * @param {EventTable} events
 * @param {number} event
 */
function eventTitle({ name, mask, flags }, event) {
  const { kernel, user } = EVENT_FLAGS;
  const scope = { [kernel]: ", kernel only", [user]: ", user only" }[flags[event] & (kernel | user)];
  return name[event] + (mask[event] ? `, mask 0x${mask[event].toString(16)}` : "") + (scope ?? "");
}

class ProfilePage {
  /** @param {ProfileTables} tables */
  constructor(tables) {
    const stacks = (this.stacks = new Stacks(tables));
    this.tables = tables;
    this.samples = new Samples(tables);
    /** @type {ReturnType<Samples["chosen"]>} */
    this.chosen;
    this.strip = new TimeStrip(byId("strip"), tables.time, tables.gaps);
    this.panel = new FlamePanel(byId("flame"), stacks, {
      colourOf: colourByKind,
      describe: (box) => this.describe(box),
      legend: legendOfKinds(stacks),
      inverted: !!tables.options.inverted[0],
    });
    const columns = [this.column("Self", "own"), this.column("Total", "total"), ...nameColumns(stacks)];
    this.table = new Table(byId("functions"), columns, "Self", (fn) => view.set({ fn }));
    this.source = new SourceView(byId("source"), tables);
  }

  start() {
    const targets = [...new Set(this.tables.runs.target)].filter((target) => target);
    const others = targets.length > 1 ? ` and ${targets.length - 1} more` : "";
    setHeading((targets[0] ?? "Profile") + others);
    view.watch(["event", "process", "thread"], () => this.showMenus());
    view.watch(FILTER_KEYS, () => this.showChosen());
    view.watch([...FILTER_KEYS, "search"], () => this.showFound());
    view.watch([...FILTER_KEYS, "search", "fn"], () => this.showSelected());
  }

  /** @returns {Unit} */
  unit() {
    const event = this.samples.event();
    const isTime = this.tables.events.flags[event] & EVENT_FLAGS.clock;
    return isTime && this.samples.hasWeights[event] ? formatDuration : formatEvents;
  }

  /**
   * @param {string} title
   * @param {keyof Measure} part
   * @returns {Column}
   */
  column(title, part) {
    return {
      title,
      look: "amount",
      cell: (fn) => [amountCell(this.chosen.functions[part][fn], this.chosen.whole, this.unit())],
      order: (a, b) => this.chosen.functions[part][b] - this.chosen.functions[part][a],
    };
  }

  /** @param {Box} box */
  describe(box) {
    const { weight, count, whole } = this.chosen;
    const self = box.self(weight);
    if (!whole) return "no samples in this selection";
    const isElapsed = this.tables.events.flags[this.samples.event()] & EVENT_FLAGS.elapsed;
    return [
      `${formatShare(box.width, whole)} · ${this.unit()(box.width)}`,
      ...(isElapsed ? [] : [formatPlural(box.total(count), "sample")]),
      ...(self ? [`self ${this.unit()(self)}`] : []),
    ].join(" · ");
  }

  showMenus() {
    const { events } = this.tables;
    fillMenu("event", events.name.map((_, event) => [String(event || ""), eventTitle(events, event)]));
    fillMenu("process", this.samples.choices("process"), { thread: "" });
    fillMenu("thread", this.samples.choices("thread"));
  }

  showChosen() {
    const { tables, stacks } = this;
    const { weight, count, whole } = (this.chosen = this.samples.chosen(stacks));
    const event = this.samples.event();
    const account = accountOf(tables, event, stacks, count);
    const isFlat = !tables.events.stacks[event] && stacks.parent.every((node) => !stacks.parent[node]);
    const advice = isFlat ? ["These samples have no call stacks: record with operf -g."] : [];
    byId("summary").textContent = [
      `${this.unit()(whole)} ${this.unit() === formatDuration ? "of " : ""}${eventTitle(tables.events, event)}`,
      formatPlural(count.total[0], "sample"),
      formatInstant(tables.time.begin[0]),
      ...new Set(tables.runs.state.filter((state) => state !== "finished")),
      ...flawsOf(account),
      ...(isFlat ? ["no call stacks"] : []),
    ].join(" · ");
    showAccounts(byId("accounts"), account, [...advice, ...tables.notes.text], tables.stats.line);
    this.panel.show(weight);
  }

  showFound() {
    const { matches } = this.panel;
    const matched = matches && this.samples.bySlice(this.stacks.nodesUnder(matches));
    this.strip.show(this.samples.bySlice(null), matched, this.unit());
    this.table.show(listedFunctions(this.stacks, this.chosen.functions.total, matches));
  }

  showSelected() {
    const { weight, functions, lines, whole } = this.chosen;
    const fn = selectedFunction(this.stacks) ?? this.table.ids[0];
    const figures = (/** @type {number} */ amount) => amountCell(amount, whole, this.unit());
    this.table.select(fn);
    showCalls(byId("calls"), this.stacks, fn, weight, (_, sums) => (other) => figures(sums.get(other) ?? 0));
    const isCode = ["user", "kernel"].includes(this.stacks.kindOf(fn));
    if (!this.source.show(fn, lines, figures) && isCode && functions.own[fn])
      this.source.explainAbsence();
  }
}

startPage((tables) => new ProfilePage(tables).start());
