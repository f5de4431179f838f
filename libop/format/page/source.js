// The source lines at which a function was sampled.
"use strict";

const CONTEXT_LINES = 2; // as CONTEXT in op_write_html_source.c

/**
 * @typedef {object} SourceTables
 * @property {{path: string[], problem: string[], change: string[]}} files
 * @property {Record<"fn" | "file" | "number", Float64Array>} lines
 * @property {{file: Float64Array, number: Float64Array, text: string[]}} source
 */

class SourceView {
  /**
   * @param {HTMLElement} parent
   * @param {SourceTables} tables
   */
  constructor(parent, { files, lines, source }) {
    this.parent = parent;
    this.files = files;
    this.lines = lines;
    /** @type {Map<number, string>[]} by file and line number */
    this.texts = files.path.map(() => new Map());
    source.text.forEach((text, i) => this.texts[source.file[i]].set(source.number[i], text));
  }

  /**
   * @param {number | undefined} fn
   * @param {Float64Array} weights by row of "lines"
   * @param {(weight: number) => Node} figures
   * @returns whether it has any
   */
  show(fn, weights, figures) {
    /** @type {Map<number, {weight: number, lines: Map<number, number>}>} */
    const files = new Map();
    weights.forEach((weight, row) => {
      if (!weight || this.lines.fn[row] !== fn) return;
      const file = files.get(this.lines.file[row]) ?? { weight: 0, lines: new Map() };
      file.weight += weight;
      file.lines.set(this.lines.number[row], weight);
      files.set(this.lines.file[row], file);
    });
    this.parent.replaceChildren();
    for (const [file, { lines }] of [...files].sort((a, b) => b[1].weight - a[1].weight))
      this.parent.append(...this.heading(file), this.listing(file, lines, figures));
    return files.size > 0;
  }

  explainAbsence() {
    const why = "None. They need debug information, and opreport -g for functions under 0.5%.";
    this.parent.append(element("h3", {}, "Lines"), element("p", { class: "quiet" }, why));
  }

  /** @param {number} file */
  heading(file) {
    const { path, problem, change } = this.files;
    const name = path[file].slice(path[file].lastIndexOf("/") + 1);
    const warning = change[file]
      ? `This file ${change[file]}, so samples may stand beside the wrong lines.`
      : problem[file] && `No source: ${problem[file]}`;
    const title = element("h3", { title: path[file] }, "Lines of ", name);
    return warning ? [title, element("p", { class: "quiet" }, warning)] : [title];
  }

  /**
   * @param {number} file
   * @param {Map<number, number>} weights by line number
   * @param {(weight: number) => Node} figures
   */
  listing(file, weights, figures) {
    const texts = this.texts[file];
    const numbers = new Set(weights.keys());
    for (const hot of weights.keys())
      for (let near = hot - CONTEXT_LINES; near <= hot + CONTEXT_LINES; near++)
        if (texts.has(near)) numbers.add(near);
    const listing = element("div", { class: "listing", tabindex: "0" });
    for (const number of [...numbers].sort((a, b) => a - b)) {
      const isApart = texts.size && listing.firstChild && !numbers.has(number - 1);
      listing.append(element("div", isApart ? { class: "apart" } : {},
        figures(weights.get(number) ?? 0),
        element("span", { class: "number quiet" }, String(number)),
        element("code", {}, texts.get(number) ?? "")));
    }
    return listing;
  }
}
