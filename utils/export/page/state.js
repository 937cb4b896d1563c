// What the reader has chosen, and what follows from it. Every change goes through update().
import { allFrames, data, readEntries } from './data.js';
import { invertTree, outermostPaths, readTree } from './tree.js';

/**
 * @import { Entry, Frame, Kind } from './data.js'
 * @import { CallPath } from './tree.js'
 */

/** @type {CallPath[]} */
let topDown = [];
/** @type {((changes: Partial<typeof state>) => void)[]} */
const listeners = [];

export const state = {
  view: 'flame',
  profile: data.profiles[0],
  side: data.traces.length - 1,
  onCpu: false,
  inverted: false,
  query: '',
  highlight: /** @type {Kind | undefined} */ (undefined),
  isDark: matchMedia('(prefers-color-scheme: dark)').matches,

  // The first update() sets the rest.
  root: /** @type {CallPath} */ ({}),
  zoom: /** @type {CallPath} */ ({}),
  selected: /** @type {CallPath} */ ({}),
  rows: /** @type {Entry[]} */ ([]),
  matches: /** @type {Set<Frame> | undefined} */ (undefined),
};

/** @param {string} query  part of a name, or if no name has it, a regular expression */
function framesMatching(query) {
  const functions = allFrames.filter((frame) => frame.kind !== 'program' && frame.kind !== 'folded');
  const lowered = query.toLowerCase();
  const found = functions.filter((frame) => frame.name.toLowerCase().includes(lowered));
  if (found.length) return new Set(found);
  try {
    const pattern = new RegExp(query, 'i');
    return new Set(functions.filter((frame) => pattern.test(frame.name)));
  } catch {
    return new Set(found);
  }
}

/** @param {Partial<typeof state>} changes */
export function update(changes) {
  Object.assign(state, changes);
  const hasNewTree = 'profile' in changes || 'side' in changes || 'onCpu' in changes;
  const keepsZoom = topDown.length > 0 && !('inverted' in changes);
  if (hasNewTree) {
    topDown = readTree(state.profile, state.onCpu, state.side);
    state.rows = readEntries(state.profile.rows, state.onCpu, (frame, costs) => ({ frame, costs }))
      .filter((row) => !state.onCpu || row.frame.kind !== 'off-cpu');
  }
  if (hasNewTree || 'inverted' in changes) {
    state.root = state.inverted ? invertTree(topDown) : topDown[0];
    state.zoom = state.selected = keepsZoom ? state.root.follow(state.zoom) : state.root;
  }
  if ('query' in changes) state.matches = state.query ? framesMatching(state.query) : undefined;
  for (const listener of listeners) listener(changes);
}

/** @param {(typeof listeners)[number]} listener */
export function onUpdate(listener) {
  listeners.push(listener);
}

/** @param {CallPath | undefined} path */
export function zoomTo(path) {
  if (path?.size) update({ zoom: path, selected: path });
}

/** The time in which a match of the search was on the stack. */
export function matchedTime() {
  return outermostPaths(topDown[0], state.matches ?? new Set()).reduce((sum, path) => sum + path.size, 0);
}

/** @param {Frame} frame  @returns {boolean} whether the search or the highlight sets it back */
export function isMuted(frame) {
  return (state.matches ? !state.matches.has(frame) : false) || (state.highlight ? frame.kind !== state.highlight : false);
}
