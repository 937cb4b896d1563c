// The panel beside the picture: the selected path, and lists that lead on from it.
import { isDiff } from './data.js';
import { costFigure, describe, frameLink, growth, noiseMark } from './details.js';
import { byId, element, figure, withBar } from './dom.js';
import { formatChange, formatCount } from './format.js';
import { hotLines, lineTime, placeOf } from './lines.js';
import { excessOf, selectedInMembers } from './members.js';
import { amountName, formatAmount, isAsReported, isZoomed, state, update, wholeSize } from './state.js';
import { changeOf, changedRows, zoomTo, zoomToFunction } from './zoom.js';

/**
 * @import { Entry } from './data.js'
 * @import { CallPath } from './tree.js'
 */

const FIRST_CALLERS = 60, FIRST_CALLEES = 8, FIRST_CHANGES = 5, MORE_AT_ONCE = 200;

/**
 * Shows the first lines, and a button for more. The style sheet hides an empty list.
 * @template T
 * @param {string} id  @param {string} title  @param {T[]} items  @param {number} count
 * @param {(item: T) => HTMLElement} lineOf
 */
function showList(id, title, items, count, lineOf) {
  const list = byId(id), more = element('button', 'faint more', `and ${formatCount(items.length - count)} more`);

  byId(`${id}-title`).textContent = title;
  list.replaceChildren(...items.slice(0, count).map(lineOf), ...(items.length > count ? [element('li', '', more)] : []));
  more.addEventListener('click', () => {
    showList(id, title, items, count + MORE_AT_ONCE, lineOf);
    list.children[count].querySelector('button')?.focus();
  });
}

/** @param {Entry} entry  @param {'total' | 'self'} key  @param {Node | string} [mark] */
function amount(entry, key, mark = '') {
  const [before, after] = entry.costs;
  if (!isDiff) return element('span', 'faint amount', costFigure(entry, 0, key));
  return element('span', 'faint amount', mark,
    growth(before[key], after[key], figure(changeOf(entry, key), (change) => formatChange(change, formatAmount))));
}

/** @param {CallPath} path  @param {number} repeats */
function pathLine(path, repeats) {
  const count = repeats > 1 ? element('span', 'faint', `×${formatCount(repeats)}`) : '';
  return element('li', '', frameLink(path.frame, () => (zoomTo(path), true), count, amount(path, 'total')));
}

/** @param {Entry} row */
function rowLine(row) {
  const share = Math.abs(isDiff ? changeOf(row, 'self') : row.costs[0].self) / wholeSize();
  const link = frameLink(row.frame, () => zoomToFunction(row, 'self'), amount(row, 'self', isDiff ? noiseMark(row, 'self') : ''));
  return withBar(element('li', '', link), share);
}

function showRankings() {
  if (isDiff) {
    showList('ranking', `Grew most in self ${amountName()}`, isZoomed() ? [] : changedRows(1), FIRST_CHANGES, rowLine);
    showList('shrank', `Shrank most in self ${amountName()}`, isZoomed() ? [] : changedRows(-1), FIRST_CHANGES, rowLine);
    return;
  }
  const rows = state.selected === state.paths[0] ? state.rows.filter((row) => row.costs[0].self) : [];
  showList('ranking', `Most self ${amountName()}`, rows.sort((left, right) => right.costs[0].self - left.costs[0].self), FIRST_CALLEES, rowLine);
}

function showUneven() {
  const rows = isAsReported() && state.selected === state.paths[0] ? state.rows.filter(excessOf) : [];
  const lineOf = (/** @type {Entry} */ row) => element('li', '', frameLink(row.frame, () => zoomToFunction(row, 'self'),
    element('span', 'faint label', row.frame.spreads?.self.slowest ?? ''),
    element('span', 'amount slower', figure(excessOf(row), (excess) => formatChange(excess, formatAmount)))));
  showList('uneven', 'Most self time above the mean', rows.sort((left, right) => excessOf(right) - excessOf(left)), FIRST_CHANGES, lineOf);
}

function showMembers() {
  const found = selectedInMembers(), most = found[0]?.path?.size ?? 0;
  showList('members', 'In each trace', found, FIRST_CALLEES, ({ profile, path }) => {
    // A member has a share of the paths, and so may lack a short one.
    const bound = profile.omittedPaths && (state.inverted && state.selected.parent ? '≥ ' : !path && '≤ ');
    const missing = element('span', 'faint amount', bound || '', figure(bound === '≤ ' ? profile.longestOmitted : 0, formatAmount));
    const shown = path ? amount(path, 'total') : missing;
    const button = element('button', '', element('span', 'name', profile.name), shown);
    if (path && bound) shown.prepend(bound);
    button.ariaCurrent = String(profile === state.profile);
    button.addEventListener('click', () => update({ profile: profile === state.profile ? state.measure.profiles[0] : profile }));
    return withBar(element('li', '', button), (path?.size ?? 0) / most);
  });
}

function showOwnLines() {
  const { frame } = state.selected, isOfAll = state.profile === state.measure.profiles[0];
  const lines = isOfAll ? hotLines().rows.filter((line) => line.host === frame && line.file) : [];
  showList('own-lines', 'Hot lines, in all its calls', lines, FIRST_CHANGES, (line) => {
    const button = element('button', '', element('span', 'name', placeOf(line).replace(/.*\//, '')),
      element('span', 'faint label source', line.text), element('span', 'faint amount', lineTime(line)));
    button.title = [placeOf(line), line.text.trim()].filter(Boolean).join('\n');
    button.addEventListener('click', () => update({ view: 'lines', query: frame.name }));
    return withBar(element('li', '', button), line.time / lines[0].time);
  });
}

/** In a comparison, those that grew most come first. */
function showCallees() {
  const { selected, inverted } = state, children = selected.children.filter((child) => child.size);
  const title = !inverted ? 'Callees' : selected.parent ? 'Callers' : `Most self ${amountName()}${isZoomed() ? ' inside' : ''}`;

  if (isDiff) children.sort((left, right) => changeOf(right, 'total') - changeOf(left, 'total'));
  showList('callees', title, children, FIRST_CALLEES, (child) => withBar(pathLine(child, 1), child.size / selected.size));
}

/** The innermost first, with direct recursion as one line. */
function showStack() {
  /** @type {{path: CallPath, repeats: number}[]} */
  const lines = [];
  for (const path of state.selected.parent ? state.selected.stack() : []) {
    const last = lines.at(-1);
    if (last?.path.frame === path.frame && last.path.parent) last.repeats++;
    else lines.push({ path, repeats: 1 });
  }
  showList('stack', state.inverted ? 'Path to the callee' : 'Stack', lines.reverse(), FIRST_CALLERS,
    ({ path, repeats }) => pathLine(path, repeats));
}

export function showPanel() {
  byId('selected').replaceChildren(...describe(state.selected));
  showMembers();
  showUneven();
  showOwnLines();
  showRankings();
  showCallees();
  showStack();
}
