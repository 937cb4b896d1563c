// What is said around the picture: the heading, the warnings, the legend, and what the page leaves out.
import { data, isDiff } from './data.js';
import { KIND_NAMES, costFigure, growth, hasCalls, swatch } from './details.js';
import { byId, changeWatcher, element, figure } from './dom.js';
import { countOf, formatCount, formatShare } from './format.js';
import { hotLines } from './lines.js';
import { changeColor } from './palette.js';
import { amountName, formatAmount, state, update, wholeSize } from './state.js';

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
    sum + (row.frame.kind === 'off-cpu' || !hasCalls(row.frame) ? 0 : row.costs[side].calls), 0));
  const { weight, threadCount, traceCount, profiles } = state.measure, { omittedRows } = state.profile;
  const isWhole = state.profile === profiles[0], hasThreads = isWhole && threadCount > 1, [whole] = state.paths;

  byId('program').textContent = program || directory;
  document.title = `${program || directory} · tracery`;
  byId('command').textContent = byId('command').title =
    isDiff ? traces.map((trace) => trace.directory).join(' → ')
      : [traceCount ? directory : command.replace(/^\S*\//, ''), date].filter(Boolean).join(' · ');
  byId('facts').replaceChildren(
    fact(weight ? weight.title : state.onCpu ? 'Time on the CPU' : hasThreads ? 'Time of all threads' : 'Time',
      ...beforeAndAfter(traces.map((_, side) => costFigure(whole, side, 'total')))),
    weight ? '' : fact(state.rows.some((row) => row.frame.isSampled) ? 'Counted calls' : 'Calls', omittedRows ? '≥ ' : '',
      ...beforeAndAfter(calls.map((count) => figure(count, formatCount)))),
    fact('Functions', formatCount(state.rows.length + omittedRows)),
    hasThreads ? fact('Threads', formatCount(threadCount)) : '',
    isWhole && traceCount ? fact('Traces', formatCount(traceCount)) : '');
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
    button.title = `Highlight. The figure is its share of the self ${amountName()}.`;
    button.ariaPressed = String(kind === state.highlight);
    button.addEventListener('click', () => {
      update({ highlight: kind === state.highlight ? '' : kind });
      document.getElementById(kind)?.focus();
    });
    return button;
  }));
  byId('scale').hidden = !isDiff;
  byId('scale').replaceChildren(state.measure.weight ? 'Less' : 'Faster', byId('ramp'), state.measure.weight ? 'More' : 'Slower');
  byId('ramp').style.background = `linear-gradient(to right, ${[-0.5, 0, 0.5].map(changeColor).join()})`;
}

function notesOnLines() {
  const { remarks, omitted, rows } = hotLines();
  return [
    state.profile !== state.measure.profiles[0] && 'The lines are those of all threads.',
    ...remarks.map((remark) => `Lines: ${remark}.`),
    omitted && `The list leaves out the ${countOf(omitted, 'coldest line')}.`,
    !rows.some((line) => line.text) && 'To see the text of the lines, export with --embed-source.',
  ];
}

function notesOnCalls() {
  const { omittedPaths, omitsMore, longestOmitted, omittedRows } = state.profile;
  const { allFrames, omittedThreads, omittedTraces } = state.measure;
  return [
    omittedPaths && `The pictures keep the longest call paths. ` +
      `${omitsMore ? 'The' : formatCount(omittedPaths)} others, of at most ${formatAmount(longestOmitted)} each, ` +
      `show as “(short calls)”. To see them, export with -F FUNCTION or --tid.`,
    omittedRows && `This table leaves out the ${countOf(omittedRows, 'shortest function')}.`,
    omittedThreads && `The list of threads leaves out the ${formatCount(omittedThreads)} with the fewest calls; ` +
      'export one with --tid.',
    omittedTraces && `The list of traces leaves out the ${formatCount(omittedTraces)} with the fewest calls.`,
    !allFrames.some((frame) => frame.sources.some(Boolean)) && 'To see where each function is defined, build with -g and record with --srcline.',
  ];
}

function showNotes() {
  const notes = state.view === 'lines' ? notesOnLines() : notesOnCalls();
  byId('notes').replaceChildren(...notes.filter(Boolean).map((note) => element('p', '', String(note))));
}

function showWarnings() {
  const lines = state.measure.warnings.map((warning) => element('p', '', element('strong', '', 'Warning: '), warning));
  byId('warnings').replaceChildren();
  for (const line of lines) byId('warnings').append(line);
}

export function showSummary() {
  if (!isSummaryStale(state.rows, state.highlight, state.isDark, state.view === 'lines')) return;
  showWarnings();
  showHeading();
  showLegend();
  showNotes();
}
