// The table of functions, whose figures are those of `report`. Rows are added as it is scrolled.
import { isDiff } from './data.js';
import { costFigure, frameLink, growth, hasCalls, noiseMark, timingOf } from './details.js';
import { byId, changeWatcher, element, figure, withBar } from './dom.js';
import { formatChange, formatCount, formatShare } from './format.js';
import { excessOf } from './members.js';
import { formatAmount, isAsReported, isMuted, onUpdate, state, update, wholeSize } from './state.js';
import { changeOf, zoomToFunction } from './zoom.js';

/**
 * @import { Cost, Entry } from './data.js'
 * @import { Figure } from './zoom.js'
 *
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Entry) => number | string} key  to sort by. The column is hidden if no row has any
 * @property {(row: Entry) => HTMLElement} cell
 * @property {Figure} [figure]  by which a name finds its path, while the table is sorted by this column
 */

const ROWS_AT_ONCE = 150;

/** @param {string} title  @param {keyof Cost} key  @returns {Column} */
function timeColumn(title, key) {
  const timeOf = (/** @type {Entry} */ row) => row.costs[state.side][key];
  const cell = (/** @type {Entry} */ row) => withBar(element('td', 'number', costFigure(row, state.side, key),
    element('span', 'faint', formatShare(timeOf(row), wholeSize()))), timeOf(row) / wholeSize());
  return { title, key: timeOf, cell, figure: key === 'self' ? key : 'total' };
}

/** @param {string} title  @param {Figure} key  @param {(size: number) => string} format  @returns {Column} */
function changeColumn(title, key, format) {
  const isKnown = (/** @type {Entry} */ row) => key !== 'calls' || hasCalls(row.frame);
  const cell = (/** @type {Entry} */ row) => !isKnown(row) ? element('td', 'number', '–') : element('td', 'number', noiseMark(row, key),
    figure(changeOf(row, key), (change) => formatChange(change, format)), growth(row.costs[0][key], row.costs[1][key]));
  return { title, key: (row) => (isKnown(row) ? changeOf(row, key) : 0), cell, figure: key };
}

/** @param {string} title  @param {(row: Entry) => string} key  @returns {Column} */
function textColumn(title, key) {
  return { title, key, cell: (row) => element('td', 'faint', key(row)) };
}

/**
 * Of the members of a merged trace.
 * @param {string} title  @param {(row: Entry) => number | undefined} amountOf  @param {'total' | 'self'} [slowestIn]
 * @returns {Column}
 */
function spreadColumn(title, amountOf, slowestIn) {
  const key = (/** @type {Entry} */ row) => (isAsReported() && amountOf(row)) || 0;
  const label = (/** @type {Entry} */ row) => element('span', 'faint', (slowestIn && key(row) && row.frame.spreads?.[slowestIn].slowest) || '');
  return { title, key, figure: slowestIn, cell: (row) => element('td', 'number', figure(key(row), formatAmount), slowestIn ? label(row) : '') };
}

/** @param {Entry} row  @returns {string} "" if every time of the trace is measured */
function timingText({ frame, costs }) {
  const cost = costs[state.side], timing = timingOf(cost);
  if (state.measure.weight) return '';
  if (frame.isSampled) return 'sampled';
  if (frame.marks[state.side]) return frame.marks[state.side];
  if (timing === 'estimated') return `estimated (${formatShare(cost.totalEstimates, cost.calls)} of calls)`;
  return timing || (state.profile.rowEstimates && cost.calls ? 'measured' : '');
}

/** @param {Entry} row */
function nameCell(row) {
  return element('th', '', frameLink(row.frame, () => zoomToFunction(row, sortColumn().figure ?? 'total')));
}

/** @type {Column[]} */
const COLUMNS = [
  { title: 'Function', key: (row) => row.frame.name, cell: nameCell },
  timeColumn('Total', 'total'),
  ...(isDiff ? [changeColumn('Change in total', 'total', formatAmount)] : []),
  spreadColumn('Least', (row) => row.frame.spreads?.total.least),
  spreadColumn('Most', (row) => row.frame.spreads?.total.most, 'total'),
  timeColumn('Self', 'self'),
  spreadColumn('Self above mean', excessOf, 'self'),
  isDiff ? changeColumn('Change in self', 'self', formatAmount) : timeColumn('Off CPU', 'offCpu'),
  {
    title: 'Calls',
    key: (row) => (hasCalls(row.frame) ? row.costs[state.side].calls : 0),
    cell: (row) => element('td', 'number', hasCalls(row.frame) ? costFigure(row, state.side, 'calls') : '–'),
    figure: 'calls',
  },
  ...(isDiff ? [changeColumn('Change in calls', 'calls', formatCount)] : []),
  textColumn('Timing', timingText),
  ...(isDiff ? [] : [textColumn('Module', (row) => row.frame.module)]),
  textColumn('Source', (row) => row.frame.sources[state.side]),
];

function sortColumn() {
  const titled = (/** @type {string} */ title) => COLUMNS.find((column) => column.title === title);
  return titled(state.sortedBy) ?? titled('Change in self') ?? COLUMNS[1];
}

export class FunctionTable {
  area = byId('table');
  body = byId('table-body');
  shownColumns = COLUMNS;
  /** @type {Entry[]} */
  rows = [];
  isStale = changeWatcher();

  constructor() {
    this.area.addEventListener('scroll', () => {
      if (this.area.scrollTop + 2 * this.area.clientHeight > this.area.scrollHeight) this.addRows();
    });
    onUpdate(() => state.view === 'table' && this.show());
  }

  /** @param {Column} column */
  heading(column) {
    const isText = typeof column.key(state.rows[0]) === 'string', button = element('button', '', column.title);
    const cell = element('th', isText ? '' : 'number', button);
    if (column === sortColumn()) cell.ariaSort = state.isAscending ? 'ascending' : 'descending';
    button.addEventListener('click', () => {
      update({ sortedBy: column.title, isAscending: column === sortColumn() ? !state.isAscending : isText });
      /** @type {HTMLElement} */ (this.area.querySelector('[aria-sort] button')).focus();
    });
    return cell;
  }

  show() {
    const { key } = sortColumn(), direction = state.isAscending ? 1 : -1;
    if (!this.isStale(state.rows, state.matches, state.highlight, key, direction, state.isDark)) return;
    this.shownColumns = COLUMNS.filter((column) => state.rows.some(column.key));
    this.rows = state.rows.filter((row) => !isMuted(row.frame))
      .sort((left, right) => direction * (key(left) < key(right) ? -1 : Number(key(left) > key(right))));
    byId('table-head').replaceChildren(...this.shownColumns.map((column) => this.heading(column)));
    this.body.replaceChildren();
    this.addRows();
    this.area.scrollTop = 0;
  }

  addRows() {
    const first = this.body.childElementCount;
    this.body.append(...this.rows.slice(first, first + ROWS_AT_ONCE)
      .map((row) => element('tr', '', ...this.shownColumns.map((column) => column.cell(row)))));
  }
}
