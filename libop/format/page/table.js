// A sortable table of numbered things, which makes only the rows that are asked
// for. It is one stop for Tab; the arrows move within it.
"use strict";

const ROWS_AT_ONCE = 100;

/**
 * @typedef {object} Column
 * @property {string} title also its name in the URL
 * @property {string} look its classes in style.css; an amount or a figure sorts falling
 * @property {(id: number) => (Node | string)[]} cell
 * @property {(a: number, b: number) => number} order at the first click
 */

class Table {
  /**
   * @param {HTMLElement} parent
   * @param {Column[]} columns
   * @param {string} firstOrder a column's title
   * @param {(id: number) => void} choose
   */
  constructor(parent, columns, firstOrder, choose) {
    this.columns = columns;
    this.firstOrder = firstOrder;
    this.choose = choose;
    /** @type {number[]} */
    this.ids = [];
    this.selected = -1;
    this.heads = columns.map((column) =>
      element("th", { class: column.look, scope: "col" },
        button(column.title, () => this.sortBy(column))));
    this.body = element("tbody");
    this.more = button("", () => this.showMore(), { class: "more" });
    const head = element("thead", {}, element("tr", {}, ...this.heads));
    this.frame = element("div", { class: "table" }, element("table", {}, head, this.body), this.more);
    parent.append(this.frame);
    onKeys(this.body, {
      ArrowUp: () => this.step(-1),
      ArrowDown: () => this.step(1),
      Enter: (event) => /** @type {HTMLElement} */ (event.target).click(),
    });
    view.watch(["sort"], () => this.show(this.ids));
  }

  sorting() {
    const wanted = view.get("sort");
    const named = (/** @type {string} */ title) => this.columns.find((c) => c.title === title);
    const column = named(wanted.replace(/^-/, "")) ?? named(this.firstOrder) ?? this.columns[0];
    return { column, sign: wanted.startsWith("-") ? -1 : 1 };
  }

  /** @param {Column} column */
  sortBy(column) {
    const now = this.sorting();
    view.set({ sort: (now.column === column && now.sign > 0 ? "-" : "") + column.title });
  }

  /** @param {number[]} ids */
  show(ids) {
    const { column, sign } = this.sorting();
    const isFalling = sign > 0 === /amount|figure/.test(column.look);
    this.ids = ids.sort((a, b) => sign * column.order(a, b) || a - b);
    this.heads.forEach((head, i) => {
      head.ariaSort = this.columns[i] !== column ? null : isFalling ? "descending" : "ascending";
    });
    this.body.replaceChildren();
    this.addRows();
    this.select(this.selected);
  }

  addRows() {
    const first = this.body.rows.length;
    this.body.append(...this.ids.slice(first, first + ROWS_AT_ONCE).map((id) => this.row(id)));
    const left = this.ids.length - this.body.rows.length;
    this.more.hidden = !left;
    this.more.textContent = `Show more (${formatCount(left)} left)`;
  }

  showMore() {
    const first = this.body.rows.length;
    this.addRows();
    this.body.rows[first].focus();
  }

  /** @param {number} id */
  row(id) {
    const cells = this.columns.map(({ look, cell }) => element("td", { class: look }, ...cell(id)));
    const row = element("tr", { tabindex: "-1" }, ...cells);
    row.onclick = () => this.choose(id);
    return row;
  }

  /** @param {number} id */
  select(id) {
    const rows = Array.from(this.body.rows);
    const position = this.ids.indexOf((this.selected = id));
    rows.forEach((row, i) => {
      row.classList.toggle("selected", i === position);
      row.tabIndex = i === (rows[position] ? position : 0) ? 0 : -1;
    });
  }

  /** @param {number} direction */
  step(direction) {
    const from = /** @type {HTMLTableRowElement} */ (document.activeElement);
    const position = from.sectionRowIndex + direction;
    if (position === this.body.rows.length) this.addRows();
    this.body.rows[position]?.focus();
    this.body.rows[position]?.click();
  }
}
