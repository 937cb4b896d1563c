// What is said around the picture: the heading, the warnings, the legend, and what the page leaves out.
import { allFrames, data, isDiff } from './data.js';
import { KIND_NAMES, costFigure, growth, swatch } from './details.js';
import { byId, changeWatcher, element, figure } from './dom.js';
import { countOf, formatCount, formatShare, formatTime } from './format.js';
import { changeColor } from './palette.js';
import { state, update, wholeSize } from './state.js';

/** @import { Kind } from './data.js' */

const isSummaryStale = changeWatcher();

/** @param {string} title  @param {(Node | string)[]} value */
function fact(title, ...value) {
  return element('div', '', element('dt', '', title), element('dd', '', ...value));
}

/** @param {HTMLDataElement[]} figures  one for each trace */
function beforeAndAfter([before, after]) {
  return isDiff ? [before, ' → ', after, ' ', growth(Number(before.value), Number(after.value))] : [before];
}

function showHeading() {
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
      ...beforeAndAfter(state.paths[0].costs.map((cost) => costFigure(cost, 'total')))),
    fact('Calls', omittedRows ? '≥ ' : '', ...beforeAndAfter(calls.map((count) => figure(count, formatCount)))),
    fact('Functions', formatCount(state.rows.length + omittedRows)),
    hasThreads ? fact('Threads', formatCount(data.threadCount)) : '');
}

/** A button for each kind of code, with its share of the self time. */
function showLegend() {
  /** @type {Map<Kind, number>} */
  const times = new Map();
  for (const { frame, costs } of state.rows) times.set(frame.kind, (times.get(frame.kind) ?? 0) + costs[state.side].self);

  const kinds = /** @type {Kind[]} */ (Object.keys(KIND_NAMES)).filter((kind) => times.has(kind) || kind === state.highlight);
  byId('kinds').replaceChildren(...kinds.map((kind) => {
    const button = element('button', '', swatch(kind), KIND_NAMES[kind],
      element('span', 'faint', formatShare(times.get(kind) ?? 0, wholeSize())));
    button.id = kind;
    button.title = 'Highlight. The figure is its share of the self time.';
    button.ariaPressed = String(kind === state.highlight);
    button.addEventListener('click', () => {
      update({ highlight: kind === state.highlight ? '' : kind });
      document.getElementById(kind)?.focus();
    });
    return button;
  }));
  byId('scale').hidden = !isDiff;
  byId('ramp').style.background = `linear-gradient(to right, ${[-0.5, 0, 0.5].map(changeColor).join()})`;
}

function showNotes() {
  const { omittedPaths, omitsMore, longestOmitted, omittedRows } = state.profile;
  const notes = [
    omittedPaths && `The pictures keep the longest call paths. ` +
      `${omitsMore ? 'The' : formatCount(omittedPaths)} others, of at most ${formatTime(longestOmitted)} each, ` +
      `show as “(short calls)”. To see them, export with -F FUNCTION or --tid.`,
    omittedRows && `This thread's table leaves out the ${countOf(omittedRows, 'shortest function')}.`,
    data.omittedThreads && `The list of threads leaves out the ${formatCount(data.omittedThreads)} with the fewest calls; ` +
      'export one with --tid.',
    !allFrames.some((frame) => frame.sources.some(Boolean)) && 'For source lines, build with -g and record with --srcline.',
  ];
  byId('notes').replaceChildren(...notes.filter(Boolean).map((note) => element('p', '', String(note))));
}

export function showWarnings() {
  const lines = data.warnings.map((warning) => element('p', '', element('strong', '', 'Warning: '), warning));
  for (const line of lines) byId('warnings').append(line);
}

export function showSummary() {
  if (!isSummaryStale(state.rows, state.highlight, state.isDark)) return;
  showHeading();
  showLegend();
  showNotes();
}
