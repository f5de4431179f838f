// The page of one trace: it ties the parts to the URL and to each other.
"use strict";

class TimelinePage {
  /** @param {TraceTables & Partial<SampledTables>} tables */
  constructor(tables) {
    const trace = (this.trace = new Trace(tables));
    this.lanes = new Lanes(trace);
    this.list = new EventList(trace, (row) => this.choose(row));
    this.chart = new LaneChart(this.lanes, (by) => this.list.step(by));
    this.time = this.chart.time;
    this.flames = tables.profile && new TraceFlames(trace, /** @type {SampledTables} */ (tables));
  }

  start() {
    setHeading(this.trace.name, this.summary());
    this.showKey();
    this.listen();
    let isFirst = true;
    view.watch(["filter"], () => this.showFiltered(isFirst));
    isFirst = false;
    view.watch(["filter", "range", "lane"], () => this.showListed());
    view.watch(["range", "lane"], () => this.showSelected());
    view.watch(["filter", "range", "lane", "at", "event"], () => this.list.follow(this.time));
    view.watch(["event"], () => {
      const row = chosenEvent(this.trace);
      byId("chosen").textContent = row < 0 ? "" : eventText(this.trace, row);
    });
    this.chart.draw();
  }

  summary() {
    const { trace, lanes } = this;
    const lost = trace.losses.count.reduce((sum, count) => sum + count, 0);
    const isUncounted = lost && trace.losses.count.includes(0);
    const lostText = trace.losses.reason.some(Boolean)
      ? formatPlural(trace.losses.reason.length, "gap")
      : (isUncounted ? "over " : "") + lossText(lost);
    return [
      trace.events.time.length || !trace.calls.begin.length
        ? formatPlural(trace.events.time.length, "event")
        : formatPlural(trace.calls.begin.length, "call"),
      trace.lengthText(trace.end - trace.begin),
      formatPlural(lanes.usedCpus.length, "CPU"),
      formatPlural(lanes.busiestFirst.filter(({ key }) => trace.tasks.tid[key]).length, "task"),
      ...(trace.clock ? [`${trace.clock} clock`] : []),
      ...(trace.losses.count.length ? [lostText] : []),
    ].join(" · ");
  }

  showKey() {
    const { wakeups, losses } = this.trace;
    const entry = (/** @type {string} */ colour, /** @type {string} */ text) =>
      element("span", {}, swatch(colour), text);
    byId("key").append(entry("quiet", "event"));
    if (wakeups.begin.length) byId("key").append(entry("slower", "woken, waiting for a CPU"));
    if (losses.begin.length)
      byId("key").append(entry("lost", losses.reason[0] ? "gap" : "events lost"));
    byId("worst").hidden = !wakeups.begin.length;
  }

  listen() {
    const { chart, time } = this;
    for (const key of ["find", "filter"]) {
      const input = /** @type {HTMLInputElement} */ (byId(key));
      input.oninput = () => view.set({ [key]: input.value });
      view.watch([key], () => (input.value = view.get(key)));
    }
    onKeys(document.body, { f: () => /** @type {HTMLInputElement} */ (byId("filter")).select() });
    byId("closer").onclick = () => chart.zoom(0.5);
    byId("further").onclick = () => chart.zoom(2);
    byId("whole").onclick = () => time.jump(...time.whole());
    byId("worst").onclick = () => this.showLongestWait();
    byId("fit").onclick = () => chart.zoomToSelection();
    byId("clear").onclick = () => view.set({ range: "", lane: "" }, true);
  }

  /** @param {number} row */
  choose(row) {
    const time = this.trace.events.time[row];
    if (!this.time.holds(time)) this.time.centre(time);
    view.set({ event: row });
  }

  showLongestWait() {
    const { begin, end, task } = this.trace.wakeups;
    let row = 0;
    for (let other = 1; other < begin.length; other++)
      if (end[other] - begin[other] > end[row] - begin[row]) row = other;
    const margin = (end[row] - begin[row]) / 2;
    this.time.jump(begin[row] - margin, end[row] + margin, {
      range: `${begin[row]}.${end[row]}`,
      find: "",
    });
    this.chart.reveal(this.lanes.tasks[task[row]]);
    this.chart.pointAt({ kind: "wakeups", row });
  }

  /** @param {boolean} isFirst The lanes begin with every event marked. */
  showFiltered(isFirst) {
    const rows = filterEvents(this.trace, view.get("filter"));
    if (!isFirst || view.get("filter")) this.lanes.mark(rows);
    this.chart.events = new EventTrack(this.trace.events.time, rows);
    this.chart.drawSoon();
  }

  showListed() {
    const lane = this.lanes.chosen();
    const { rows, time } = lane ? this.lanes.marksOf(lane) : this.chart.events;
    const [begin, end] = this.time.selected() ?? [-Infinity, Infinity];
    const [first, past] = [firstAtLeast(time, begin), firstAtLeast(time, end + 1)];
    const all = this.trace.events.time.length;
    this.list.show(rows.subarray(first, past), time.subarray(first, past));
    byId("listed").textContent =
      past - first < all ? `${formatCount(past - first)} of ${formatCount(all)}` : "";
  }

  showSelected() {
    const [range, lane] = [this.time.selected(), this.lanes.chosen()];
    const stretch = range
      ? `${this.trace.lengthText(range[1] - range[0])} from ${this.trace.timeText(range[0])}`
      : "";
    byId("selection").textContent = [stretch, lane?.name].filter((part) => part).join(" · ");
    byId("fit").toggleAttribute("disabled", !range);
    byId("clear").toggleAttribute("disabled", !range && !lane);
    this.flames?.show(range, lane);
  }
}

startPage((tables) => new TimelinePage(tables).start());
