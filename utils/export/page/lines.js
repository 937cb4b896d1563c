// The hottest lines, from the samples of all threads.
import { byId, changeWatcher, element, figure, withBar } from './dom.js';
import { formatCount, formatShare, formatTime } from './format.js';
import { frameLink } from './details.js';
import { state } from './state.js';
import { zoomToFunction } from './zoom.js';

/** @import { Line } from './data.js' */

const areLinesStale = changeWatcher();

export function hotLines() {
  return state.measure.hotLines[state.side];
}

/** @param {Line} line */
export function placeOf({ file, number }) {
  return file ? `${file}:${number}` : '(no line)';
}

/** @param {Line} line */
export function lineTime({ time }) {
  return Object.assign(figure(time, formatTime), { className: 'estimate' });
}

/** @param {Line} line */
function functionCell({ host, hostName, name }) {
  const row = host && state.rows.find((each) => each.frame === host);
  const inlined = name === hostName ? '' : element('span', 'faint inlined', `${name}, inlined`);
  return element('td', '', element('div', 'function', row ? frameLink(row.frame, () => zoomToFunction(row, 'self')) : hostName, inlined));
}

/** @param {Line} line */
function matchesSearch({ host, hostName, name }) {
  const text = state.query.trim().toLowerCase();
  return (host && state.matches?.has(host)) || [hostName, name].some((each) => each.toLowerCase().includes(text));
}

export function showLines() {
  const { rows, time } = hotLines();
  if (state.view !== 'lines' || !areLinesStale(state.rows, state.matches, state.isDark)) return;

  /** @type {[title: string, isShown: boolean, cell: (line: Line) => HTMLElement][]} */
  const all = [
    ['Line', true, (line) => Object.assign(element('th', 'name', placeOf(line)), { title: placeOf(line) })],
    ['Time', true, (line) => withBar(element('td', 'number', lineTime(line),
      element('span', 'faint', formatShare(line.time, time))), line.time / time)],
    ['Runs', rows.some(({ count }) => count !== undefined),
      ({ count }) => element('td', 'number', count === undefined ? '' : figure(count, formatCount))],
    ['Function', true, functionCell],
    ['Text', rows.some(({ text }) => text), ({ text }) => element('td', 'source', text)],
  ];
  const columns = all.filter(([, isShown]) => isShown);

  byId('lines-head').replaceChildren(...columns.map(([title]) => element('th', ['Time', 'Runs'].includes(title) ? 'number' : '', title)));
  byId('lines-body').replaceChildren(...rows.filter(matchesSearch).map((line) => element('tr', '', ...columns.map(([, , cell]) => cell(line)))));
  byId('lines').scrollTop = 0;
}
