// What the reader has chosen, and what follows from it. Every change goes through change().
import { data, measures, readEntries } from './data.js';
import { formatBytes, formatCount, formatTime } from './format.js';
import { invertTree, readTree } from './tree.js';

/**
 * @import { Entry, Frame, Kind } from './data.js'
 * @import { CallPath } from './tree.js'
 * @typedef {Partial<typeof state>} Changes
 */

/** @type {((changes: Changes) => void)[]} */
const listeners = [];

export const DEFAULTS = {
  view: 'flame',
  profile: measures[data.firstMeasure].profiles[0],
  side: data.traces.length - 1,
  onCpu: false,
  inverted: false,
  query: '',
  highlight: /** @type {Kind | ''} */ (''),
  theme: '', // or 'dark' or 'light', if it is not the system's
  sortedBy: '', // the title of a column, if it is not the usual one
  isAscending: false,
};

export const state = {
  ...DEFAULTS,

  // The first change() sets the rest.
  measure: DEFAULTS.profile.measure,
  isDark: false,
  /** Of the usual tree: the root first, and each parent before its children. */
  paths: /** @type {CallPath[]} */ ([]),
  /** The one of those whose calls are inverted. */
  scope: /** @type {CallPath} */ ({}),
  /** These three are of the tree that is shown. */
  root: /** @type {CallPath} */ ({}),
  zoom: /** @type {CallPath} */ ({}),
  selected: /** @type {CallPath} */ ({}),
  rows: /** @type {Entry[]} */ ([]),
  matches: /** @type {Set<Frame> | undefined} */ (undefined),
};

/** What percentages are a part of. */
export function wholeSize() {
  return state.paths[0].size;
}

/** A time, or what the measure has in its place. @param {number} amount */
export function formatAmount(amount) {
  const { weight } = state.measure;
  return !weight ? formatTime(amount) : weight.isBytes ? formatBytes(amount) : formatCount(amount);
}

/** The same in words. */
export function amountName() {
  const { weight } = state.measure;
  return !weight ? 'time' : weight.isBytes ? 'bytes' : 'allocations';
}

/** Whether all threads' times are shown, with those off the CPU, as `report` has them. */
export function isAsReported() {
  return state.profile === state.measure.profiles[0] && !state.onCpu && !state.measure.weight;
}

export function hasLines() {
  return state.measure.hotLines.some(({ rows }) => rows.some((line) => line.file));
}

/** As opposed to a table. */
export function isPicture() {
  return state.view !== 'table' && state.view !== 'lines';
}

export function isZoomed() {
  return state.zoom !== state.root || state.scope !== state.paths[0];
}

/** @param {string} query  part of a name, or if no name has it, a regular expression */
function framesMatching(query) {
  const functions = state.measure.allFrames.filter((frame) => frame.kind !== 'program' && frame.kind !== 'folded');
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

/**
 * Keeps the zoom as far as the new tree allows. Invert turns over the calls that are zoomed to, and
 * turning them back goes to the function that is zoomed to by then.
 * @param {typeof state} old
 */
function changeTree(old) {
  const isFirst = !old.paths.length, isTurned = old.inverted !== state.inverted, [whole] = state.paths;
  const here = (/** @type {CallPath} */ path) => (isFirst ? whole : whole.follow(path.stack()));

  state.scope = !state.inverted ? whole : here(isTurned ? old.zoom : state.scope);
  state.root = state.inverted ? invertTree(state.scope) : whole;
  if (isFirst || (state.inverted && (isTurned || old.scope.frame !== state.scope.frame))) state.zoom = state.root;
  else if (isTurned) state.zoom = here(old.zoom.origin ?? old.scope);
  else state.zoom = state.root.follow(old.zoom.stack());
  state.selected = state.zoom;
}

/** Shows nothing yet, so that several changes can be made in a row. @param {Changes} changes */
export function change(changes) {
  const old = { ...state };
  const differs = (/** @type {(keyof Changes)[]} */ ...keys) => keys.some((key) => old[key] !== state[key]);

  Object.assign(state, changes);
  state.measure = state.profile.measure;
  if (state.view === 'lines' && !hasLines()) state.view = DEFAULTS.view;
  if (differs('profile', 'side', 'onCpu') || !state.paths.length) {
    state.paths = readTree(state.profile, state.onCpu, state.side);
    state.rows = readEntries(state.profile, 'rows', state.onCpu, (frame, costs) => ({ frame, costs }))
      .filter((row) => !state.onCpu || row.frame.kind !== 'off-cpu');
  }
  if (differs('paths', 'inverted', 'scope')) changeTree(old);
  if (differs('query', 'measure')) state.matches = state.query.trim() ? framesMatching(state.query.trim()) : undefined;
  state.isDark = state.theme ? state.theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
}

/** @param {Changes} changes */
export function update(changes) {
  change(changes);
  for (const listener of listeners) listener(changes);
}

/** @param {(typeof listeners)[number]} listener */
export function onUpdate(listener) {
  listeners.push(listener);
}

/** @param {Frame} frame  @returns {boolean} whether the search or the highlight sets it back */
export function isMuted(frame) {
  return (state.matches ? !state.matches.has(frame) : false) || (state.highlight ? frame.kind !== state.highlight : false);
}
