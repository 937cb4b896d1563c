// devtools.js FILE: each node of a .cpuprofile as DevTools sees it: its names, and its self time in ms,
// both by its hits and by the frames of the flame chart.
const fs = require("node:fs");

async function main(file) {
  const { CPUProfileDataModel } = await import(
    require.resolve("@paulirish/trace_engine/models/cpu_profile/CPUProfileDataModel.js")
  );
  const model = new CPUProfileDataModel(JSON.parse(fs.readFileSync(file, "utf8")));
  const charted = new Map();
  const rows = [];
  model.forEachFrame(
    () => {},
    (depth, node, index, start, total, self) => charted.set(node, (charted.get(node) ?? 0) + self),
  );
  for (const node of model.nodes()) {
    const names = [];
    for (let frame = node; frame.parent; frame = frame.parent) names.unshift(frame.functionName);
    if (names.length) rows.push([names, node.self, charted.get(node) ?? 0, node.url, node.lineNumber]);
  }
  console.log(JSON.stringify(rows));
}

main(process.argv[2]);
