// Where a click, a key or a link zooms to.
import { isDiff } from './data.js';
import { change, isPicture, state, update } from './state.js';

/**
 * @import { Entry } from './data.js'
 * @import { CallPath } from './tree.js'
 * @typedef {'total' | 'self' | 'calls'} Figure
 */

/** Leaves a table, which has no zoom. @param {CallPath | undefined} path */
export function zoomTo(path) {
  if (path?.size) update({ view: isPicture() ? state.view : 'flame', zoom: path, selected: path });
}

export function zoomOut() {
  const wider = state.scope.parent;
  if (state.zoom === state.root && wider) change({ scope: wider });
  zoomTo(state.zoom.parent ?? state.root);
}

export function resetZoom() {
  change({ scope: state.paths[0] });
  update({ zoom: state.root, selected: state.root });
}

/** @param {Entry} entry  @param {Figure} key */
export function changeOf({ costs }, key) {
  return costs[1][key] - costs[0][key];
}

/**
 * The function's path that has most of the figure, or in a comparison, most of its change.
 * @param {Entry} row  @param {Figure} key
 */
export function chiefPathOf(row, key) {
  const direction = isDiff ? Math.sign(changeOf(row, key)) : 0;
  const score = (/** @type {CallPath} */ path) => (direction ? direction * changeOf(path, key) : path.costs[state.side][key]);
  const paths = state.paths.filter((path) => path.frame === row.frame && path.costs.some((cost) => cost.total));
  return paths.length ? paths.reduce((best, path) => (score(path) > score(best) ? path : best)) : undefined;
}

/**
 * Changes the side, or turns the tree back, if the picture would otherwise lack the function.
 * @param {Entry} row  @param {Figure} key
 * @returns {boolean} false if no picture has it
 */
export function zoomToFunction(row, key) {
  const position = state.paths.indexOf(/** @type {CallPath} */ (chiefPathOf(row, key)));
  if (position < 0) return false;
  if (!state.paths[position].size) change({ side: 1 - state.side });
  change({ scope: state.paths[0] });

  const inverted = state.inverted && state.root.children.find((path) => path.frame === row.frame && path.size);
  if (!inverted) change({ inverted: false });
  zoomTo(inverted || state.paths[position]);
  return true;
}

/** @param {1 | -1} direction  @returns {Entry[]} those whose self time grew, or shrank: the most first */
export function changedRows(direction) {
  const amountOf = (/** @type {Entry} */ row) => direction * changeOf(row, 'self');
  return state.rows.filter((row) => amountOf(row) > 0).sort((left, right) => amountOf(right) - amountOf(left));
}
