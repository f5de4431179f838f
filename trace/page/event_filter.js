// Which events a filter's words find. All must hold, in any case:
//   word        is part of the event's or task's name or of a text, or equals a number
//   field=value equals that field, or else the event's cpu, pid or comm
//   -word       does not hold
"use strict";

/** @typedef {(row: number) => boolean} EventTest */

/**
 * @param {Trace} trace
 * @param {string} word
 * @param {(text: string) => boolean} fits
 * @returns {(cell: number) => boolean}
 */
function cellTest(trace, word, fits) {
  const texts = Uint8Array.from(trace.texts, (text) => +fits(text.toLowerCase()));
  const doubled = /^(\d+|0x[\da-f]+)$/.test(word) ? 2 * Number(word) : -1;
  return (cell) => (cell & 1 ? !!texts[(cell - 1) / 2] : cell === doubled);
}

/**
 * @param {Trace} trace
 * @param {string} word
 * @returns {EventTest}
 */
function wordTest(trace, word) {
  const { events, types, tasks, cells, firstCell } = trace;
  const isNumber = /^\d+$/.test(word);
  const fits = (/** @type {string} */ text) =>
    isNumber ? text === word : text.toLowerCase().includes(word);
  const byType = types.name.map((name, type) => fits(`${types.system[type]}:${name}`));
  const byTask = Array.from(tasks.tid, (tid, task) =>
    fits(isNumber ? String(tid) : trace.taskName(task)),
  );
  const holds = cellTest(trace, word, fits);
  return (row) => {
    if (byType[events.type[row]] || byTask[events.task[row]]) return true;
    const past = firstCell[row] + types.fields[events.type[row]];
    for (let cell = firstCell[row]; cell < past; cell++) if (holds(cells[cell])) return true;
    return false;
  };
}

/**
 * @param {Trace} trace
 * @param {string} field
 * @param {string} value
 * @returns {EventTest}
 */
function fieldTest(trace, field, value) {
  const { events, tasks, cells, firstCell } = trace;
  const places = trace.fieldNames.map((names) =>
    names.findIndex((name) => name.toLowerCase() === field),
  );
  const holds = cellTest(trace, value, (text) => text === value);
  /** @type {Map<string, (row: number) => number>} */
  const common = new Map([
    ["cpu", (row) => 2 * events.cpu[row]],
    ["pid", (row) => 2 * tasks.tid[events.task[row]]],
    ["comm", (row) => 2 * tasks.comm[events.task[row]] + 1],
  ]);
  const otherwise = common.get(field);
  return (row) => {
    const place = places[events.type[row]];
    return place >= 0 ? holds(cells[firstCell[row] + place]) : !!otherwise && holds(otherwise(row));
  };
}

/**
 * @param {Uint32Array} rows
 * @param {EventTest} test
 */
function keepRows(rows, test, wanted = true) {
  const kept = new Uint32Array(rows.length);
  let count = 0;
  for (let i = 0; i < rows.length; i++) if (test(rows[i]) === wanted) kept[count++] = rows[i];
  return kept.subarray(0, count);
}

/**
 * @param {Trace} trace
 * @param {string} filter
 */
function filterEvents(trace, filter) {
  let rows = allRows(trace.events.time.length);
  for (const typed of filter.toLowerCase().match(/\S+/g) ?? []) {
    const word = typed.replace(/^-/, "");
    const [, field, value] = word.match(/^(\w+)==?(.*)$/) ?? [];
    if (word)
      rows = keepRows(
        rows,
        field ? fieldTest(trace, field, value) : wordTest(trace, word),
        word === typed,
      );
  }
  return rows;
}
