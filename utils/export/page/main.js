// Connects the controls and the page's keys to the state, and the state to what shows it.
import { Address } from './address.js';
import { Chart } from './chart.js';
import { costOfProfile, isDiff, measures, partOf } from './data.js';
import { byId, changeWatcher } from './dom.js';
import { showLines } from './lines.js';
import { showPanel } from './panel.js';
import { showMatches, zoomToMatch } from './search.js';
import { formatAmount, hasLines, isPicture, isZoomed, onUpdate, state, update } from './state.js';
import { showSummary } from './summary.js';
import { FunctionTable } from './table.js';
import { resetZoom } from './zoom.js';

/** @import { Profile } from './data.js' */

const search = /** @type {HTMLInputElement} */ (byId('search'));
const threads = /** @type {HTMLSelectElement} */ (byId('thread'));
const measurePicker = /** @type {HTMLSelectElement} */ (byId('measure'));
const help = /** @type {HTMLDialogElement} */ (byId('help'));
const isMeasureStale = changeWatcher();
let usesPointer = false;

/** @type {Record<string, () => Partial<typeof state>>} what each button changes, by its id */
const BUTTONS = {
  'show-flame': () => ({ view: 'flame' }),
  'show-sunburst': () => ({ view: 'sunburst' }),
  'show-treemap': () => ({ view: 'treemap' }),
  'show-table': () => ({ view: 'table' }),
  'show-lines': () => ({ view: 'lines' }),
  before: () => ({ side: 0 }),
  after: () => ({ side: 1 }),
  invert: () => ({ inverted: !state.inverted }),
  'on-cpu': () => ({ onCpu: !state.onCpu }),
  theme: () => ({ theme: state.isDark ? 'light' : 'dark' }),
};

/** Each measure has its own threads, and only time has lines and waits. */
function showChoices() {
  const { profiles, traceCount, allFrames } = state.measure;
  const labelOf = (/** @type {Profile} */ profile) =>
    `${profile.name}${profile.tid ? ` [${profile.tid}]` : ''} · ${formatAmount(costOfProfile(profile).total)}`;

  threads.replaceChildren(...profiles.map((profile, index) =>
    new Option(index ? labelOf(profile) : traceCount ? 'All traces' : 'All threads', partOf(profile))));
  threads.hidden = profiles.length < 2;
  measurePicker.selectedIndex = measures.indexOf(state.measure);
  byId('show-lines').hidden = !hasLines();
  byId('on-cpu').hidden = !allFrames.some((frame) => frame.kind === 'off-cpu');
}

/** Keeps the thread, if it has any of that measure. */
function pickMeasure() {
  const { profiles } = measures[measurePicker.selectedIndex];
  update({ profile: profiles.find((profile) => partOf(profile) === partOf(state.profile)) ?? profiles[0], onCpu: false });
}

function showControls() {
  const isTable = !isPicture();
  const pressed = [`show-${state.view}`, state.side ? 'after' : 'before', state.inverted && 'invert', state.onCpu && 'on-cpu'];
  for (const button of document.querySelectorAll('nav [aria-pressed]')) button.ariaPressed = String(pressed.includes(button.id));
  document.documentElement.style.colorScheme = state.isDark ? 'dark' : 'light';
  if (isMeasureStale(state.measure)) showChoices();
  threads.selectedIndex = state.measure.profiles.indexOf(state.profile);
  if (search.value !== state.query) search.value = state.query;
  for (const id of ['table', 'lines']) byId(id).hidden = state.view !== id;
  byId('legend').hidden = state.view === 'lines';
  byId('chart').hidden = byId('details').hidden = isTable;
  byId('invert').toggleAttribute('disabled', isTable);
  byId('reset').hidden = isTable || !isZoomed();
  byId('empty').hidden = state.view === 'lines' || (isTable ? state.rows.length > 0 : state.root.size > 0);
}

function areaOfView() {
  return byId(isPicture() ? 'chart' : state.view);
}

function focusView() {
  areaOfView().focus({ preventScroll: true });
}

/** Undoes one thing: the search, else the highlight, else the zoom. */
function stepBack() {
  if (state.query || state.highlight) update(state.query ? { query: '' } : { highlight: '' });
  else resetZoom();
  focusView();
}

/** The keys work wherever the focus is, but for those that the control there needs. @param {KeyboardEvent} event */
function pressOnPage(event) {
  const { key } = event, target = /** @type {Element} */ (event.target);
  const button = [...document.querySelectorAll('button')].find((each) => each.ariaKeyShortcuts === key);
  const isForControl = target.matches('select') || (key === 'Enter' && target.matches('button'));

  usesPointer = false;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || help.open) return;
  if (key === 'Escape') stepBack();
  else if (target === search && key === 'Enter') zoomToMatch(event.shiftKey ? -1 : 1);
  else if (target === search) return;
  else if (key === '/') search.select();
  else if (button && !button.hidden) button.click();
  else if (isForControl || !isPicture() || !chart.press(key)) return;
  else focusView();
  if (button?.id.startsWith('show-')) focusView();
  event.preventDefault();
}

for (const [id, changes] of Object.entries(BUTTONS)) byId(id).addEventListener('click', () => update(changes()));
byId('reset').addEventListener('click', resetZoom);
byId('show-help').addEventListener('click', () => help.showModal());
search.addEventListener('input', () => update({ query: search.value }));
threads.addEventListener('change', () => update({ profile: state.measure.profiles[threads.selectedIndex] }));
measurePicker.addEventListener('change', pickMeasure);
document.addEventListener('keydown', pressOnPage);
matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => update({}));

// A control that was clicked must not keep Enter and the arrows for itself.
document.addEventListener('pointerdown', () => (usesPointer = true));
document.addEventListener('click', ({ target }) => {
  const button = /** @type {Element} */ (target).closest('button');
  if (button && (usesPointer || (!button.checkVisibility() && document.activeElement === document.body))) focusView();
});
document.addEventListener('change', ({ target }) => usesPointer && target !== search && focusView());
help.addEventListener('close', focusView);

for (const { weight } of measures) measurePicker.add(new Option(weight?.title ?? 'Time', weight?.name ?? 'time'));
measurePicker.hidden = measures.length < 2;
byId('sides').hidden = !isDiff;

for (const show of [showControls, showSummary, showMatches, showPanel, showLines]) onUpdate(show);
const chart = new Chart();
new FunctionTable();
new Address();
areaOfView().focus(/** @type {FocusOptions} */ ({ focusVisible: false, preventScroll: true }));
