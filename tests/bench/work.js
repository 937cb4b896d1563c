// Three kinds of work take turns in short callbacks of the event loop. It prints the milliseconds of each.
const fs = require('fs');

function fibo(n) {
  return n < 2 ? n : fibo(n - 1) + fibo(n - 2);
}

function compute() {
  return fibo(21);
}

function allocate() {
  const rows = [];
  for (let id = 0; id < 100; id++) rows.push({ id, name: `row ${id}` });
  return JSON.parse(JSON.stringify(rows)).length;
}

function callSystem() {
  for (let i = 0; i < 20; i++) fs.fstatSync(1);
}

const parts = [compute, allocate, callSystem];
const times = { compute: 0, allocate: 0, callSystem: 0 };
let turns = 0;

setImmediate(function turn() {
  const part = parts[turns % parts.length];
  const start = performance.now();
  part();
  times[part.name] += performance.now() - start;
  if (++turns < 15000) setImmediate(turn);
  else console.log(JSON.stringify(times));
});
