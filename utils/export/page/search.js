// The matches of the search: their time, and going from one to the next.
import { byId, element, figure } from './dom.js';
import { countOf, formatCount, formatShare } from './format.js';
import { change, isPicture, state, wholeSize } from './state.js';
import { outermostPaths } from './tree.js';
import { zoomTo, zoomToFunction } from './zoom.js';

/**
 * @import { Frame } from './data.js'
 * @import { CallPath } from './tree.js'
 */

/** @type {{root?: CallPath, matches?: Set<Frame>, time?: number, paths?: CallPath[]}} */
let lastFound = {};

/** What has been worked out for this tree and this search. */
function found() {
  const { root, matches } = state;
  if (lastFound.root !== root || lastFound.matches !== matches) lastFound = { root, matches };
  return lastFound;
}

/**
 * Functions of just that name come first, recursive calls last, and otherwise the largest first.
 * An inverted tree has each function once, below its root.
 */
function findMatchedPaths() {
  const name = state.query.trim().toLowerCase(), matches = state.matches ?? new Set();
  const exact = new Set([...matches].filter((frame) => frame.name.toLowerCase() === name));
  /** @type {Map<Frame, number>} how often each is on the stack */
  const open = new Map();
  const ranked = [];
  /** @type {(CallPath | Frame)[]} a frame stands for the end of its call */
  const waiting = [...state.root.children];

  for (let next; (next = waiting.pop()); ) {
    if (!('frame' in next)) {
      open.set(next, (open.get(next) ?? 0) - 1);
      continue;
    }
    if (next.size && matches.has(next.frame)) {
      const depth = open.get(next.frame) ?? 0;
      ranked.push({ path: next, rank: (depth ? 2 : 0) + (exact.has(next.frame) ? 0 : 1) });
      open.set(next.frame, depth + 1);
      waiting.push(next.frame);
    }
    if (!state.inverted) for (const child of next.children) waiting.push(child);
  }
  return ranked.sort((left, right) => left.rank - right.rank || right.path.size - left.path.size).map(({ path }) => path);
}

function matchedPaths() {
  return (found().paths ??= findMatchedPaths());
}

function matchedRows() {
  return state.matches ? state.rows.filter((row) => state.matches?.has(row.frame)) : [];
}

/** @param {1 | -1} step */
export function zoomToMatch(step) {
  const [row] = matchedRows();
  if (!row) return;
  change({ scope: state.paths[0] });

  const paths = matchedPaths(), at = isPicture() ? paths.indexOf(state.zoom) : -1;
  if (paths.length) zoomTo(paths.at(at < 0 ? Math.min(step, 0) : (at + step) % paths.length));
  else if (!zoomToFunction(row, 'total')) zoomTo(state.zoom);
}

export function showMatches() {
  const { matches, profile, zoom } = state, count = matchedRows().length;
  if (!matches || !count) {
    byId('matched').textContent = matches && state.view !== 'lines' ? 'No match' : '';
    return;
  }
  found().time ??= outermostPaths(state.paths[0], matches).reduce((sum, path) => sum + path.size, 0);

  const at = isPicture() && matches.has(zoom.frame) ? matchedPaths().indexOf(zoom) : -1;
  byId('matched').replaceChildren(
    at < 0 ? '' : `${formatCount(at + 1)} of ${formatCount(matchedPaths().length)} · `,
    element('b', '', profile.omittedPaths ? '≥ ' : '', figure(found().time ?? 0, (time) => formatShare(time, wholeSize()))),
    at < 0 ? ` in ${countOf(count, 'function')}` : '');
}
