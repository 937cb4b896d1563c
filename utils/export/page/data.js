// What utils/export/page.c wrote after the page. Times are in nanoseconds.

/**
 * @typedef {'own' | 'system' | 'third-party' | 'off-cpu' | 'program' | 'folded'} Kind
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
 *
 * @typedef {object} Profile  of all threads, or of one
 * @property {number} tid
 * @property {string} name
 * @property {number[]} paths  for each: its parent, its frame, and four numbers for each trace
 * @property {number[]} rows  the same, of the table
 * @property {number[]} [pathEstimates]  for each path and trace, the other two numbers of its Cost
 * @property {number[]} [rowEstimates]
 * @property {number} omittedPaths
 * @property {boolean} [omitsMore] omittedPaths is only a lower bound
 * @property {number} longestOmitted
 * @property {number} omittedRows
 */

/** @type {Kind[]} */
export const KINDS = ['own', 'system', 'third-party', 'off-cpu', 'program', 'folded'];
const TOTAL_IS_NOISE = 1, SELF_IS_NOISE = 2;

/**
 * @type {{profiles: Profile[], frames: [number, string, string, number, string[], string[]?][],
 *         traces: Trace[], warnings: string[], threadCount: number, omittedThreads: number}}
 */
export const data = JSON.parse(document.getElementById('data')?.textContent ?? '');

/** @type {Frame[]} */
export const allFrames = data.frames.map(([kind, name, module, flags, sources, marks = []]) => ({
  kind: KINDS[kind], name, module, sources, marks,
  noisy: /** @type {(keyof Cost)[]} */ ([flags & TOTAL_IS_NOISE && 'total', flags & SELF_IS_NOISE && 'self'].filter(Boolean)),
}));

export const foldedFrame = allFrames[1];

export const isDiff = data.traces.length > 1;

/** @param {Cost} cost  @param {Frame} frame */
function leaveOutOffCpu(cost, frame) {
  cost.total -= cost.offCpu;
  if (frame.kind === 'off-cpu' || frame.kind === 'folded') cost.self = cost.total;
  cost.offCpu = 0;
}

/**
 * @template T
 * @param {number[]} numbers  the paths or the rows of a profile
 * @param {number[] | undefined} estimates  of the same
 * @param {boolean} onCpu  leaves out the time off the CPU
 * @param {(frame: Frame, costs: Cost[], parent: T | undefined) => T} make
 */
export function readEntries(numbers, estimates, onCpu, make) {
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
  const [costs] = readEntries(profile.paths.slice(0, 2 + 4 * data.traces.length), undefined, false, (_, each) => each);
  return costs.findLast((cost) => cost.total) ?? costs[0];
}
