// The stretch of time in view and the one selected: at and range in the URL.
"use strict";

const SHORTEST_WINDOW = 100; // nanoseconds
const SETTLING_TIME = 150; // milliseconds; browsers ration changes of the URL

class TimeWindow {
  /**
   * @param {Trace} trace
   * @param {() => void} onMove
   */
  constructor(trace, onMove) {
    this.trace = trace;
    this.onMove = onMove;
    this.begin = trace.begin;
    this.end = trace.end;
    this.timer = 0;
    view.watch(["at"], () => {
      if (view.get("at") !== this.key()) this.place(...(this.stretch("at") ?? this.whole()));
    });
  }

  get length() {
    return this.end - this.begin;
  }

  /** @returns {[number, number]} */
  whole() {
    return [this.trace.begin, this.trace.end];
  }

  /**
   * @param {string} key
   * @returns {[number, number] | null}
   */
  stretch(key) {
    const [begin, end] = view.numbers(key);
    return begin < end && Number.isFinite(end) ? [begin, end] : null;
  }

  selected() {
    return this.stretch("range");
  }

  /**
   * @param {number} from
   * @param {number} to on either side of it
   */
  select(from, to) {
    const within = (/** @type {number} */ time) =>
      Math.round(Math.max(this.trace.begin, Math.min(time, this.trace.end)));
    const [begin, end] = [Math.min(from, to), Math.max(from, to)].map(within);
    view.set({ range: begin < end ? `${begin}.${end}` : "" }, true);
  }

  key() {
    const isWhole = this.length >= this.trace.end - this.trace.begin;
    return isWhole ? "" : `${Math.round(this.begin)}.${Math.round(this.end)}`;
  }

  /** @param {number} length */
  allowed(length) {
    return Math.min(Math.max(length, SHORTEST_WINDOW), this.trace.end - this.trace.begin);
  }

  /**
   * @param {number} begin
   * @param {number} end
   */
  place(begin, end) {
    const length = this.allowed(end - begin);
    clearTimeout(this.timer);
    this.begin = Math.max(this.trace.begin, Math.min(begin, this.trace.end - length));
    this.end = this.begin + length;
    this.onMove();
  }

  /**
   * As part of a gesture: the URL follows once that rests.
   * @param {number} begin
   * @param {number} end
   */
  glide(begin, end) {
    this.place(begin, end);
    this.timer = setTimeout(() => view.set({ at: this.key() }), SETTLING_TIME);
  }

  /**
   * As a step that Back undoes.
   * @param {number} begin
   * @param {number} end
   * @param {Record<string, string | number>} alsoSet
   */
  jump(begin, end, alsoSet = {}) {
    view.set({ at: this.key() });
    this.place(begin, end);
    view.set({ at: this.key(), ...alsoSet }, true);
  }

  /** @param {number} share of the window */
  pan(share) {
    this.glide(this.begin + share * this.length, this.end + share * this.length);
  }

  /** @param {number} factor of the length; the time at `share` of the window stays put */
  zoom(factor, share = 0.5) {
    const length = this.allowed(this.length * factor);
    const begin = this.begin + share * (this.length - length);
    this.glide(begin, begin + length);
  }

  /** @param {number} time */
  holds(time) {
    return time >= this.begin && time <= this.end;
  }

  /** @param {number} time */
  centre(time) {
    this.glide(time - this.length / 2, time + this.length / 2);
  }
}
