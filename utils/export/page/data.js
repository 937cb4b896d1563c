// What utils/export/page.c wrote after the page. Times are in nanoseconds.

/**
 * @typedef {'own' | 'system' | 'third-party' | 'off-cpu' | 'program' | 'folded'} Kind
 * @typedef {{kind: Kind, name: string, module: string, source: string, mark?: string}} Frame
 * @typedef {{calls: number, total: number, self: number, offCpu: number}} Cost
 * @typedef {{frame: Frame, costs: Cost[]}} Entry  has a cost for each trace
 * @typedef {{directory: string, program: string, command: string, date: string, losses: string[]}} Trace
 *
 * @typedef {object} Profile  of all threads, or of one
 * @property {number} tid
 * @property {string} name
 * @property {number[]} paths  for each: its parent, its frame, and four numbers for each trace
 * @property {number[]} rows  the same, of the table
 * @property {number} omittedPaths
 * @property {boolean} [omitsMore] omittedPaths is only a lower bound
 * @property {number} longestOmitted
 * @property {number} omittedRows
 */

/** @type {Kind[]} */
const KINDS = ['own', 'system', 'third-party', 'off-cpu', 'program', 'folded'];

/**
 * @type {{profiles: Profile[], frames: [number, string, string, string, string?][], traces: Trace[],
 *         threadCount: number, omittedThreads: number}}
 */
export const data = JSON.parse(document.getElementById('data')?.textContent ?? '');

/** @type {Frame[]} */
export const allFrames = data.frames
  .map(([kind, name, module, source, mark]) => ({ kind: KINDS[kind], name, module, source, mark }));

export const foldedFrame = allFrames[1];

export const isDiff = data.traces.length > 1;

/**
 * @param {number[]} numbers
 * @param {number} at
 * @param {Frame} frame
 * @param {boolean} onCpu
 * @returns {Cost}
 */
function readCost(numbers, at, frame, onCpu) {
  const cost = { calls: numbers[at], total: numbers[at + 1], self: numbers[at + 2], offCpu: numbers[at + 3] };
  if (onCpu) {
    cost.total -= cost.offCpu;
    if (frame.kind === 'off-cpu' || frame.kind === 'folded') cost.self = cost.total;
    cost.offCpu = 0;
  }
  return cost;
}

/**
 * @template T
 * @param {number[]} numbers  the paths or the rows of a profile
 * @param {boolean} onCpu  leaves out the time off the CPU
 * @param {(frame: Frame, costs: Cost[], parent: T | undefined) => T} make
 */
export function readEntries(numbers, onCpu, make) {
  /** @type {T[]} */
  const entries = [];
  for (let at = 0; at < numbers.length; at += 2 + 4 * data.traces.length) {
    const frame = allFrames[numbers[at + 1]];
    const costs = data.traces.map((_, side) => readCost(numbers, at + 2 + 4 * side, frame, onCpu));
    entries.push(make(frame, costs, entries[numbers[at]]));
  }
  return entries;
}

/** @param {Profile} profile  @returns {Cost} of the whole, in the last trace that has any */
export function costOfProfile(profile) {
  const [costs] = readEntries(profile.paths.slice(0, 2 + 4 * data.traces.length), false, (_, each) => each);
  return costs.findLast((cost) => cost.total) ?? costs[0];
}
