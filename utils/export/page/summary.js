// What is said around the picture: the heading, the legend, and what the page leaves out.
import { allFrames, data, isDiff } from './data.js';
import { KIND_NAMES, growth, swatch } from './details.js';
import { byId, element, figure } from './dom.js';
import { countOf, formatCount, formatShare, formatTime } from './format.js';
import { changeColor } from './palette.js';
import { matchedTime, state, update } from './state.js';

/** @import { Kind } from './data.js' */

/** @param {string} title  @param {(Node | string)[]} value */
function fact(title, ...value) {
  return element('div', '', element('dt', '', title), element('dd', '', ...value));
}

/** @param {number[]} values  one for each trace  @param {(value: number) => string} format */
function beforeAndAfter(values, format) {
  const [before, after] = values.map((value) => figure(value, format));
  return isDiff ? [before, ' → ', after, ' ', growth(values[0], values[1])] : [before];
}

export function showHeading() {
  const { traces } = data, { program, command, date, directory } = traces[state.side];
  const calls = traces.map((_, side) => state.rows.reduce((sum, row) =>
    sum + (row.frame.kind === 'off-cpu' ? 0 : row.costs[side].calls), 0));
  const { tid, omittedRows } = state.profile, hasThreads = data.threadCount > 1 && !tid;

  byId('program').textContent = program || directory;
  document.title = `${program || directory} · tracery`;
  byId('command').textContent = byId('command').title =
    isDiff ? traces.map((trace) => trace.directory).join(' → ')
      : [command.replace(/^\S*\//, ''), date].filter(Boolean).join(' · ');
  byId('facts').replaceChildren(
    fact(state.onCpu ? 'Time on the CPU' : hasThreads ? 'Time of all threads' : 'Time',
      ...beforeAndAfter(state.root.costs.map((cost) => cost.total), formatTime)),
    fact('Calls', omittedRows ? '≥ ' : '', ...beforeAndAfter(calls, formatCount)),
    fact('Functions', formatCount(state.rows.length + omittedRows)),
    hasThreads ? fact('Threads', formatCount(data.threadCount)) : '');
}

/** A button for each kind of code, with its share of the self time. */
export function showLegend() {
  /** @type {Map<Kind, number>} */
  const times = new Map();
  for (const { frame, costs } of state.rows) times.set(frame.kind, (times.get(frame.kind) ?? 0) + costs[state.side].self);

  const kinds = /** @type {Kind[]} */ (Object.keys(KIND_NAMES)).filter((kind) => times.has(kind) || kind === state.highlight);
  byId('kinds').replaceChildren(...kinds.map((kind) => {
    const button = element('button', '', swatch(kind), KIND_NAMES[kind],
      element('span', 'faint', formatShare(times.get(kind) ?? 0, state.root.size)));
    button.id = kind;
    button.title = 'Highlight. The figure is its share of the self time.';
    button.ariaPressed = String(kind === state.highlight);
    button.addEventListener('click', () => {
      update({ highlight: kind === state.highlight ? undefined : kind });
      document.getElementById(kind)?.focus();
    });
    return button;
  }));
  byId('scale').hidden = !isDiff;
  byId('ramp').style.background = `linear-gradient(to right, ${[-0.5, 0, 0.5].map(changeColor).join()})`;
}

export function showMatches() {
  const { matches, profile } = state;
  const count = matches ? state.rows.filter((row) => matches.has(row.frame)).length : 0;
  const share = () => element('b', '', profile.omittedPaths ? '≥ ' : '',
    figure(matchedTime(), (time) => formatShare(time, state.root.size)));
  byId('matched').replaceChildren(...(count ? [share(), ` in ${countOf(count, 'function')}`] : [matches ? 'No match' : '']));
}

export function showNotes() {
  const { omittedPaths, omitsMore, longestOmitted, omittedRows } = state.profile;
  const notes = [
    omittedPaths && `The pictures keep the longest call paths. ` +
      `${omitsMore ? 'The' : formatCount(omittedPaths)} others, of at most ${formatTime(longestOmitted)} each, ` +
      `show as “(short calls)”. To see them, export with -F FUNCTION or --tid.`,
    omittedRows && `This thread's table leaves out the ${countOf(omittedRows, 'shortest function')}.`,
    data.omittedThreads && `The list of threads leaves out the ${formatCount(data.omittedThreads)} with the fewest calls; ` +
      'export one with --tid.',
    !allFrames.some((frame) => frame.source) && 'For source lines, build with -g and record with --srcline.',
    ...data.traces.flatMap((trace) => trace.losses),
  ];
  byId('notes').replaceChildren(...notes.filter(Boolean).map((note) => element('p', '', String(note))));
}
