// The canvas that all three pictures are drawn on, with its pointer and its keys.
import { describe } from './details.js';
import { byId, changeWatcher } from './dom.js';
import { flameGraph, sunburst } from './levels.js';
import { colorsOf, stripes } from './palette.js';
import { LINE, stillPicture } from './shapes.js';
import { isMuted, onUpdate, state, update } from './state.js';
import { treemap } from './treemap.js';
import { zoomOut, zoomTo } from './zoom.js';

/**
 * @import { Picture, Shape } from './shapes.js'
 * @import { CallPath } from './tree.js'
 */

/** @type {Record<string, (zoom: CallPath, width: number, height: number) => Picture>} */
const PICTURES = { flame: flameGraph, sunburst, treemap };

export class Chart {
  area = byId('chart');
  tooltip = byId('tooltip');
  picture = stillPicture([]);
  /** @type {Shape[]} */
  shapes = [];
  /** @type {Shape | undefined} */
  hovered;
  isStale = changeWatcher();

  constructor() {
    const { area } = this;
    area.addEventListener('pointermove', (event) => this.hover(event));
    area.addEventListener('pointerleave', () => this.hover());
    area.addEventListener('click', (event) => {
      const path = this.shapeAt(event)?.path;
      if (path === state.zoom && state.view !== 'flame') zoomOut();
      else zoomTo(path?.frame.kind === 'folded' ? path.parent : path);
    });
    area.addEventListener('scroll', () => this.draw());
    for (const type of ['focus', 'blur']) area.addEventListener(type, () => this.drawMarks());
    new ResizeObserver(() => this.show(false)).observe(area);
    onUpdate((changes) => this.show(!['query', 'highlight', 'theme'].some((key) => key in changes)));
  }

  /** @param {boolean} scrolls */
  show(scrolls) {
    const { area } = this;
    if (!(state.view in PICTURES) || !area.clientHeight) return;
    if (this.isStale(state.view, state.zoom, area.clientWidth, area.clientHeight)) {
      this.picture = state.zoom.size ? PICTURES[state.view](state.zoom, area.clientWidth, area.clientHeight)
        : stillPicture([]);
    }
    this.setHeight();
    if (scrolls) this.scrollToSelected();
    this.draw();
  }

  scrollToSelected() {
    const { area } = this, top = this.picture.topOf?.(state.selected) ?? 0;
    const below = state.selected === state.zoom ? area.clientHeight / 2 : LINE;
    area.scrollTop = Math.max(Math.min(area.scrollTop, top - LINE), top + below - area.clientHeight);
  }

  setHeight() {
    byId('extent').style.height = `${Math.max(this.picture.height(), this.area.clientHeight)}px`;
  }

  /** @param {string} id  @returns {CanvasRenderingContext2D} cleared, and as large as the chart */
  contextOf(id) {
    const canvas = /** @type {HTMLCanvasElement} */ (byId(id));
    const { clientWidth, clientHeight } = this.area;
    canvas.width = Math.round(clientWidth * devicePixelRatio);
    canvas.height = Math.round(clientHeight * devicePixelRatio);
    canvas.style.cssText = `width: ${clientWidth}px; height: ${clientHeight}px`;

    const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
    context.scale(devicePixelRatio, devicePixelRatio);
    return context;
  }

  draw() {
    const context = this.contextOf('picture'), style = getComputedStyle(this.area), hatching = stripes(context);
    const { color, backgroundColor } = style;
    this.shapes = this.picture.shapesFrom(this.area.scrollTop);
    this.setHeight();
    context.font = `${style.fontSize} ${style.fontFamily}`;
    context.textBaseline = 'middle';
    context.strokeStyle = backgroundColor;
    for (const shape of this.shapes) {
      const { path } = shape, [fill, ink = color] = colorsOf(path), isAbove = path.depth < state.zoom.depth;
      context.save();
      context.globalAlpha = isAbove ? 0.35 : 1;
      context.beginPath();
      shape.outline(context);
      for (const layer of path.frame.kind === 'off-cpu' ? [fill, hatching] : [fill]) {
        context.fillStyle = layer;
        context.fill();
      }
      if (shape.isWide()) context.stroke();
      context.fillStyle = isAbove ? color : ink;
      context.globalAlpha = isAbove || isMuted(path.frame) ? 0.7 : 1;
      shape.label(context);
      context.restore();
    }
    this.hover();
  }

  /** On a canvas of their own, so that the pointer does not redraw the picture. */
  drawMarks() {
    const context = this.contextOf('marks');
    const selected = this.area.matches(':focus-visible') || state.selected !== state.zoom
      ? this.shapes.find((shape) => shape.path === state.selected) : undefined;
    context.strokeStyle = getComputedStyle(this.area).color;
    for (const shape of [this.hovered, selected]) {
      context.lineWidth = shape === selected ? 2 : 1.25;
      context.beginPath();
      shape?.outline(context);
      context.stroke();
    }
  }

  /** @param {MouseEvent} event */
  shapeAt(event) {
    const { left, top } = this.area.getBoundingClientRect();
    return this.shapes.findLast((shape) => shape.contains(event.clientX - left, event.clientY - top));
  }

  /** @param {MouseEvent} [event]  without it, nothing is hovered */
  hover(event) {
    const { tooltip } = this, shape = event && this.shapeAt(event);
    if (shape !== this.hovered || !event) {
      this.hovered = shape;
      this.area.style.cursor = shape ? 'pointer' : '';
      tooltip.hidden = !shape;
      tooltip.replaceChildren(...(shape ? describe(shape.path) : []));
      this.drawMarks();
    }
    if (!event || !shape) return;
    const left = Math.min(event.clientX + 14, document.documentElement.clientWidth - tooltip.offsetWidth - 8);
    const fitsBelow = event.clientY + tooltip.offsetHeight + 28 < innerHeight;
    const top = fitsBelow ? event.clientY + 20 : event.clientY - tooltip.offsetHeight - 12;
    tooltip.style.translate = `${Math.max(left, 0)}px ${Math.max(top, 0)}px`;
  }

  /** @param {string} key  @returns {boolean} whether it is one of the picture's */
  press(key) {
    const { selected } = state, siblings = selected.parent?.children ?? [];
    /** @type {Record<string, () => void>} */
    const actions = {
      ArrowUp: () => this.select(selected.parent),
      ArrowDown: () => this.select(selected.children[0]),
      ArrowLeft: () => this.select(siblings[siblings.indexOf(selected) - 1]),
      ArrowRight: () => this.select(siblings[siblings.indexOf(selected) + 1]),
      Enter: () => zoomTo(selected),
      Backspace: zoomOut,
    };
    actions[key]?.();
    return key in actions;
  }

  /** @param {CallPath | undefined} path  is zoomed to, or its caller is, if it would not show */
  select(path) {
    if (!path?.size) return;
    const shows = () => this.picture.has(path) && path.depth >= state.zoom.depth;
    if (!shows() && path.depth >= state.zoom.depth) update({ zoom: path.parent ?? path, selected: path });
    update({ zoom: shows() ? state.zoom : path, selected: path });
  }
}
