// Functions as a table shows them, and the callers and callees of one.
"use strict";

const NEIGHBOURS_AT_FIRST = 8;

/**
 * @param {Stacks} stacks
 * @param {number} fn
 */
function functionLabel(stacks, fn) {
  const name = stacks.names[fn];
  return [swatch(stacks.kindOf(fn)), element("span", { title: name }, abridgedName(name))];
}

/**
 * @param {Stacks} stacks
 * @returns {Column[]}
 */
function nameColumns(stacks) {
  const { images } = stacks;
  return [
    { title: "Function", look: "name", cell: (fn) => functionLabel(stacks, fn), order: (a, b) => a - b },
    {
      title: "Image",
      look: "aside",
      cell: (fn) => [element("span", { title: images[fn] }, images[fn])],
      order: (a, b) => +(images[a] > images[b]) - +(images[a] < images[b]),
    },
  ];
}

/**
 * The functions for a table: those with a total, that the search finds.
 * @param {Stacks} stacks
 * @param {Float64Array} totals
 * @param {Uint8Array | null} matches
 */
function listedFunctions(stacks, totals, matches) {
  const listed = [];
  for (let fn = 0; fn < totals.length; fn++)
    if (stacks.kinds[fn] && totals[fn] && (!matches || matches[fn])) listed.push(fn);
  return listed;
}

/**
 * The function that the URL selects, if it is one.
 * @param {Stacks} stacks
 * @returns {number | undefined}
 */
function selectedFunction(stacks) {
  return view.numbers("fn").find((fn) => stacks.kinds[fn]);
}

/**
 * An amount with its share, over a bar of that length.
 * @param {number} amount
 * @param {number} whole
 * @param {Unit} unit
 */
function amountCell(amount, whole, unit) {
  const percent = (100 * amount) / whole;
  const style = `--share: ${percent >= 5 ? percent : 0}%`; // a shorter bar reads as a comma
  const parts = amount ? [quiet(unit(amount)), element("span", {}, formatShare(amount, whole))] : [];
  return element("span", { class: "bar", style }, ...parts);
}

/**
 * @param {Stacks} stacks
 * @param {string} title
 * @param {number[]} functions
 * @param {(fn: number) => Node} figures
 */
function neighbourList(stacks, title, functions, figures) {
  const list = element("div", { class: "neighbours", "data-side": title });
  const addRows = (/** @type {number} */ most) => {
    const first = list.children.length;
    for (const fn of functions.slice(first, first + most)) {
      const name = element("span", { class: "name" }, ...functionLabel(stacks, fn));
      const row = element("button", {}, figures(fn), name);
      row.onclick = () => {
        view.set({ fn }, true);
        byId("selected").focus({ preventScroll: true });
      };
      list.append(row);
    }
    more.hidden = list.children.length === functions.length;
    more.textContent = `Show more (${formatCount(functions.length - list.children.length)} left)`;
    return /** @type {HTMLElement} */ (list.children[first]);
  };
  const more = button("", () => addRows(ROWS_AT_ONCE).focus(), { class: "more" });
  addRows(NEIGHBOURS_AT_FIRST);
  return functions.length ? [element("h3", {}, title), list, more] : [];
}

/**
 * @param {HTMLElement} parent
 * @param {Stacks} stacks
 * @param {number | undefined} fn
 * @param {Measure} measure by which callers and callees are ordered
 * @param {(side: "callers" | "callees", sums: Map<number, number>) => (fn: number) => Node} figures
 */
function showCalls(parent, stacks, fn, measure, figures) {
  if (fn === undefined) return parent.replaceChildren();
  const title = element("h2", { id: "selected", tabindex: "-1" },
    swatch(stacks.kindOf(fn)), stacks.names[fn]);
  parent.replaceChildren(title);
  for (const side of /** @type {const} */ (["callers", "callees"])) {
    const sums = stacks.neighbours(fn, side, measure);
    const functions = [...sums].sort((a, b) => b[1] - a[1] || a[0] - b[0]).map(([fn]) => fn);
    const heading = side === "callers" ? "Called by" : "Calls";
    parent.append(...neighbourList(stacks, heading, functions, figures(side, sums)));
  }
}
