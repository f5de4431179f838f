// ClickHouse's HTTP interface, as far as we use it, in front of the engine that the
// npm package chdb embeds. Only the SQL and the formats are the real thing.
// usage: node chdb_server.js PACKAGE_DIRECTORY DATA_DIRECTORY PORT
"use strict";
const { execFileSync } = require("child_process");
const fs = require("fs");
const http = require("http");

const [packageDirectory, folder, port] = process.argv.slice(2);
const session = new (require(packageDirectory).Session)(`${folder}/data`);
const NO_SETTING = /^(query|wait_end_of_query|decompress)$|_(structure|format)$/;

const run = async (sql) => (await session.queryAsync(sql, { format: "TSV" })).bytes();

/** @param {string} into @param {string} format @param {Buffer} rows */
function insert(into, format, rows) {
  fs.writeFileSync(`${folder}/rows`, rows);
  return run(`${into} FROM INFILE '${folder}/rows' FORMAT ${format}`);
}

/** Frames of a checksum, a method, two sizes and zstd. @param {Buffer} body */
function unpack(body) {
  const blocks = [];
  for (let at = 0, end; at < body.length; at = end) {
    end = at + 16 + body.readUInt32LE(at + 17);
    const input = body.subarray(at + 25, end);
    blocks.push(execFileSync("zstd", ["-dc"], { input, maxBuffer: 1 << 30 }));
  }
  return Buffer.concat(blocks);
}

/** @param {URLSearchParams} parameters @param {string} boundary @param {Buffer} form */
async function addTables(parameters, boundary, form) {
  for (const part of `\r\n${form.toString("latin1")}`.split(`\r\n--${boundary}`)) {
    const [, name, rows] = /; name="(\w+)".*?\r\n\r\n(.*)/s.exec(part) ?? [];
    if (!name) continue;
    await run(`DROP TEMPORARY TABLE IF EXISTS ${name}`);
    await run(`CREATE TEMPORARY TABLE ${name} (${parameters.get(`${name}_structure`)})`);
    const format = parameters.get(`${name}_format`);
    await insert(`INSERT INTO ${name}`, format, Buffer.from(rows, "latin1"));
  }
}

/** @param {http.IncomingMessage} request @param {Buffer} body */
async function answer(request, body) {
  const parameters = new URL(request.url, "http://localhost").searchParams;
  const boundary = /boundary=(.*)/.exec(request.headers["content-type"] ?? "");
  const query = parameters.get("query");

  for (const [name, value] of parameters)
    if (!NO_SETTING.test(name)) await run(`SET ${name} = '${value}'`);
  if (parameters.has("decompress")) body = unpack(body);
  if (boundary) await addTables(parameters, boundary[1], body);
  const [, into, format] = /^(INSERT .*) FORMAT (\w+)$/s.exec(query ?? "") ?? [];
  return into ? insert(into, format, body) : run(query ?? body.toString());
}

let latest = Promise.resolve();

http
  .createServer(async (request, response) => {
    const chunks = [];
    for await (const chunk of request) chunks.push(chunk);
    latest = latest
      .then(() => answer(request, Buffer.concat(chunks)))
      .then((output) => response.end(output))
      .catch((error) => response.writeHead(500).end(error.message));
  })
  .listen(Number(port), "127.0.0.1");
