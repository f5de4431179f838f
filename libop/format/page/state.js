// The view, kept after the # of the URL, so that it can be sent and gone back to.
"use strict";

class ViewState {
  constructor() {
    this.values = new URLSearchParams(location.hash.slice(1));
    /** @type {{keys: string[], seen: string, action: () => void}[]} */
    this.watchers = [];
    addEventListener("hashchange", () => {
      this.values = new URLSearchParams(location.hash.slice(1));
      this.notify();
    });
  }

  /** @param {string} key */
  get(key) {
    return this.values.get(key) ?? "";
  }

  /**
   * The whole numbers in a value such as "3.17". Anything else gives none.
   * @param {string} key
   */
  numbers(key) {
    const text = this.get(key);
    return /^\d+(\.\d+)*$/.test(text) ? text.split(".").map(Number) : [];
  }

  /**
   * @param {Record<string, string | number>} changes "" removes a key
   * @param {boolean} isStep whether the browser's Back undoes it
   */
  set(changes, isStep = false) {
    const before = this.values.toString();
    for (const [key, value] of Object.entries(changes))
      if (value === "") this.values.delete(key);
      else this.values.set(key, String(value));
    if (this.values.toString() === before) return;
    this.notify();
    history[isStep ? "pushState" : "replaceState"](null, "", `#${this.values}`);
  }

  /**
   * Act now, and whenever one of the keys changes; earlier watchers first.
   * @param {string[]} keys
   * @param {() => void} action
   */
  watch(keys, action) {
    this.watchers.push({ keys, seen: this.snapshot(keys), action });
    action();
  }

  /** @param {string[]} keys */
  snapshot(keys) {
    return JSON.stringify(keys.map((key) => this.get(key)));
  }

  notify() {
    for (const watcher of this.watchers) {
      const now = this.snapshot(watcher.keys);
      if (now === watcher.seen) continue;
      watcher.seen = now;
      watcher.action();
    }
  }
}

const view = new ViewState();

/**
 * Fill a menu that sets a key. One without a choice is hidden.
 * @param {string} key also the menu's id
 * @param {[string, string][]} choices value and label; the first has the value ""
 * @param {Record<string, string>} alsoSet
 */
function fillMenu(key, choices, alsoSet = {}) {
  const menu = /** @type {HTMLSelectElement} */ (byId(key));
  menu.replaceChildren();
  for (const [value, label] of choices) menu.add(new Option(label, value));
  menu.selectedIndex = Math.max(0, choices.findIndex(([value]) => value === view.get(key)));
  menu.hidden = choices.length < 2;
  menu.onchange = () => view.set({ [key]: menu.value, ...alsoSet }, true);
}

/** Follow the system's theme until #theme is pressed. Canvases hear "theme". */
function followTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const isDark = () => (view.get("theme") ? view.get("theme") === "dark" : system.matches);
  const apply = () => {
    document.documentElement.dataset.theme = isDark() ? "dark" : "light";
    byId("theme").setAttribute("aria-pressed", String(isDark()));
    dispatchEvent(new Event("theme"));
  };
  byId("theme").onclick = () =>
    view.set({ theme: isDark() !== system.matches ? "" : isDark() ? "light" : "dark" });
  system.addEventListener("change", apply);
  view.watch(["theme"], apply);
}
