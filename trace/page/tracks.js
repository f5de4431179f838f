// A track is spans or events that do not overlap. It is painted as one row of
// pixels, so that a frame costs by the screen's size and not by the trace's.
"use strict";

const NARROWEST_SPAN = 4; // pixels; a narrower one has no edge
const PALEST = 90; // of 255: the least that a pixel with anything in it shows

/**
 * The stretch of time that lies across some pixels.
 * @typedef {{begin: number, end: number, width: number}} Scale
 */

/**
 * @param {Float64Array} column
 * @param {Uint32Array} rows
 */
function pickRows(column, rows) {
  const picked = new Float64Array(rows.length);
  for (let i = 0; i < rows.length; i++) picked[i] = column[rows[i]];
  return picked;
}

/**
 * @param {Uint8ClampedArray} pixels
 * @param {number} x
 * @param {number} colour as 0xrrggbb
 * @param {number} opacity
 */
function setPixel(pixels, x, colour, opacity) {
  pixels[4 * x] = colour >> 16;
  pixels[4 * x + 1] = (colour >> 8) & 255;
  pixels[4 * x + 2] = colour & 255;
  pixels[4 * x + 3] = opacity;
}

class SpanTrack {
  /**
   * @param {Spans<never>} spans
   * @param {Uint32Array} rows
   */
  constructor(spans, rows) {
    this.rows = rows;
    const begin = (this.begin = pickRows(spans.begin, rows));
    const end = (this.end = pickRows(spans.end, rows));
    /** The length of all spans before each. */
    this.before = new Float64Array(rows.length + 1);
    for (let i = 0; i < rows.length; i++) {
      // CPUs' clocks may differ a little, and searches need rising ends.
      if (i + 1 < rows.length) end[i] = Math.min(end[i], begin[i + 1]);
      this.before[i + 1] = this.before[i] + end[i] - begin[i];
    }
  }

  /**
   * The row of the span at a time, or else of one within reach; -1 if none.
   * @param {number} time
   * @param {number} reach
   */
  rowAt(time, reach) {
    const next = firstAtLeast(this.end, time);
    if (this.begin[next] <= time + reach) return this.rows[next];
    return this.end[next - 1] >= time - reach ? this.rows[next - 1] : -1;
  }

  /**
   * A pixel that spans share has the colour of the one at its middle, and is as
   * strong as it is covered.
   * @param {Uint8ClampedArray} pixels
   * @param {Scale} scale
   * @param {(row: number) => number} colourOf
   * @param {(row: number, x: number, width: number) => void} onWide
   */
  paint(pixels, scale, colourOf, onWide) {
    const { begin, end, before, rows } = this;
    const step = (scale.end - scale.begin) / scale.width;
    for (let x = 0, first = 0; x < scale.width; x++) {
      first = firstAtLeast(end, scale.begin + x * step, first);
      if (first === rows.length) return;
      x = Math.max(x, Math.floor((begin[first] - scale.begin) / step));
      if (x >= scale.width) return;
      const from = scale.begin + x * step;
      const to = from + step;
      const whole = Math.min(Math.floor((end[first] - from) / step), scale.width - x);
      if (whole >= NARROWEST_SPAN) {
        const colour = colourOf(rows[first]);
        for (let i = 0; i < whole; i++) setPixel(pixels, x + i, colour, 255);
        onWide(rows[first], x, whole);
        x += whole; // and the pixel in which it ends is left as its edge
        if (end[first + 1] < from + (whole + 2) * step)
          setPixel(pixels, Math.min(x, scale.width - 1), colourOf(rows[first + 1]), PALEST);
        continue;
      }
      const last = Math.max(first, firstAtLeast(begin, to, first) - 1);
      const outside = Math.max(0, from - begin[first]) + Math.max(0, end[last] - to);
      const share = (before[last + 1] - before[first] - outside) / step;
      const middle = Math.min(last, firstAtLeast(end, from + step / 2, first));
      setPixel(pixels, x, colourOf(rows[middle]), (PALEST + (255 - PALEST) * share) | 0);
      first = last;
    }
  }
}

class EventTrack {
  /**
   * @param {Float64Array} times
   * @param {Uint32Array} rows
   */
  constructor(times, rows) {
    this.rows = rows;
    this.time = pickRows(times, rows);
  }

  /**
   * The row of the nearest event within reach, or -1.
   * @param {number} time
   * @param {number} reach
   */
  rowAt(time, reach) {
    const next = firstAtLeast(this.time, time);
    const away = (/** @type {number} */ i) => Math.abs((this.time[i] ?? Infinity) - time);
    const nearest = away(next - 1) < away(next) ? next - 1 : next;
    return this.rows.length && away(nearest) <= reach ? this.rows[nearest] : -1;
  }

  /**
   * @param {Scale} scale
   * @param {(x: number, count: number) => void} visit each pixel that has events
   */
  count(scale, visit) {
    const { time } = this;
    const step = (scale.end - scale.begin) / scale.width;
    for (let first = firstAtLeast(time, scale.begin); time[first] <= scale.end;) {
      const x = Math.min(Math.floor((time[first] - scale.begin) / step), scale.width - 1);
      const next = firstAtLeast(time, scale.begin + (x + 1) * step, first + 1);
      if (x >= 0) visit(x, next - first);
      first = next;
    }
  }

  /**
   * @param {Uint8ClampedArray} pixels
   * @param {Scale} scale
   * @param {number} colour
   */
  paint(pixels, scale, colour) {
    this.count(scale, (x, count) =>
      setPixel(pixels, x, colour, 150 + 15 * (32 - Math.clz32(count))),
    );
  }
}
