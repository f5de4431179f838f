// The tables that op_write_html_data.c packed into the page.
"use strict";

/** @typedef {Record<string, Record<string, Float64Array | string[]>>} Tables */

class ByteReader {
  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.bytes = bytes;
    this.at = 0;
  }

  /** LEB128. Shifts would overflow at 32 bits. */
  number() {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      const byte = this.bytes[this.at++];
      value += (byte & 127) * scale;
      if (!(byte & 128)) return value;
    }
  }

  /** @param {number} size */
  characters(size) {
    const bytes = this.bytes.subarray(this.at, (this.at += size));
    return new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes);
  }

  text() {
    const size = this.bytes.indexOf(0, this.at) + 1 - this.at;
    return this.characters(size).slice(0, -1);
  }

  /** @param {number} count */
  numbers(count) {
    const numbers = new Float64Array(count);
    for (let i = 0; i < count; i++) numbers[i] = this.number();
    return numbers;
  }

  /** @param {number} count */
  reals(count) {
    const cells = new DataView(this.bytes.buffer, this.at, 4 * count);
    this.at += cells.byteLength;
    return new Float64Array(count).map((_, i) => cells.getFloat32(4 * i, true));
  }

  table() {
    const names = this.text().split(" ");
    const rows = this.number();
    /** @type {Tables[string]} */
    const table = {};
    for (const name of names) {
      const size = this.number();
      if (name.endsWith("$"))
        table[name.slice(0, -1)] = this.characters(size).split("\0", rows);
      else if (name.endsWith(".")) table[name.slice(0, -1)] = this.reals(rows);
      else table[name] = this.numbers(rows);
    }
    return table;
  }
}

/** @param {string} base64 */
async function unpack(base64) {
  const binary = atob(base64);
  const packed = new Uint8Array(binary.length);
  for (let i = 0; i < binary.length; i++) packed[i] = binary.charCodeAt(i);
  // TypeScript 4.8 does not know this class.
  const inflater = new (/** @type {any} */ (window).DecompressionStream)("deflate");
  const writer = inflater.writable.getWriter();
  const [bytes] = await Promise.all([
    new Response(inflater.readable).arrayBuffer(),
    writer.write(packed),
    writer.close(),
  ]);
  return new Uint8Array(bytes);
}

/** @returns {Promise<Tables>} */
async function readTables() {
  const holder = byId("data");
  const reader = new ByteReader(await unpack(holder.textContent ?? ""));
  /** @type {Tables} */
  const tables = {};
  holder.remove();
  while (reader.at < reader.bytes.length) tables[reader.text()] = reader.table();
  return tables;
}

/**
 * Give the tables to a page. data-ready then tells programs that it is drawn.
 * @param {(tables: any) => void} show
 */
async function startPage(show) {
  followTheme();
  try {
    show(await readTables());
    document.body.dataset.ready = "yes";
  } catch (error) {
    byId("title").textContent = "This page cannot be shown";
    byId("summary").textContent =
      `The file is damaged, or the browser is from before 2023 (${error}).`;
    document.body.dataset.ready = "failed";
  }
}
