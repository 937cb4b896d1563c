// The figures of one call path, for the tooltip and the panel, and the parts that the table shares.
import { isDiff, measures } from './data.js';
import { element, figure } from './dom.js';
import { formatCount, formatGrowth, formatShare } from './format.js';
import { kindColor } from './palette.js';
import { formatAmount, isAsReported, state, wholeSize } from './state.js';

/**
 * @import { Cost, Entry, Frame, Kind } from './data.js'
 * @import { CallPath } from './tree.js'
 */

/** @param {Record<string, string>} names  by module  @returns {string | undefined} the one that fits, if only one does */
function nameByModule(names) {
  const found = Object.keys(names).filter((module) => measures[0].allFrames.some((frame) => frame.module === module));
  return found.length === 1 ? names[found[0]] : undefined;
}

/** @type {Record<Kind, string>} */
export const KIND_NAMES = {
  own: 'Own code',
  'third-party': nameByModule({ '[node_modules]': 'Third party and node_modules' }) ?? 'Third party',
  language: nameByModule({ '[node]': "Node's core", '[python]': "Python's core", '[jdk]': 'JDK' }) ?? 'Language runtime',
  system: 'System libraries',
  'off-cpu': 'Off the CPU',
  program: 'Program',
  folded: 'Several short callees, as one',
};
const SIDE_NAMES = ['Before', 'After'];

/** @param {Kind} kind  Its colour means something else in a comparison. */
export function swatch(kind) {
  if (isDiff) return '';
  const made = element('i', `swatch ${kind}`);
  made.style.backgroundColor = kindColor(kind, 0);
  return made;
}

/** @param {number} before  @param {number} after  @param {Node | string} [text]  by default, the percentage */
export function growth(before, after, text = formatGrowth(before, after)) {
  return element('span', after > before ? 'slower' : after < before ? 'faster' : '', text);
}

/** The mark of `report --diff`. @param {Entry} row  @param {keyof Cost} key */
export function noiseMark({ frame, costs }, key) {
  const isJudged = isAsReported() && costs[0][key] !== costs[1][key];
  if (!isJudged || !frame.noisy.includes(key)) return '';
  return Object.assign(element('abbr', 'faint noise', '~'), { title: 'This difference may be noise' });
}

/** @param {Cost} cost  @returns {'estimated' | 'adjusted' | ''} the least exact of the calls, as `report` says it */
export function timingOf(cost) {
  return cost.totalEstimates ? 'estimated' : cost.selfEstimates ? 'adjusted' : '';
}

/** @param {Entry} entry  @param {number} side */
export function isEstimate({ frame, costs }, side) {
  return !state.measure.weight && (frame.isSampled || timingOf(costs[side]) !== '');
}

/** @param {Frame} frame */
export function hasCalls(frame) {
  return !frame.isSampled && !state.measure.weight;
}

/** With a sign before it, if it is an estimate. @param {Entry} entry  @param {number} side  @param {keyof Cost} key */
export function costFigure(entry, side, key) {
  const made = figure(entry.costs[side][key], key === 'calls' ? formatCount : formatAmount);
  if (isEstimate(entry, side) && (key === 'total' || key === 'self')) made.className = 'estimate';
  return made;
}

/** @param {Frame} frame  @param {Cost} cost */
function timingSentence(frame, cost) {
  const { calls, totalEstimates } = cost;
  if (state.measure.weight) return '';
  if (frame.isSampled) return 'Estimated from samples, which give no count of calls.';
  if (timingOf(cost) === 'adjusted') return 'Adjusted: measured, less an estimate for the hooks of untimed callees.';
  return timingOf(cost) && `Estimated: ${formatCount(totalEstimates)} of ${formatCount(calls)} calls were not timed.`;
}

/** One paragraph if the traces agree, and else one for each. @param {string} className  @param {string[]} texts */
function bySide(className, texts) {
  if (texts.every((text) => text === texts[0])) return texts[0] ? [element('p', className, texts[0])] : [];
  return texts.flatMap((text, side) => (text ? [element('p', className, `${SIDE_NAMES[side]}: ${text}`)] : []));
}

/** @param {CallPath} path  @param {string} title  @param {keyof Cost} key */
function figureRow(path, title, key) {
  const { costs } = path;
  const remark = isDiff ? growth(costs[0][key], costs[1][key]) : key === 'calls' ? '' : formatShare(costs[0][key], wholeSize());
  return element('tr', key, element('th', '', title),
    ...costs.map((_, side) => element('td', '', costFigure(path, side, key))), element('td', 'faint', remark));
}

/** @param {CallPath} path  @returns {HTMLElement[]} */
export function describe(path) {
  const { frame, costs } = path, isProgram = frame.kind === 'program';
  const leaf = state.inverted && path.depth > 1 ? path.stack()[1] : undefined;
  const rows = [
    isDiff && element('tr', 'faint', ...['', ...SIDE_NAMES, ''].map((title) => element('td', '', title))),
    (!state.inverted || !path.parent) && figureRow(path, 'Total', 'total'),
    !isProgram && figureRow(path, 'Self', 'self'),
    frame.kind !== 'off-cpu' && costs.some((cost) => cost.offCpu) && figureRow(path, 'Off CPU', 'offCpu'),
    !isProgram && hasCalls(frame) && figureRow(path, 'Calls', 'calls'),
  ];
  return [
    element('h2', 'name', frame.name),
    element('p', 'faint', swatch(frame.kind), [KIND_NAMES[frame.kind], frame.module].filter(Boolean).join(' · ')),
    ...bySide('source', frame.sources),
    leaf && element('p', 'faint', `Of ${leaf.frame.name}, when called this way:`),
    element('table', 'figures', ...rows.filter((row) => row !== false)),
    ...bySide('faint timing', costs.map((cost) => timingSentence(frame, cost))),
    ...bySide('faint timing', state.measure.weight ? [] : frame.marks.map((mark) => mark && `Under --budget the pictures lack calls. The table has: ${mark}.`)),
  ].filter((part) => part instanceof HTMLElement);
}

/** @param {Frame} frame  @param {() => boolean} go  false if it cannot  @param {(Node | string)[]} rest */
export function frameLink(frame, go, ...rest) {
  const button = element('button', '', swatch(frame.kind), element('span', 'name', frame.name), ...rest);
  const excuse = element('span', 'faint excuse', '(not in the pictures)');
  button.title = [frame.name, frame.sources[state.side]].filter(Boolean).join('\n');
  button.addEventListener('click', () => go() || button.append(excuse));
  return button;
}
