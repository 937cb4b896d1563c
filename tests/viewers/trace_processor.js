// trace_processor.js UI_FOLDER TRACE SQL...: the rows of each query, from the engine of Perfetto's UI.
const fs = require("node:fs");
const path = require("node:path");
const vm = require("node:vm");

const [APPEND, FINISH, QUERY] = [1, 2, 3];
const [NULL, INTEGER, DOUBLE] = [1, 2, 3];

function varint(number) {
  const bytes = [];
  for (; number >= 128; number = Math.floor(number / 128)) bytes.push((number % 128) + 128);
  return Buffer.from([...bytes, number]);
}

function field(number, value) {
  if (typeof value === "number") return Buffer.concat([varint(number * 8), varint(value)]);
  return Buffer.concat([varint(number * 8 + 2), varint(value.length), value]);
}

class Reader {
  constructor(bytes = Buffer.alloc(0)) {
    this.bytes = bytes;
    this.at = 0;
  }

  number() {
    let value = 0n;
    for (let shift = 0n, more = true; more; shift += 7n) {
      more = this.bytes[this.at] >= 128;
      value |= BigInt(this.bytes[this.at++] & 127) << shift;
    }
    return Number(BigInt.asIntN(64, value));
  }

  // The values of a message's fields with that number.
  static all(bytes, wanted) {
    const values = [];
    for (const reader = new Reader(bytes); reader.at < reader.bytes.length; ) {
      const tag = reader.number();
      let value = reader.number();
      if (tag % 8 === 2) value = bytes.subarray(reader.at, (reader.at += value));
      if (tag >> 3 === wanted) values.push(value);
    }
    return values;
  }
}

// The bundle expects to run in a web worker. Returns a function from a request to its replies.
async function startEngine(folder) {
  const worker = { self: globalThis, importScripts() {}, location: { href: "" } };
  worker.XMLHttpRequest = class {
    open(_, name) {
      this.response = fs.readFileSync(path.join(folder, name));
    }
    send() {}
  };
  Object.assign(globalThis, worker);
  vm.runInThisContext(fs.readFileSync(path.join(folder, "engine_bundle.js"), "utf8"));
  await new Promise(setImmediate);

  const received = [];
  const port = { postMessage: (bytes) => received.push(bytes) };
  let sequence = 0;
  globalThis.onmessage({ data: port });
  return (kind, body = Buffer.alloc(0)) => {
    port.onmessage({ data: field(1, Buffer.concat([field(1, sequence++), field(2, kind), body])) });
    return Reader.all(Buffer.concat(received.splice(0)), 1);
  };
}

function cellsOf(batch) {
  const part = (number) => Buffer.concat(Reader.all(batch, number));
  const integers = new Reader(part(2));
  const doubles = part(3);
  const strings = part(5).toString().split("\0").values();
  let doubleCount = 0;
  return Array.from(part(1), (type) => {
    if (type === NULL) return null;
    if (type === INTEGER) return integers.number();
    return type === DOUBLE ? doubles.readDoubleLE(8 * doubleCount++) : strings.next().value;
  });
}

function resultsOf(replies, number) {
  const results = replies.flatMap((reply) => Reader.all(reply, number));
  const error = results.flatMap((result) => Reader.all(result, 2)).join("");
  if (error) throw new Error(error);
  return results;
}

function query(ask, sql) {
  const results = resultsOf(ask(QUERY, field(103, field(1, Buffer.from(sql)))), 203);
  const width = Reader.all(results[0], 1).length;
  const cells = results.flatMap((result) => Reader.all(result, 3)).flatMap(cellsOf);
  return Array.from({ length: cells.length / width }, (_, row) => cells.slice(row * width, (row + 1) * width));
}

async function main(folder, trace, ...queries) {
  const print = console.log;
  console.log = console.error;
  const ask = await startEngine(folder);
  for await (const piece of fs.createReadStream(trace, { highWaterMark: 8 << 20 })) {
    resultsOf(ask(APPEND, field(101, piece)), 201);
  }
  ask(FINISH);
  print(JSON.stringify(queries.map((sql) => query(ask, sql))));
}

main(...process.argv.slice(2));
