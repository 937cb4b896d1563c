// Connects the controls and the page's keys to the state, and the state to what shows it.
import { Chart } from './chart.js';
import { allFrames, costOfProfile, data, isDiff } from './data.js';
import { showDetails } from './details.js';
import { byId } from './dom.js';
import { formatTime } from './format.js';
import { onUpdate, state, update, zoomTo } from './state.js';
import { showHeading, showLegend, showMatches, showNotes } from './summary.js';
import { FunctionTable } from './table.js';
import { outermostPaths } from './tree.js';

const search = /** @type {HTMLInputElement} */ (byId('search'));
const threads = /** @type {HTMLSelectElement} */ (byId('thread'));
const help = /** @type {HTMLDialogElement} */ (byId('help'));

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
  theme: () => ({ isDark: !state.isDark }),
  reset: () => ({ zoom: state.root, selected: state.root }),
};

function showControls() {
  const isTable = state.view === 'table';
  const pressed = [`show-${state.view}`, state.side ? 'after' : 'before', state.inverted && 'invert', state.onCpu && 'on-cpu'];
  for (const button of document.querySelectorAll('nav [aria-pressed]')) button.ariaPressed = String(pressed.includes(button.id));
  document.documentElement.style.colorScheme = state.isDark ? 'dark' : 'light';
  byId('table').hidden = !isTable;
  byId('chart').hidden = byId('details').hidden = isTable;
  byId('invert').toggleAttribute('disabled', isTable);
  byId('reset').hidden = isTable || state.zoom === state.root;
  byId('empty').hidden = isTable ? state.rows.length > 0 : state.root.size > 0;
}

/** @param {number} step  1 or -1 */
function zoomToMatch(step) {
  const paths = outermostPaths(state.root, state.matches ?? new Set()).filter((path) => path.size);
  const at = paths.indexOf(state.zoom);
  zoomTo(paths.at(at < 0 ? 0 : (at + step) % paths.length));
}

/** Undoes one thing: the search, else the highlight, else the zoom. */
function stepBack() {
  search.value = '';
  update(state.query ? { query: '' } : state.highlight ? { highlight: undefined } : BUTTONS.reset());
  byId('chart').focus();
}

/** @param {KeyboardEvent} event */
function pressOnPage(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || help.open) return;
  const button = [...document.querySelectorAll('button')].find((each) => each.ariaKeyShortcuts === event.key);
  if (event.key === 'Escape') stepBack();
  else if (event.target === search && event.key === 'Enter') zoomToMatch(event.shiftKey ? -1 : 1);
  else if (event.target === search || event.target === threads) return;
  else if (event.key === '/') search.select();
  else if (button && !button.hidden) button.click();
  else return;
  if (button?.id.startsWith('show-')) byId(state.view === 'table' ? 'table' : 'chart').focus();
  event.preventDefault();
}

for (const [id, changes] of Object.entries(BUTTONS)) byId(id).addEventListener('click', () => update(changes()));
byId('show-help').addEventListener('click', () => help.showModal());
search.addEventListener('input', () => update({ query: search.value }));
threads.addEventListener('change', () => update({ profile: data.profiles[threads.selectedIndex] }));
document.addEventListener('keydown', pressOnPage);
matchMedia('(prefers-color-scheme: dark)').addEventListener('change', (event) => update({ isDark: event.matches }));

for (const profile of data.profiles.slice(1)) {
  threads.add(new Option(`${profile.name} [${profile.tid}] · ${formatTime(costOfProfile(profile).total)}`, `${profile.tid}`));
}
threads.hidden = data.profiles.length < 2;
byId('sides').hidden = !isDiff;
byId('on-cpu').hidden = !allFrames.some((frame) => frame.kind === 'off-cpu');

onUpdate((changes) => {
  showControls();
  showDetails();
  if ('selected' in changes) return;
  for (const show of [showHeading, showLegend, showMatches, showNotes]) show();
});
new Chart();
new FunctionTable();
update({ profile: data.profiles[0] });
byId('chart').focus(/** @type {FocusOptions} */ ({ focusVisible: false }));
