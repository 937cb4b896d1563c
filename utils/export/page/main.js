// Connects the controls and the page's keys to the state, and the state to what shows it.
import { Address } from './address.js';
import { Chart } from './chart.js';
import { allFrames, costOfProfile, data, isDiff } from './data.js';
import { byId } from './dom.js';
import { formatTime } from './format.js';
import { showPanel } from './panel.js';
import { showMatches, zoomToMatch } from './search.js';
import { isZoomed, onUpdate, state, update } from './state.js';
import { showSummary, showWarnings } from './summary.js';
import { FunctionTable } from './table.js';
import { resetZoom } from './zoom.js';

const search = /** @type {HTMLInputElement} */ (byId('search'));
const threads = /** @type {HTMLSelectElement} */ (byId('thread'));
const help = /** @type {HTMLDialogElement} */ (byId('help'));
let usesPointer = false;

/** @type {Record<string, () => Partial<typeof state>>} what each button changes, by its id */
const BUTTONS = {
  'show-flame': () => ({ view: 'flame' }),
  'show-sunburst': () => ({ view: 'sunburst' }),
  'show-treemap': () => ({ view: 'treemap' }),
  'show-table': () => ({ view: 'table' }),
  before: () => ({ side: 0 }),
  after: () => ({ side: 1 }),
  invert: () => ({ inverted: !state.inverted }),
  'on-cpu': () => ({ onCpu: !state.onCpu }),
  theme: () => ({ theme: state.isDark ? 'light' : 'dark' }),
};

function showControls() {
  const isTable = state.view === 'table';
  const pressed = [`show-${state.view}`, state.side ? 'after' : 'before', state.inverted && 'invert', state.onCpu && 'on-cpu'];
  for (const button of document.querySelectorAll('nav [aria-pressed]')) button.ariaPressed = String(pressed.includes(button.id));
  document.documentElement.style.colorScheme = state.isDark ? 'dark' : 'light';
  threads.selectedIndex = data.profiles.indexOf(state.profile);
  if (search.value !== state.query) search.value = state.query;
  byId('table').hidden = !isTable;
  byId('chart').hidden = byId('details').hidden = isTable;
  byId('invert').toggleAttribute('disabled', isTable);
  byId('reset').hidden = isTable || !isZoomed();
  byId('empty').hidden = isTable ? state.rows.length > 0 : state.root.size > 0;
}

function focusView() {
  byId(state.view === 'table' ? 'table' : 'chart').focus({ preventScroll: true });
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
  else if (isForControl || state.view === 'table' || !chart.press(key)) return;
  else focusView();
  if (button?.id.startsWith('show-')) focusView();
  event.preventDefault();
}

for (const [id, changes] of Object.entries(BUTTONS)) byId(id).addEventListener('click', () => update(changes()));
byId('reset').addEventListener('click', resetZoom);
byId('show-help').addEventListener('click', () => help.showModal());
search.addEventListener('input', () => update({ query: search.value }));
threads.addEventListener('change', () => update({ profile: data.profiles[threads.selectedIndex] }));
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

for (const profile of data.profiles.slice(1)) {
  threads.add(new Option(`${profile.name} [${profile.tid}] · ${formatTime(costOfProfile(profile).total)}`, `${profile.tid}`));
}
threads.hidden = data.profiles.length < 2;
byId('sides').hidden = !isDiff;
byId('on-cpu').hidden = !allFrames.some((frame) => frame.kind === 'off-cpu');

showWarnings();
for (const show of [showControls, showSummary, showMatches, showPanel]) onUpdate(show);
const chart = new Chart();
new FunctionTable();
new Address();
byId(state.view === 'table' ? 'table' : 'chart').focus(/** @type {FocusOptions} */ ({ focusVisible: false, preventScroll: true }));
