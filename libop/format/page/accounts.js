// What became of every sample, and what the profile lacks.
"use strict";

/**
 * @typedef {{name: string[]} & Record<"mask" | "flags" | "received" | "stored" | "filtered" |
 *   "dropped" | "lost" | "stacks" | "whole", Float64Array>} EventTable
 */

/**
 * @param {Stacks} stacks
 * @param {Measure} counts
 */
function unnamedSamples(stacks, { own }) {
  let sum = 0;
  for (let node = 0; node < stacks.count; node++)
    if (own[node] && stacks.kindOf(stacks.fn[node]) === "unnamed") sum += own[node];
  return sum;
}

/**
 * @param {ProfileTables} tables
 * @param {number} event
 * @param {Stacks} stacks
 * @param {Measure} counts of the samples that are shown
 * @returns {{title: string, count: number, of?: number, isFlaw?: boolean}[]}
 */
function accountOf({ events }, event, stacks, counts) {
  const { received, stored, filtered, dropped, lost, stacks: walked, whole } = events;
  const all = received[event];
  const cut = walked[event] - whole[event];
  return [
    { title: "received", count: all },
    { title: "stored", count: stored[event], of: all },
    { title: "filtered", count: filtered[event], of: all },
    { title: "dropped", count: dropped[event], of: all, isFlaw: true },
    { title: "lost", count: lost[event], of: all + lost[event], isFlaw: true },
    ...(walked[event] ? [{ title: "cut", count: cut, of: walked[event], isFlaw: true }] : []),
    { title: "unnamed", count: unnamedSamples(stacks, counts), of: counts.total[0], isFlaw: true },
  ];
}

/**
 * The flaws that are large enough to stand beside the title.
 * @param {ReturnType<typeof accountOf>} account
 */
function flawsOf(account) {
  return account
    .filter(({ isFlaw, count, of = 0 }) => isFlaw && count && count >= of / 100)
    .map(({ title, count, of = 0 }) => `${formatShare(count, of)} ${title}`);
}

/**
 * @param {HTMLElement} parent
 * @param {ReturnType<typeof accountOf>} account
 * @param {string[]} notes
 * @param {string[]} stats the lines of opreport --stats
 */
function showAccounts(parent, account, notes, stats) {
  const figures = account.map(({ title, count, of }) =>
    element("div", {},
      element("dt", { class: "quiet" }, title),
      element("dd", {}, formatCount(count), " ", quiet(of && count ? formatShare(count, of) : ""))));
  parent.replaceChildren(
    element("h2", {}, "Accounting"),
    element("dl", {}, ...figures),
    element("ul", { id: "notes" }, ...notes.map((note) => element("li", {}, note))),
    element("details", {}, element("summary", {}, "In full"), element("pre", {}, stats.join("\n"))),
  );
}
