// The treemap: each call is a box inside its caller's, and the room that is left is its self time.
import { Box, LINE, stillPicture } from './shapes.js';

/**
 * @import { Picture } from './shapes.js'
 * @import { CallPath } from './tree.js'
 */

const MARGIN = 3, SMALLEST_AREA = 12, MOST_SKIPPED = 20;

/** @param {number} largest  area  @param {number} smallest  @param {number} sum  @param {number} side */
function worstRatio(largest, smallest, sum, side) {
  return Math.max((side * side * largest) / (sum * sum), (sum * sum) / (side * side * smallest));
}

/**
 * Squarifies: fills strips along the shorter side, each for as long as that makes its boxes squarer.
 * @param {Box} room
 */
function divide({ path, x, y, width, height }) {
  const boxes = [];
  const { children } = path, scale = (width * height) / path.size;
  const areaOf = (/** @type {number} */ index) => (children[index]?.size ?? 0) * scale;

  for (let next = 0; areaOf(next) >= SMALLEST_AREA && width >= 1 && height >= 1; ) {
    const side = Math.min(width, height), isColumn = width > height;
    let end = next + 1, sum = areaOf(next);
    while (areaOf(end) >= SMALLEST_AREA && worstRatio(areaOf(next), areaOf(end), sum + areaOf(end), side) <=
           worstRatio(areaOf(next), areaOf(end - 1), sum, side)) sum += areaOf(end++);

    const thickness = sum / side;
    for (let at = 0; next < end; next++) {
      const length = areaOf(next) / thickness;
      boxes.push(isColumn ? new Box(children[next], x, y + at, thickness, length)
        : new Box(children[next], x + at, y, length, thickness));
      at += length;
    }
    if (isColumn) [x, width] = [x + thickness, width - thickness];
    else [y, height] = [y + thickness, height - thickness];
  }
  return boxes;
}

/**
 * A call that only passes its time on to one callee gets no box, or titles would take all the room.
 * @param {CallPath} zoom  @param {number} width  @param {number} height  @returns {Picture}
 */
export function treemap(zoom, width, height) {
  const boxes = [new Box(zoom, 0, 0, width, height)];
  for (const box of boxes) {
    const top = box.width >= 26 && box.height >= LINE - 2 ? LINE : MARGIN;
    const rooms = [new Box(box.path, box.x + MARGIN, box.y + top, box.width - 2 * MARGIN, box.height - top - MARGIN)];
    for (const room of rooms) {
      for (const inner of room.width > 4 && room.height > 4 ? divide(room) : []) {
        const [callee] = inner.path.children;
        const passesOn = callee?.size > 0.9 * box.path.size && callee.frame.kind !== 'off-cpu';
        (passesOn && rooms.length <= MOST_SKIPPED ? rooms : boxes).push(inner);
      }
    }
  }
  return stillPicture(boxes);
}
