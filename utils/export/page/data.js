// What utils/export/page.c wrote after the page. Times are in nanoseconds, and so-called times of a
// measure with a weight are bytes or allocations.

/**
 * @typedef {'own' | 'system' | 'third-party' | 'off-cpu' | 'program' | 'folded' | 'language'} Kind
 * @typedef {{calls: number, total: number, self: number, offCpu: number,
 *            totalEstimates: number, selfEstimates: number}} Cost  the last two count calls
 * @typedef {{frame: Frame, costs: Cost[]}} Entry  has a cost for each trace
 * @typedef {{directory: string, program: string, command: string, date: string}} Trace
 *
 * @typedef {object} Frame
 * @property {Kind} kind
 * @property {string} name
 * @property {string} module
 * @property {string[]} sources  for each trace
 * @property {string[]} marks  the same, or none: what --budget has done to its row
 * @property {(keyof Cost)[]} noisy  the figures whose difference may be noise
 * @property {boolean} isSampled  it has times, but no count of calls
 * @property {{total: Spread, self: Spread}} [spreads]  over the members of a merged trace
 *
 * @typedef {{least: number, mean: number, most: number, slowest: string}} Spread
 * @typedef {{host?: Frame, hostName: string, name: string, file: string, number: number, time: number,
 *            text: string, count?: number}} Line  `name` differs from `hostName` if it was inlined
 *
 * @typedef {object} Profile  of the whole, of one member of a merged trace, or of one thread
 * @property {Measure} measure
 * @property {number} tid  0 unless it is of a thread
 * @property {string} name
 * @property {number[]} paths  for each: its parent, its frame, and four numbers for each trace
 * @property {number[]} rows  the same, of the table
 * @property {number[]} [pathEstimates]  for each path and trace, the other two numbers of its Cost
 * @property {number[]} [rowEstimates]
 * @property {number} omittedPaths
 * @property {boolean} [omitsMore] omittedPaths is only a lower bound
 * @property {number} longestOmitted
 * @property {number} omittedRows
 *
 * @typedef {object} StoredMeasure
 * @property {{name: string, title: string, isBytes: boolean}} [weight]  none for time
 * @property {Profile[]} profiles  the whole comes first
 * @property {[number, string, string, number, string[], string[]?][]} frames
 * @property {[frame: number, total: StoredSpread, self: StoredSpread][]} spreads
 * @property {{time: number, omitted: number, remarks: string[],
 *             rows: [number, string, string, string, number, number, string, number?][]}[]} lines  for each trace
 * @property {string[]} warnings
 * @property {number} traceCount  of the members
 * @property {number} omittedTraces
 * @property {number} threadCount
 * @property {number} omittedThreads
 *
 * @typedef {[number, number, number, string]} StoredSpread
 * @typedef {StoredMeasure & {allFrames: Frame[],
 *           hotLines: {time: number, omitted: number, remarks: string[], rows: Line[]}[]}} Measure
 */

/** @type {Kind[]} */
export const KINDS = ['own', 'system', 'third-party', 'off-cpu', 'program', 'folded', 'language'];
const TOTAL_IS_NOISE = 1, SELF_IS_NOISE = 2, IS_SAMPLED = 4;

/** @type {StoredMeasure & {moreMeasures: StoredMeasure[], firstMeasure: number, traces: Trace[]}} */
export const data = JSON.parse(document.getElementById('data')?.textContent ?? '');

/** @type {Map<string, Frame>} those of earlier measures, so that the zoom survives a change of measure */
const knownFrames = new Map();

/** @param {StoredMeasure['frames']} stored  @returns {Frame[]} */
function readFrames(stored) {
  const keys = data.moreMeasures.length ? stored.map(([kind, name, , , sources]) => JSON.stringify([kind, name, sources])) : [];
  const frames = stored.map(([kind, name, module, flags, sources, marks = []], index) => knownFrames.get(keys[index]) ?? {
    kind: KINDS[kind], name, module, sources, marks, isSampled: Boolean(flags & IS_SAMPLED),
    noisy: /** @type {(keyof Cost)[]} */ ([flags & TOTAL_IS_NOISE && 'total', flags & SELF_IS_NOISE && 'self'].filter(Boolean)),
  });
  keys.forEach((key, index) => knownFrames.set(key, frames[index]));
  return frames;
}

/** @param {StoredSpread} stored */
function readSpread([least, mean, most, slowest]) {
  return { least, mean, most, slowest };
}

/** @param {StoredMeasure} stored  @returns {Measure} */
function readMeasure(stored) {
  const allFrames = readFrames(stored.frames);
  const hotLines = stored.lines.map((lines) => ({
    ...lines,
    rows: lines.rows.map(([host, hostName, name, file, number, time, text, count]) =>
      ({ host: host ? allFrames[host] : undefined, hostName, name, file, number, time, text, count })),
  }));
  const measure = { ...stored, allFrames, hotLines };

  for (const [frame, total, self] of stored.spreads) allFrames[frame].spreads = { total: readSpread(total), self: readSpread(self) };
  for (const profile of stored.profiles) profile.measure = measure;
  return measure;
}

export const measures = [data, ...data.moreMeasures].map(readMeasure);

export const foldedFrame = measures[0].allFrames[1];

export const isDiff = data.traces.length > 1;

/** @param {Cost} cost  @param {Frame} frame */
function leaveOutOffCpu(cost, frame) {
  cost.total -= cost.offCpu;
  if (frame.kind === 'off-cpu' || frame.kind === 'folded') cost.self = cost.total;
  cost.offCpu = 0;
}

/**
 * @template T
 * @param {Profile} profile
 * @param {'paths' | 'rows'} list
 * @param {boolean} onCpu  leaves out the time off the CPU
 * @param {(frame: Frame, costs: Cost[], parent: T | undefined) => T} make
 */
export function readEntries(profile, list, onCpu, make) {
  const numbers = profile[list], estimates = list === 'paths' ? profile.pathEstimates : profile.rowEstimates;
  const { allFrames } = profile.measure;
  /** @type {T[]} */
  const entries = [];
  for (let at = 0, estimate = 0; at < numbers.length; ) {
    const parent = entries[numbers[at++]], frame = allFrames[numbers[at++]];
    const costs = data.traces.map(() => ({
      calls: numbers[at++], total: numbers[at++], self: numbers[at++], offCpu: numbers[at++],
      totalEstimates: estimates?.[estimate++] ?? 0, selfEstimates: estimates?.[estimate++] ?? 0,
    }));
    if (onCpu) for (const cost of costs) leaveOutOffCpu(cost, frame);
    entries.push(make(frame, costs, parent));
  }
  return entries;
}

/** @param {Profile} profile  @returns {Cost} of the whole, in the last trace that has any */
export function costOfProfile(profile) {
  const root = { ...profile, paths: profile.paths.slice(0, 2 + 4 * data.traces.length) };
  const [costs] = readEntries(root, 'paths', false, (_, each) => each);
  return costs.findLast((cost) => cost.total) ?? costs[0];
}

/** Names a profile in the address, and is the same under every measure. @param {Profile} profile */
export function partOf({ tid, name }) {
  return tid || !name ? String(tid) : `trace ${name}`;
}
