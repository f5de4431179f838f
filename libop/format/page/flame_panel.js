// A flame graph with its search, inversion, legend and line of detail. Its keys
// in the URL are zoom, inverted, search, and fn for the selected function.
"use strict";

/**
 * @typedef {object} FlameLook
 * @property {(box: Box) => string} colourOf
 * @property {(box: Box) => string} describe its figures
 * @property {[string, string][]} legend colours of style.css, and their meanings
 * @property {boolean} [inverted] unless the URL says otherwise
 */

/** @type {Map<string, string>} */
const shades = new Map();

/**
 * A colour of style.css, some of the way to another.
 * @param {string} from
 * @param {string} to
 * @param {number} share one of few values, since each is remembered
 */
function shade(from, to, share) {
  const key = `${document.documentElement.dataset.theme} ${from} ${to} ${share}`;
  if (!shades.has(key)) shades.set(key, blend(themeColour(from), themeColour(to), share));
  return shades.get(key) ?? "";
}

/**
 * By kind of code, in a shade that a function keeps wherever it appears.
 * @param {Box} box
 */
function colourByKind({ stacks, fn }) {
  const kind = stacks.kindOf(fn);
  const step = Math.imul(fn, 0x9e3779b1) >>> 29;
  return kind === "user" ? shade(kind, "user-far", step / 7) : shade(kind, "page", step / 28);
}

/**
 * The legend for colourByKind(), of the kinds that occur.
 * @param {Stacks} stacks
 * @returns {[string, string][]}
 */
function legendOfKinds(stacks) {
  const meanings = ["", "user", "kernel", "JIT", "unnamed", "marker"];
  const kinds = [1, 2, 3, 4, 5].filter((kind) => stacks.kinds.includes(kind));
  return kinds.map((kind) => [KINDS[kind], meanings[kind]]);
}

class FlamePanel {
  /**
   * @param {HTMLElement} parent
   * @param {Stacks} stacks
   * @param {FlameLook} look
   */
  constructor(parent, stacks, look) {
    this.stacks = stacks;
    this.look = look;
    this.search = element("input", {
      id: "search", type: "search", placeholder: "Search functions  ( / )",
      "aria-label": "Search functions", spellcheck: "false", autocomplete: "off",
    });
    this.found = element("span", { id: "found", class: "quiet", role: "status" });
    this.invert = button("Invert", () => this.toggleInversion(), { id: "invert" });
    this.reset = button("Reset zoom", () => view.set({ zoom: "" }, true), { id: "reset" });
    this.status = element("p", { id: "status", role: "status" });
    const legend = look.legend.map(([colour, text]) => element("span", {}, swatch(colour), text));
    parent.append(element("div", { class: "controls" }, this.search, this.invert, this.reset,
      this.found, element("span", { class: "legend quiet" }, ...legend)));
    this.graph = new FlameGraph(parent, {
      colourOf: look.colourOf,
      point: (box) => this.describe(box),
      zoom: (box) => this.zoom(box),
    });
    parent.append(this.status);
    /** @type {{widths: Measure, present: Measure, roots: Box[]} | null} */
    this.shown = null;
    this.listen();
  }

  listen() {
    this.search.oninput = () => view.set({ search: this.search.value });
    onKeys(this.search, { Enter: () => this.zoomToMatch() });
    onKeys(document.body, { "/": () => this.search.select(), i: () => this.toggleInversion() });
    view.watch(["search"], () => {
      this.search.value = view.get("search");
      this.graph.matches = this.stacks.matching(view.get("search"));
      this.tellMatches();
      this.graph.draw();
    });
    view.watch(["zoom", "inverted"], () => this.update());
  }

  /** By function, whether the search finds it; null without a search. */
  get matches() {
    return this.graph.matches;
  }

  /**
   * @param {Measure} widths
   * @param {Measure} present is not zero wherever any measure of a box is not
   */
  show(widths, present = widths) {
    this.shown = { widths, present, roots: [] };
    this.tellMatches();
    this.update();
  }

  isInverted() {
    return view.get("inverted") ? view.get("inverted") === "1" : !!this.look.inverted;
  }

  toggleInversion() {
    const wanted = !this.isInverted();
    view.set({ inverted: wanted === !!this.look.inverted ? "" : +wanted, zoom: "" }, true);
  }

  root() {
    if (!this.shown) return null;
    const { widths, present, roots } = this.shown;
    return this.isInverted()
      ? (roots[1] ??= CalleeBox.root(this.stacks, widths, present))
      : (roots[0] ??= new CallerBox(this.stacks, widths));
  }

  update() {
    const zoomed = this.root()?.follow(view.numbers("zoom"));
    this.invert.setAttribute("aria-pressed", String(this.isInverted()));
    this.reset.disabled = !zoomed?.parent;
    if (zoomed) this.graph.show(zoomed);
  }

  /** @param {Box} box */
  zoom(box) {
    view.set({ zoom: box.path().join("."), fn: this.stacks.kinds[box.fn] ? box.fn : "" }, true);
  }

  /** @param {Box | null} pointed */
  describe(pointed) {
    const box = pointed ?? this.graph.zoomed;
    if (!box) return;
    const name = box.fn ? this.stacks.names[box.fn] : "all";
    this.status.replaceChildren(
      element("strong", { class: "name", title: name }, name),
      element("span", { class: "name quiet" }, this.stacks.images[box.fn]),
      element("span", { class: "figures" }, this.look.describe(box)),
    );
  }

  tellMatches() {
    this.found.textContent = "";
    if (!this.matches || !this.shown) return;
    const { own, total } = this.shown.widths;
    const under = this.stacks.nodesUnder(this.matches);
    let sum = 0;
    for (let node = 0; node < under.length; node++) if (under[node]) sum += own[node];
    this.found.textContent = sum ? `${formatShare(sum, total[0])} match` : "no match";
  }

  /** The widest box that the search finds, however narrow it is drawn. */
  widestMatch() {
    const { matches, stacks, shown } = this;
    const root = this.root();
    if (!matches || !shown || !root) return null;
    if (this.isInverted()) return root.children().find((box) => matches[box.fn]);
    let best = 0;
    for (let node = 1, widest = 0; node < stacks.count; node++)
      if (matches[stacks.fn[node]] && shown.widths.total[node] > widest)
        widest = shown.widths.total[(best = node)];
    const path = [];
    for (let node = best; node; node = stacks.parent[node]) path.push(stacks.fn[node]);
    return best ? root.follow(path.reverse()) : null;
  }

  zoomToMatch() {
    const box = this.widestMatch();
    if (!box) return;
    this.graph.frame.focus();
    this.zoom(box);
  }
}
