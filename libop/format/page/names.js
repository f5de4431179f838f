// Long C++ and Rust names, in less room. Their ends tell most.
"use strict";

const COMFORTABLE_NAME = 60; // characters
const TELLING_NAME = 7; // a shorter method, like "run", needs its class

/**
 * Replace what lies within brackets. Null if they do not pair up.
 * @param {string} name
 * @param {(group: string, at: number) => string} replace gets each outermost group
 */
function replaceBrackets(name, replace) {
  let [result, depth, start] = ["", 0, 0];
  for (let at = 0; at < name.length; at++) {
    const closes = name[at] === ")" || (name[at] === ">" && name[at - 1] !== "-");
    if (name[at] === "<" || name[at] === "(") {
      if (!depth++) start = at;
    } else if (!depth) result += name[at];
    else if (closes && !--depth) result += replace(name.slice(start, at + 1), start);
  }
  return depth ? null : result;
}

/**
 * For a list: without arguments, but with the type that a Rust method is of.
 * @param {string} name
 * @returns {string}
 */
function abridgedName(name) {
  if (name.length <= COMFORTABLE_NAME || !name.includes("::")) return name;
  const abridged = replaceBrackets(name, (group, at) => {
    if (at || group[0] !== "<") return group.length > 8 ? `${group[0]}…${group.slice(-1)}` : group;
    const type = replaceBrackets(group.slice(1, -1), () => "<…>") ?? "…";
    return `<${type.replace(/\w+::/g, "")}>`;
  });
  return abridged ?? name;
}

/**
 * Ever shorter forms of a name, for a box.
 * @param {string} name
 */
function* shorterNames(name) {
  yield name;
  if (!name.includes("::") && !name.endsWith(")")) return;
  const bare = replaceBrackets(name, () => "") ?? "";
  const parts = bare.split("::").filter((part) => part.trim());
  if (!parts.length) return;
  yield abridgedName(name);
  yield parts.join("::");
  yield parts.slice(-2).join("::");
  if (parts[parts.length - 1].length >= TELLING_NAME) yield parts[parts.length - 1];
}

/**
 * The longest form that fits, which may be none.
 * @param {CanvasRenderingContext2D} context
 * @param {string} name
 * @param {number} room in pixels
 */
function fittingName(context, name, room) {
  const most = Math.floor(room / 4);
  let text = name;
  for (text of shorterNames(name))
    if (text.length <= most && context.measureText(text).width <= room) return text;
  text = text.slice(0, most);
  const length = Math.floor((text.length * (room - 13)) / context.measureText(text).width);
  return length >= 2 ? `${text.slice(0, length)}…` : "";
}
