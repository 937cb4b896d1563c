// The colours of the pictures: a hue for each kind of code, or in a comparison, for each direction.
import { isDiff } from './data.js';
import { isMuted, state } from './state.js';

/** @import { Entry, Kind } from './data.js' */

/** @type {Record<Kind, [hue: number, spread: number, chroma: number]>} */
const TONES = {
  own: [66, 36, 0.11],
  system: [245, 24, 0.075],
  'third-party': [160, 30, 0.1],
  language: [285, 16, 0.06],
  'off-cpu': [260, 0, 0.015],
  program: [260, 0, 0.01],
  folded: [260, 0, 0.005],
};
const SLOWER_HUE = 27, FASTER_HUE = 250, MATCH_HUE = 315;
const DARK_INK = '#17181b';

/** @param {string} name  @returns {number} from -0.5 to 0.5, always the same for one name */
function shadeOf(name) {
  let hash = 0;
  for (let i = 0; i < name.length; i++) hash = Math.imul(hash ^ name.charCodeAt(i), 0x9e3779b1);
  return (hash >> 26) / 64;
}

/** @param {number} strength  from 0, near the background, to 1  @param {number} chroma  @param {number} hue */
function tone(strength, chroma, hue) {
  return state.isDark
    ? `oklch(${0.26 + 0.3 * strength} ${0.9 * chroma} ${hue})`
    : `oklch(${0.96 - 0.22 * strength} ${chroma} ${hue})`;
}

/** @param {number} change  from -1, gone, to 1, new. Doubling the time is already the strongest. */
export function changeColor(change) {
  const strength = Math.min(2 * Math.abs(change), 1);
  return tone(0.15 + 0.85 * strength, 0.14 * strength ** 0.8, change > 0 ? SLOWER_HUE : FASTER_HUE);
}

/** @param {number} shade  @param {number} chroma  @param {number} hue  @returns {string} for dark text */
function bright(shade, chroma, hue) {
  return `oklch(${(state.isDark ? 0.75 : 0.83) + 0.06 * shade} ${chroma} ${hue})`;
}

/** @param {Kind} kind  @param {number} shade */
export function kindColor(kind, shade) {
  const [hue, spread, chroma] = TONES[kind];
  return spread ? bright(shade, chroma, hue + spread * shade) : tone(kind === 'folded' ? 0.2 : 0.35, chroma, hue);
}

/** @param {Entry} entry  @returns {[fill: string, ink?: string]} */
export function colorsOf({ frame, costs }) {
  if (isMuted(frame)) return [tone(0.1, 0.004, 260)];
  if (isDiff) return [changeColor((costs[1].total - costs[0].total) / Math.max(costs[0].total, costs[1].total, 1))];
  if (state.matches) return [bright(-0.5, 0.14, MATCH_HUE), DARK_INK];
  return [kindColor(frame.kind, shadeOf(frame.name)), TONES[frame.kind][1] ? DARK_INK : undefined];
}

/** @param {CanvasRenderingContext2D} context  @returns {CanvasPattern | string} for time off the CPU */
export function stripes(context) {
  const tile = new OffscreenCanvas(6, 6);
  const pen = /** @type {OffscreenCanvasRenderingContext2D} */ (tile.getContext('2d'));
  pen.strokeStyle = state.isDark ? '#ffffff2a' : '#00000022';
  pen.stroke(new Path2D('M-1 7 7-1M-1 1 1-1M5 7 7 5'));
  return context.createPattern(tile, 'repeat') ?? 'transparent';
}
