// The flame graph and the sunburst: each level divides its callers' extent among their callees.
import { Arc, Box, LINE, stillPicture } from './shapes.js';
import { state } from './state.js';

/**
 * @import { Picture } from './shapes.js'
 * @import { CallPath } from './tree.js'
 * @typedef {{path: CallPath, from: number, to: number}} Extent  as parts of the whole width
 */

const LEVELS_AHEAD = 8; // of an inverted tree, which is made only as far as it is looked at
const RING = 19, THICKEST_RING = 90, MOST_RINGS = 100;

/**
 * Folds what would not be seen, so a level's work is bounded by the screen, not by the tree.
 * @param {Extent[]} level
 * @param {number} least  the narrowest extent
 */
function levelBelow(level, least) {
  /** @type {Extent[]} */
  const below = [];
  for (const { path, from, to } of level) {
    const { children } = path, scale = (to - from) / path.size;
    let at = from, next = 0;
    const add = (/** @type {CallPath} */ child) =>
      below.push({ path: child, from: at, to: (at = Math.min(at + child.size * scale, to)) });

    while (children[next]?.size * scale >= least) add(children[next++]);
    // Left blank, many narrow callees would look like self time.
    const rest = next < children.length && to - at > 4 * least ? path.foldChildren(next) : undefined;
    if (rest && rest.size * scale > 4 * least) add(rest);
  }
  return below;
}

/** @param {Extent[][]} levels  @param {number} count  @param {number} least */
function deepen(levels, count, least) {
  for (let below; levels.length < count && (below = levelBelow(levels[levels.length - 1], least)).length; ) {
    levels.push(below);
  }
}

/** @param {CallPath} zoom  @param {number} width  @param {number} height  @returns {Picture} */
export function flameGraph(zoom, width, height) {
  const levels = zoom.stack().map((path) => [{ path, from: 0, to: 1 }]);
  const onScreen = Math.ceil(height / LINE) + 1;
  const reach = (/** @type {number} */ depth) =>
    deepen(levels, state.inverted ? depth + onScreen + LEVELS_AHEAD : Infinity, 0.5 / width);

  reach(zoom.depth);
  return {
    shapesFrom(top) {
      const first = Math.floor(top / LINE);
      reach(first);
      return levels.slice(first, first + onScreen).flat().map(({ path, from, to }) =>
        new Box(path, from * width, path.depth * LINE - top, (to - from) * width, LINE));
    },
    height: () => levels.length * LINE,
    has: (path) => levels[path.depth]?.some((extent) => extent.path === path),
    topOf: (path) => path.depth * LINE,
  };
}

/** @param {CallPath} zoom  @param {number} width  @param {number} height  @returns {Picture} */
export function sunburst(zoom, width, height) {
  const radius = Math.min(width, height) / 2 - 2, hub = Math.min(radius / 4, 56);
  const centre = { x: width / 2, y: height / 2 };
  const levels = [[{ path: zoom, from: 0, to: 1 }]];

  deepen(levels, MOST_RINGS, 0.25 / radius);
  const last = levels.findLastIndex((level) => level.some(({ from, to }) => to - from > 0.01));
  const ends = [0];
  // Thin rings for the levels that only pass the time on, and none for deep slivers.
  for (let ring = 1; ring < Math.min(last + 2, levels.length) && ends[ring - 1] * RING < radius - hub; ring++) {
    const passesOn = levels[ring + 1]?.some(({ from, to }) => to - from > 0.9) && last > (radius - hub) / RING;
    ends.push(ends[ring - 1] + (passesOn ? 0.2 : 1));
  }

  const thickness = Math.min((radius - hub) / (ends[ends.length - 1] || 1), THICKEST_RING);
  return stillPicture(ends.flatMap((end, ring) => levels[ring].map(({ path, from, to }) =>
    new Arc(path, centre, ring && hub + ends[ring - 1] * thickness, hub + end * thickness, from, to))));
}
