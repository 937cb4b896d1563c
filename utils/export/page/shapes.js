// What the pictures are made of. Lengths are in CSS pixels.
import { isEstimate } from './details.js';
import { formatAmount } from './state.js';

/**
 * @import { CallPath } from './tree.js'
 * @typedef {Box | Arc} Shape
 *
 * @typedef {object} Picture  one layout, for one zoom and one size
 * @property {(top: number) => Shape[]} shapesFrom  what shows when it is scrolled so far
 * @property {() => number} height
 * @property {(path: CallPath) => boolean} has
 * @property {(path: CallPath) => number} [topOf]  if it scrolls
 */

export const LINE = 20;
const PADDING = 5;

/** @param {CanvasRenderingContext2D} context  @param {string} text  @param {number} room */
function fitted(context, text, room) {
  const width = context.measureText(text).width;
  if (width <= room) return text;
  let length = Math.floor((text.length * room) / width);
  while (length > 1 && context.measureText(`${text.slice(0, length)}…`).width > room) length--;
  return length > 1 ? `${text.slice(0, length)}…` : '';
}

/** @param {CallPath} path */
function sizeLabel(path) {
  return (isEstimate(path, path.side) ? '≈' : '') + formatAmount(path.size);
}

export class Box {
  /** @param {CallPath} path  @param {number} x  @param {number} y  @param {number} width  @param {number} height */
  constructor(path, x, y, width, height) {
    this.path = path;
    this.x = x;
    this.y = y;
    this.width = width;
    this.height = height;
  }

  /** @param {number} x  @param {number} y */
  contains(x, y) {
    return x >= this.x && x < this.x + this.width && y >= this.y && y < this.y + this.height;
  }

  /** Whether a border would leave anything of it. */
  isWide() {
    return Math.min(this.width, this.height) > 2;
  }

  /** @param {CanvasRenderingContext2D} context */
  outline(context) {
    if (this.width > 6 && this.height > 6) context.roundRect(this.x, this.y, this.width, this.height, 3);
    else context.rect(this.x, this.y, this.width, this.height);
  }

  /** @param {CanvasRenderingContext2D} context */
  label(context) {
    const room = this.width - 2 * PADDING, middle = this.y + LINE / 2 + 0.5;
    if (room < 16 || this.height < LINE - 2) return;
    const name = fitted(context, this.path.frame.name, room), time = sizeLabel(this.path);
    context.fillText(name, this.x + PADDING, middle);

    const taken = context.measureText(name).width + 8;
    if (taken + context.measureText(time).width > room) return;
    context.globalAlpha *= 0.7;
    context.fillText(time, this.x + PADDING + taken, middle);
  }
}

export class Arc {
  /**
   * @param {CallPath} path
   * @param {{x: number, y: number}} centre
   * @param {number} inner  radius
   * @param {number} outer
   * @param {number} from  in turns, clockwise from the top
   * @param {number} to
   */
  constructor(path, centre, inner, outer, from, to) {
    this.path = path;
    this.centre = centre;
    this.inner = inner;
    this.outer = outer;
    this.from = 2 * Math.PI * (from - 0.25);
    this.to = 2 * Math.PI * (to - 0.25);
  }

  /** @param {number} x  @param {number} y */
  contains(x, y) {
    const right = x - this.centre.x, down = y - this.centre.y;
    const radius = Math.hypot(right, down), angle = Math.atan2(-right, down) + Math.PI / 2;
    return radius >= this.inner && radius < this.outer && angle >= this.from && angle < this.to;
  }

  isWide() {
    return (this.to - this.from) * this.outer > 2;
  }

  /** @param {CanvasRenderingContext2D} context */
  outline(context) {
    context.arc(this.centre.x, this.centre.y, this.outer, this.from, this.to);
    if (this.inner) context.arc(this.centre.x, this.centre.y, this.inner, this.to, this.from, true);
    context.closePath();
  }

  /** @param {CanvasRenderingContext2D} context */
  label(context) {
    const { name } = this.path.frame;
    const radius = (this.inner + this.outer) / 2, thickness = this.outer - this.inner;
    const angle = (this.from + this.to) / 2, length = (this.to - this.from) * radius;
    context.textAlign = 'center';
    context.translate(this.centre.x, this.centre.y);
    if (!this.inner) {
      context.fillText(fitted(context, name, 2 * this.outer - 4 * PADDING), 0, -8);
      context.fillText(sizeLabel(this.path), 0, 9);
    } else if (length > thickness && length > 34 && thickness > 13) {
      writeAround(context, fitted(context, name, length - 2 * PADDING), radius, angle);
    } else if (length > 13 && thickness > 34) {
      const isLeft = Math.cos(angle) < 0;
      context.rotate(isLeft ? angle + Math.PI : angle);
      context.fillText(fitted(context, name, thickness - 2 * PADDING), isLeft ? -radius : radius, 0);
    }
  }
}

/**
 * Bends the text around the origin, never upside down.
 * @param {CanvasRenderingContext2D} context  @param {string} text  @param {number} radius  @param {number} angle
 */
function writeAround(context, text, radius, angle) {
  const direction = Math.sin(angle) > 0 ? -1 : 1;
  context.rotate(angle + (direction * (Math.PI - context.measureText(text).width / radius)) / 2);
  for (const letter of text) {
    const half = (direction * context.measureText(letter).width) / radius / 2;
    context.rotate(half);
    context.fillText(letter, 0, -direction * radius);
    context.rotate(half);
  }
}

/** @param {Shape[]} shapes  @returns {Picture} one that does not scroll */
export function stillPicture(shapes) {
  return { shapesFrom: () => shapes, height: () => 0, has: (path) => shapes.some((shape) => shape.path === path) };
}
