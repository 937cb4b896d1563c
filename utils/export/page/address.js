// Keeps what the reader has chosen in the address, after the "#", for a reload, Back and a link.
import { KINDS, isDiff, measures, partOf } from './data.js';
import { DEFAULTS, change, onUpdate, state, update } from './state.js';
import { changedRows, chiefPathOf } from './zoom.js';

/**
 * @import { Entry } from './data.js'
 * @import { CallPath } from './tree.js'
 */

const RETRY_MILLISECONDS = 1000;

/** A position is short at any depth. The name finds the function in a file that was made anew. @param {CallPath} path */
function pathInWords(path) {
  return `${path.frame.name}@${state.paths.indexOf(path)}`;
}

/** @param {string | null} words */
function pathOfWords(words) {
  const [, name, position] = words?.match(/^(.*)@(\d+)$/s) ?? [undefined, words];
  const path = state.paths[Number(position)], row = state.rows.find((each) => each.frame.name === name);
  const meant = path?.frame.name === name ? path : row && chiefPathOf(row, 'total');
  return meant?.size ? meant : undefined;
}

function addressOfState() {
  const { measure, profile, zoom, scope, inverted } = state, zoomed = inverted ? zoom.origin : zoom.parent && zoom;
  const parts = {
    view: state.view !== DEFAULTS.view && state.view,
    measure: measure !== DEFAULTS.profile.measure && (measure.weight?.name ?? 'time'),
    thread: profile !== measure.profiles[0] && partOf(profile),
    side: state.side !== DEFAULTS.side && 'before',
    cpu: state.onCpu && 1,
    invert: inverted && 1,
    within: scope.parent && pathInWords(scope),
    zoom: zoomed && pathInWords(zoomed),
    callee: zoom.depth > 1 && zoom.leaf && pathInWords(zoom.leaf),
    search: state.query,
    highlight: state.highlight,
    sort: state.sortedBy,
    ascending: state.isAscending && 1,
    theme: state.theme,
  };
  const chosen = Object.entries(parts).filter(([, value]) => value).map(([key, value]) => [key, String(value)]);
  return String(new URLSearchParams(chosen)).replaceAll('%40', '@');
}

/** @param {URLSearchParams} parts  @returns {CallPath} */
function zoomOfAddress(parts) {
  const zoomed = pathOfWords(parts.get('zoom'));
  if (!zoomed || !state.inverted) return zoomed ?? state.root;

  const upwards = (pathOfWords(parts.get('callee')) ?? zoomed).stack().slice(zoomed.depth).reverse();
  return state.root.follow([state.root, ...upwards]);
}

/** Whatever the page does not have is left as it is by default. */
function readAddress() {
  const parts = new URLSearchParams(location.hash.slice(1));
  /** @template {string} T  @param {string} key  @param {T[]} choices */
  const oneOf = (key, choices) => choices.find((choice) => choice === parts.get(key));
  const { profiles } = measures.find(({ weight }) => (weight?.name ?? 'time') === parts.get('measure')) ?? DEFAULTS.profile.measure;

  change({
    view: oneOf('view', ['sunburst', 'treemap', 'table', 'lines']) ?? DEFAULTS.view,
    profile: profiles.find((profile) => partOf(profile) === parts.get('thread')) ?? profiles[0],
    side: oneOf('side', ['before']) ? 0 : DEFAULTS.side,
    onCpu: parts.has('cpu'),
    inverted: parts.has('invert'),
    query: parts.get('search') ?? '',
    highlight: oneOf('highlight', KINDS) ?? '',
    sortedBy: parts.get('sort') ?? '',
    isAscending: parts.has('ascending'),
    theme: oneOf('theme', ['dark', 'light']) ?? '',
  });
  change({ scope: (state.inverted && pathOfWords(parts.get('within'))) || state.paths[0] });

  // That a thread was pre-empted for longer says nothing of the program.
  const isTelling = (/** @type {Entry} */ { frame }) => frame.kind !== 'off-cpu' || !frame.noisy.includes('self');
  const zoom = zoomOfAddress(parts), grown = isDiff && zoom === state.paths[0] ? changedRows(1).find(isTelling) : undefined;
  const grownPath = grown && chiefPathOf(grown, 'self');
  change({ zoom, selected: grownPath?.size ? grownPath : zoom });
}

export class Address {
  /** Of the current entry in the browser's history. */
  written = '';
  isTyping = false;
  retry = 0;

  constructor() {
    this.read();
    addEventListener('hashchange', () => this.read());
    onUpdate((changes) => this.write('query' in changes && state.query !== ''));
  }

  read() {
    readAddress();
    this.written = addressOfState();
    this.isTyping = false;
    update({});
  }

  /** @param {boolean} isTyping  The letters of one search are one step of Back. */
  write(isTyping) {
    const address = addressOfState(), url = `${location.href.split('#')[0]}#${address}`;
    clearTimeout(this.retry);
    if (address === this.written) return;
    try {
      history[isTyping && this.isTyping ? 'replaceState' : 'pushState'](null, '', url);
    } catch {
      // Firefox throws after too many changes in a row, where Chromium does nothing.
    }
    if (location.href === url) [this.written, this.isTyping] = [address, isTyping];
    else this.retry = setTimeout(() => this.write(isTyping), RETRY_MILLISECONDS);
  }
}
