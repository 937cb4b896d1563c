// The call tree, and the same turned over. Nothing here recurses, since stacks can be very deep.
import { foldedFrame, readEntries } from './data.js';

/**
 * @import { Cost, Frame, Profile } from './data.js'
 * @typedef {{calls: number[], times: number[]}} Selves  of all paths of one trace, packed for speed
 *
 * @typedef {object} Leaves  the paths whose self time is in one node of the inverted tree
 * @property {Selves[]} selves
 * @property {number[]} positions  in those
 * @property {CallPath[]} reached  how far up the stack of each that node has come
 */

export class CallPath {
  /**
   * @param {Frame} frame
   * @param {Cost[]} costs
   * @param {CallPath | undefined} parent
   * @param {number} side  the trace whose time gives the size
   */
  constructor(frame, costs, parent, side) {
    this.frame = frame;
    this.costs = costs;
    this.parent = parent;
    this.side = side;
    this.size = costs[side].total;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    /** @type {CallPath[]} */
    this.known = [];
    /** @type {Leaves | undefined} in an inverted tree, until the children are made */
    this.pending = undefined;
  }

  /** The largest first. */
  get children() {
    const { pending } = this;
    this.pending = undefined;
    if (pending) this.addCallers(pending, (path) => path.parent);
    return this.known;
  }

  /** @param {Leaves} leaves  @param {(path: CallPath) => CallPath | undefined} step */
  addCallers({ selves, positions, reached }, step) {
    /** @type {Map<Frame, Leaves>} */
    const groups = new Map();
    reached.forEach((path, index) => {
      const caller = step(path);
      if (!caller || caller.frame.kind === 'program') return;
      let group = groups.get(caller.frame);
      if (!group) groups.set(caller.frame, (group = { selves, positions: [], reached: [] }));
      group.positions.push(positions[index]);
      group.reached.push(caller);
    });
    for (const [frame, group] of groups) {
      const child = new CallPath(frame, selves.map((each) => selfCost(each, group.positions)), this, this.side);
      child.pending = group;
      this.known.push(child);
    }
    this.known.sort(largestFirst);
  }

  /** @param {number} first  @returns {CallPath} the children from there on as one, which is none of them */
  foldChildren(first) {
    const costs = this.costs.map(() => ({ calls: 0, total: 0, self: 0, offCpu: 0 }));
    for (const child of this.children.slice(first)) {
      child.costs.forEach(({ calls, total, offCpu }, side) => {
        costs[side].calls += calls;
        costs[side].self = costs[side].total += total;
        costs[side].offCpu += offCpu;
      });
    }
    return new CallPath(foldedFrame, costs, this, this.side);
  }

  /** From the root to here. */
  stack() {
    /** @type {CallPath[]} */
    const paths = [this];
    for (let path = this.parent; path; path = path.parent) paths.push(path);
    return paths.reverse();
  }

  /** @param {CallPath} path  of another tree  @returns {CallPath} as much of it as this root has */
  follow(path) {
    /** @type {CallPath} */
    let found = this;
    for (const { frame } of path.stack().slice(1)) {
      const child = found.children.find((each) => each.frame === frame && each.size);
      if (!child && frame.kind !== 'program') break;
      found = child ?? found;
    }
    return found;
  }
}

/** @param {CallPath} left  @param {CallPath} right */
export function largestFirst(left, right) {
  return right.size - left.size;
}

/** @param {Selves} selves  @param {number[]} positions  @returns {Cost} */
function selfCost(selves, positions) {
  let calls = 0, self = 0;
  for (const position of positions) {
    calls += selves.calls[position];
    self += selves.times[position];
  }
  return { calls, total: self, self, offCpu: 0 };
}

/**
 * @param {Profile} profile
 * @param {boolean} onCpu
 * @param {number} side
 * @returns {CallPath[]} the root first, and each parent before its children
 */
export function readTree(profile, onCpu, side) {
  const paths = readEntries(profile.paths, onCpu, (frame, costs, /** @type {CallPath | undefined} */ parent) => {
    const path = new CallPath(frame, costs, parent, side);
    parent?.known.push(path);
    return path;
  });
  for (const path of paths) path.known.sort(largestFirst);
  if (paths[0].known.length !== 1) return paths;

  // A single program needs nothing above it.
  for (const path of paths) path.depth--;
  paths[1].parent = undefined;
  return paths.slice(1);
}

/** @param {CallPath[]} paths  @returns {CallPath} a root over the functions, each over its callers */
export function invertTree(paths) {
  const root = new CallPath(paths[0].frame, paths[0].costs, undefined, paths[0].side);
  const selves = root.costs.map((_, side) => ({
    calls: paths.map(({ costs }) => costs[side].calls),
    times: paths.map(({ costs }) => costs[side].self),
  }));
  root.addCallers({ selves, positions: [...paths.keys()], reached: paths }, (path) => path);
  return root;
}

/** @param {CallPath} root  @param {Set<Frame>} frames  @returns {CallPath[]} the largest first */
export function outermostPaths(root, frames) {
  const found = [];
  const waiting = [root];
  for (let path; (path = waiting.pop()); ) {
    if (frames.has(path.frame)) found.push(path);
    else for (const child of path.known) waiting.push(child);
  }
  return found.sort(largestFirst);
}
