// The table of functions, whose figures are those of `report`. Rows are added as it is scrolled.
import { isDiff } from './data.js';
import { frameLink, growth, longestPathOf } from './details.js';
import { byId, element, figure, withBar } from './dom.js';
import { formatChange, formatCount, formatShare, formatTime } from './format.js';
import { isMuted, onUpdate, state } from './state.js';

/**
 * @import { Cost, Entry } from './data.js'
 *
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Entry) => number | string} key  to sort by. The column is hidden if no row has any
 * @property {(row: Entry) => HTMLElement} cell
 */

const ROWS_AT_ONCE = 150;

/** @param {string} title  @param {keyof Cost} key  @returns {Column} */
function timeColumn(title, key) {
  const timeOf = (/** @type {Entry} */ row) => row.costs[state.side][key];
  const cell = (/** @type {Entry} */ row) => withBar(element('td', 'number', figure(timeOf(row), formatTime),
    element('span', 'faint', formatShare(timeOf(row), state.root.size))), timeOf(row) / state.root.size);
  return { title, key: timeOf, cell };
}

/** @param {string} title  @param {keyof Cost} key  @param {(size: number) => string} format  @returns {Column} */
function changeColumn(title, key, format) {
  const changeOf = (/** @type {Entry} */ { costs }) => costs[1][key] - costs[0][key];
  const cell = (/** @type {Entry} */ row) => element('td', 'number',
    figure(changeOf(row), (change) => formatChange(change, format)), growth(row.costs[0][key], row.costs[1][key]));
  return { title, key: changeOf, cell };
}

/** @param {string} title  @param {'module' | 'source'} key  @returns {Column} */
function textColumn(title, key) {
  return { title, key: (row) => row.frame[key], cell: (row) => element('td', 'faint', row.frame[key]) };
}

/** @param {Entry} row */
function nameCell({ frame }) {
  return element('th', '', frameLink(frame, () => longestPathOf(frame)),
    ...(frame.mark ? [element('span', 'faint', ` (${frame.mark})`)] : []));
}

/** @returns {Column[]} */
function allColumns() {
  const callsOf = (/** @type {Entry} */ row) => row.costs[state.side].calls;
  return [
    { title: 'Function', key: (row) => row.frame.name, cell: nameCell },
    timeColumn('Total', 'total'),
    ...(isDiff ? [changeColumn('Change in total', 'total', formatTime)] : []),
    timeColumn('Self', 'self'),
    isDiff ? changeColumn('Change in self', 'self', formatTime) : timeColumn('Off CPU', 'offCpu'),
    { title: 'Calls', key: callsOf, cell: (row) => element('td', 'number', figure(callsOf(row), formatCount)) },
    isDiff ? changeColumn('Change in calls', 'calls', formatCount) : textColumn('Module', 'module'),
    textColumn('Source', 'source'),
  ];
}

export class FunctionTable {
  area = byId('table');
  body = byId('table-body');
  columns = allColumns();
  shownColumns = this.columns;
  sortColumn = this.columns[isDiff ? 2 : 1];
  isAscending = false;
  /** @type {Entry[]} */
  rows = [];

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
    if (column === this.sortColumn) cell.ariaSort = this.isAscending ? 'ascending' : 'descending';
    button.addEventListener('click', () => {
      this.isAscending = column === this.sortColumn ? !this.isAscending : isText;
      this.sortColumn = column;
      this.show();
      /** @type {HTMLElement} */ (this.area.querySelector('[aria-sort] button')).focus();
    });
    return cell;
  }

  show() {
    const { key } = this.sortColumn, direction = this.isAscending ? 1 : -1;
    this.shownColumns = this.columns.filter((column) => state.rows.some(column.key));
    this.rows = state.rows.filter((row) => !isMuted(row.frame))
      .sort((left, right) => direction * (key(left) < key(right) ? -1 : Number(key(left) > key(right))));
    byId('table-head').replaceChildren(...this.shownColumns.map((column) => this.heading(column)));
    this.body.replaceChildren();
    this.addRows();
  }

  addRows() {
    const first = this.body.childElementCount;
    this.body.append(...this.rows.slice(first, first + ROWS_AT_ONCE)
      .map((row) => element('tr', '', ...this.shownColumns.map((column) => column.cell(row)))));
  }
}
