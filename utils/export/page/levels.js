// The flame graph and the sunburst: each level divides its callers' extent among their callees.
import { Arc, Box, LINE, stillPicture } from './shapes.js';
import { state } from './state.js';

/**
 * @import { Picture } from './shapes.js'
 * @import { CallPath } from './tree.js'
 * @typedef {{path: CallPath, from: number, to: number}} Extent  as parts of the whole width
 */

const LEVELS_AHEAD = 60; // of an inverted tree, which is made only as far as it is looked at
const THINNEST_RING = 15, THICKEST_RING = 90;

/**
 * Leaves out what would not be seen, so a level's work is bounded by the screen, not by the tree.
 * @param {Extent[]} level
 * @param {number} least  the narrowest extent
 */
function levelBelow(level, least) {
  /** @type {Extent[]} */
  const below = [];
  for (const { path, from, to } of level) {
    let at = from;
    for (const child of path.children) {
      const end = Math.min(at + ((to - from) * child.size) / path.size, to);
      if (!(end - at >= least)) break;
      below.push({ path: child, from: at, to: end });
      at = end;
    }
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

  deepen(levels, 1 + Math.floor((radius - hub) / THINNEST_RING), 0.25 / radius);
  // A few deep slivers must not make every ring thin.
  const rings = Math.max(levels.findLastIndex((level) => level.some(({ from, to }) => to - from > 0.01)), 2) + 1;
  const shown = levels.slice(0, rings + 1);
  const thickness = Math.min((radius - hub) / (shown.length - 1), THICKEST_RING);
  return stillPicture(shown.flatMap((level, ring) => level.map(({ path, from, to }) =>
    new Arc(path, centre, ring && hub + (ring - 1) * thickness, hub + ring * thickness, from, to))));
}
