// The figures of one call path, for the tooltip, and the panel that adds its stack and its callees.
import { isDiff } from './data.js';
import { byId, element, figure, withBar } from './dom.js';
import { countOf, formatCount, formatGrowth, formatShare, formatTime } from './format.js';
import { kindColor } from './palette.js';
import { state, update, zoomTo } from './state.js';
import { outermostPaths } from './tree.js';

/**
 * @import { Cost, Entry, Frame, Kind } from './data.js'
 * @import { CallPath } from './tree.js'
 */

/** @type {Record<Kind, string>} */
export const KIND_NAMES = {
  own: 'Own code',
  system: 'System libraries',
  'third-party': 'Third party',
  'off-cpu': 'Off the CPU',
  program: 'Program',
  folded: 'Several short callees, as one',
};
const MOST_CALLERS = 60, MOST_CALLEES = 8;

/** @param {Kind} kind  Its colour means something else in a comparison. */
export function swatch(kind) {
  if (isDiff) return '';
  const made = element('i', `swatch ${kind}`);
  made.style.backgroundColor = kindColor(kind, 0);
  return made;
}

/** @param {number} before  @param {number} after */
export function growth(before, after) {
  return element('span', after > before ? 'slower' : after < before ? 'faster' : '', formatGrowth(before, after));
}

/** @param {CallPath} path  @param {string} title  @param {keyof Cost} key */
function figureRow({ costs }, title, key) {
  const values = costs.map((cost) => cost[key]), isCount = key === 'calls';
  const remark = isDiff ? growth(values[0], values[1]) : isCount ? '' : formatShare(values[0], state.root.size);
  return element('tr', key, element('th', '', title),
    ...values.map((value) => element('td', '', figure(value, isCount ? formatCount : formatTime))),
    element('td', 'faint', remark));
}

/** @param {CallPath} path  @returns {HTMLElement[]} */
export function describe(path) {
  const { frame } = path, isProgram = frame.kind === 'program';
  const leaf = state.inverted && path.depth > 1 ? path.stack()[1] : undefined;
  const rows = [
    isDiff && element('tr', 'faint', ...['', 'Before', 'After', ''].map((title) => element('td', '', title))),
    (!state.inverted || isProgram) && figureRow(path, 'Total', 'total'),
    !isProgram && figureRow(path, 'Self', 'self'),
    frame.kind !== 'off-cpu' && path.costs.some((cost) => cost.offCpu) && figureRow(path, 'Off CPU', 'offCpu'),
    !isProgram && figureRow(path, 'Calls', 'calls'),
  ];
  return [
    element('h2', 'name', frame.name),
    element('p', 'faint', swatch(frame.kind), [KIND_NAMES[frame.kind], frame.module].filter(Boolean).join(' · ')),
    frame.source && element('p', 'source', frame.source),
    leaf && element('p', 'faint', `Of ${leaf.frame.name}, when called this way:`),
    element('table', 'figures', ...rows.filter((row) => row !== false)),
  ].filter((part) => part instanceof HTMLElement);
}

/** @param {Frame} frame  @param {() => CallPath | undefined} target  @param {(Node | string)[]} rest */
export function frameLink(frame, target, ...rest) {
  const button = element('button', '', swatch(frame.kind), element('span', 'name', frame.name), ...rest);
  const excuse = element('span', 'faint', '(not in the pictures)');
  button.title = frame.name;
  button.addEventListener('click', () => {
    const path = target();
    if (!path?.size) {
      button.append(excuse);
      return;
    }
    if (state.view === 'table') update({ view: 'flame' });
    zoomTo(path);
    byId('chart').focus();
  });
  return button;
}

/** @param {Frame} frame */
export function longestPathOf(frame) {
  return outermostPaths(state.root, new Set([frame])).at(0);
}

/** @param {Entry} entry  @param {'total' | 'self'} key */
function amount({ costs }, key) {
  return element('span', 'faint amount', isDiff ? growth(costs[0][key], costs[1][key]) : formatTime(costs[0][key]));
}

/** @param {CallPath} path  @param {number} repeats */
function pathLine(path, repeats) {
  const count = repeats > 1 ? element('span', 'faint', `×${formatCount(repeats)}`) : '';
  return element('li', '', frameLink(path.frame, () => path, count, amount(path, 'total')));
}

function hottestLines() {
  const selfOf = (/** @type {Entry} */ row) => row.costs[state.side].self;
  return state.rows.toSorted((left, right) => selfOf(right) - selfOf(left)).slice(0, MOST_CALLEES).map((row) =>
    withBar(element('li', '', frameLink(row.frame, () => longestPathOf(row.frame), amount(row, 'self'))),
      selfOf(row) / state.root.size));
}

/** @param {CallPath} path  @returns {HTMLElement[]} innermost first, with direct recursion as one line */
function stackLines(path) {
  const lines = [];
  /** @type {CallPath | undefined} */
  let at = path;
  for (; at && lines.length < MOST_CALLERS; at = at.parent) {
    let repeats = 1;
    for (; at.parent && at.parent.frame === at.frame; at = at.parent) repeats++;
    lines.push(pathLine(at, repeats));
  }
  if (at?.depth) lines.push(element('li', 'faint more', `and ${countOf(at.depth, 'more level')}`));
  return at ? [...lines, pathLine(state.root, 1)] : lines;
}

export function showDetails() {
  const { selected, inverted } = state;
  const children = selected.children.filter((child) => child.size), left = children.length - MOST_CALLEES;

  byId('selected').replaceChildren(...describe(selected));
  byId('stack').replaceChildren(...(selected.parent ? stackLines(selected) : inverted ? [] : hottestLines()));
  byId('stack-title').textContent = !selected.parent ? 'Most self time' : inverted ? 'Path to the callee' : 'Stack';
  byId('callees').replaceChildren(
    ...children.slice(0, MOST_CALLEES).map((child) => withBar(pathLine(child, 1), child.size / selected.size)),
    ...(left > 0 ? [element('li', 'faint more', `and ${formatCount(left)} more`)] : []));
  byId('callees-title').textContent = !inverted ? 'Callees' : selected.parent ? 'Callers' : 'Most self time';
}
