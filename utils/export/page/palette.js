// The colours of the pictures: a hue for each kind of code, or in a comparison, for each direction.
import { isDiff } from './data.js';
import { isMuted, state } from './state.js';

/** @import { Entry, Kind } from './data.js' */

/** @type {Record<Kind, [hue: number, spread: number, chroma: number]>} */
const TONES = {
  own: [66, 44, 0.115],
  system: [245, 24, 0.075],
  'third-party': [160, 30, 0.1],
  'off-cpu': [260, 0, 0.015],
  program: [260, 0, 0.01],
  folded: [260, 0, 0.005],
};
const SLOWER_HUE = 27, FASTER_HUE = 250, MATCH_HUE = 315;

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
  return tone(0.25 + 0.75 * strength, 0.14 * strength, change > 0 ? SLOWER_HUE : FASTER_HUE);
}

/** @param {Kind} kind  @param {number} shade */
export function kindColor(kind, shade) {
  const [hue, spread, chroma] = TONES[kind];
  if (!spread) return tone(kind === 'folded' ? 0.2 : 0.35, chroma, hue);
  return state.isDark && kind === 'own'
    ? tone(0.85 + 0.25 * shade, chroma, hue - 14 + 0.6 * spread * shade)
    : tone(0.6 - 0.3 * shade, chroma, hue + spread * shade);
}

/** @param {Entry} entry */
export function fillOf({ frame, costs }) {
  if (isMuted(frame)) return tone(0.1, 0.004, 260);
  if (isDiff) return changeColor((costs[1].total - costs[0].total) / Math.max(costs[0].total, costs[1].total, 1));
  return state.matches ? tone(0.8, 0.15, MATCH_HUE) : kindColor(frame.kind, shadeOf(frame.name));
}

/** @param {CanvasRenderingContext2D} context  @returns {CanvasPattern | string} for time off the CPU */
export function stripes(context) {
  const tile = new OffscreenCanvas(6, 6);
  const pen = /** @type {OffscreenCanvasRenderingContext2D} */ (tile.getContext('2d'));
  pen.strokeStyle = state.isDark ? '#ffffff2a' : '#00000022';
  pen.stroke(new Path2D('M-1 7 7-1M-1 1 1-1M5 7 7 5'));
  return context.createPattern(tile, 'repeat') ?? 'transparent';
}
