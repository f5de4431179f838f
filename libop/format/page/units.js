// Numbers, as people read them.
"use strict";

/** @typedef {(amount: number) => string} Unit */

const WHOLE_NUMBER = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });

/** @type {Unit} */
function formatCount(count) {
  return WHOLE_NUMBER.format(count);
}

/**
 * @param {number} count
 * @param {string} noun
 */
function formatPlural(count, noun) {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * Three digits, in the largest unit that the amount reaches.
 * @param {number} amount
 * @param {[number, string][]} units falling
 */
function formatScaled(amount, units) {
  const [size, name] = units.find(([size]) => amount >= size * 0.9995) ?? units[units.length - 1];
  const scaled = amount / size;
  return (scaled >= 999.5 ? formatCount(scaled) : String(+scaled.toPrecision(3))) + name;
}

/** @type {Unit} */
function formatDuration(nanoseconds) {
  if (!nanoseconds) return "0";
  if (nanoseconds >= 600e9) return formatScaled(nanoseconds, [[3600e9, " h"], [60e9, " min"]]);
  return formatScaled(nanoseconds, [[1e9, " s"], [1e6, " ms"], [1e3, " µs"], [1, " ns"]]);
}

/** @type {Unit} */
function formatEvents(count) {
  if (count < 1e5) return formatCount(count);
  return formatScaled(count, [[1e12, " T"], [1e9, " G"], [1e6, " M"], [1e3, " k"]]);
}

/**
 * @param {number} part
 * @param {number} whole
 */
function formatShare(part, whole) {
  const percent = whole ? (100 * part) / whole : 0;
  return percent && percent < 0.05 ? "<0.1%" : `${percent.toFixed(1)}%`;
}

/**
 * @param {number} amount
 * @param {Unit} unit
 */
function formatSigned(amount, unit) {
  return (amount > 0 ? "+" : amount < 0 ? "−" : "") + unit(Math.abs(amount));
}

/**
 * "2027-01-02 03:12:00", in the reader's time zone.
 * @param {number} milliseconds since the epoch
 */
function formatInstant(milliseconds) {
  const local = milliseconds - new Date(milliseconds).getTimezoneOffset() * 60e3;
  return new Date(local).toISOString().slice(0, 19).replace("T", " ");
}
