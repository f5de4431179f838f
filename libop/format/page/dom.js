// Making elements and canvases. Names only ever become text nodes.
"use strict";

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {(Node | string)[]} children
 */
function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/**
 * @param {string} label
 * @param {() => void} action
 * @param {Record<string, string>} attributes
 */
function button(label, action, attributes = {}) {
  const made = element("button", attributes, label);
  made.onclick = action;
  return made;
}

/** @param {string} text */
function quiet(text) {
  return element("span", { class: "quiet" }, text);
}

/** @param {string} name of a colour in style.css */
function swatch(name) {
  return element("span", { class: "swatch", style: `background: var(--${name})` });
}

/**
 * @param {string} title
 * @param {string} [summary]
 */
function setHeading(title, summary) {
  byId("title").textContent = byId("title").title = title;
  document.title = `${title} · opscope`;
  if (summary !== undefined) byId("summary").textContent = summary;
}

/** @type {Map<string, string>} */
const themeColours = new Map();

/** @param {string} name of a colour in style.css */
function themeColour(name) {
  const root = document.documentElement;
  const key = `${root.dataset.theme} ${name}`;
  if (!themeColours.has(key))
    themeColours.set(key, getComputedStyle(root).getPropertyValue(`--${name}`).trim());
  return themeColours.get(key) ?? "";
}

/**
 * @param {string} from as #rrggbb
 * @param {string} to likewise
 * @param {number} share of the way
 */
function blend(from, to, share) {
  const channels = [1, 3, 5].map((at) => {
    const [a, b] = [from, to].map((hex) => parseInt(hex.slice(at, at + 2), 16));
    return Math.round(a + (b - a) * share);
  });
  return `rgb(${channels.join(",")})`;
}

/**
 * Clear a canvas and size it in CSS pixels, sharp on any screen.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
function prepareCanvas(canvas, width, height) {
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const [across, down] = [width, height].map((size) => Math.round(size * devicePixelRatio));
  // Even setting the same size would make a new bitmap.
  if (canvas.width !== across) canvas.width = across;
  if (canvas.height !== down) canvas.height = down;
  canvas.style.height = `${height}px`;
  context.resetTransform();
  context.clearRect(0, 0, across, down);
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "12px system-ui, sans-serif";
  context.textBaseline = "middle";
  return context;
}

/**
 * @param {HTMLElement} target
 * @param {() => void} action called when its width or height has changed
 */
function onResize(target, action) {
  const measure = () => `${target.clientWidth} ${target.clientHeight}`;
  let size = measure();
  new ResizeObserver(() => {
    if (size === measure()) return;
    size = measure();
    requestAnimationFrame(action);
  }).observe(target);
}

/**
 * Act on keys, and leave those with Ctrl, Alt or Meta to the browser.
 * @param {HTMLElement} target
 * @param {Record<string, (event: KeyboardEvent) => void>} actions by key
 */
function onKeys(target, actions) {
  target.addEventListener("keydown", (event) => {
    const isTyping =
      event.target !== target &&
      (event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement);
    if (isTyping || event.ctrlKey || event.altKey || event.metaKey || !actions[event.key])
      return;
    event.preventDefault();
    actions[event.key](event);
  });
}
