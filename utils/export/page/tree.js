// The call tree, and the same turned over. Nothing here recurses, since stacks can be very deep.
import { readEntries } from './data.js';

/** @import { Cost, Frame, Profile } from './data.js' */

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
    /**
     * In an inverted tree, until the children are made: the calls whose self time is here, and how
     * far up the stack of each this path has come.
     * @type {{leaves: CallPath[], callers: CallPath[]} | undefined}
     */
    this.pending = undefined;
  }

  /** The largest first. */
  get children() {
    if (this.pending) {
      const { leaves, callers } = this.pending;
      this.pending = undefined;
      this.addCallers(leaves, (index) => callers[index].parent);
    }
    return this.known;
  }

  /** @param {CallPath[]} leaves  @param {(index: number) => CallPath | undefined} callerOf */
  addCallers(leaves, callerOf) {
    /** @type {Map<Frame, {leaves: CallPath[], callers: CallPath[]}>} */
    const groups = new Map();
    leaves.forEach((leaf, index) => {
      const caller = callerOf(index);
      if (!caller || caller.frame.kind === 'program') return;
      let group = groups.get(caller.frame);
      if (!group) groups.set(caller.frame, (group = { leaves: [], callers: [] }));
      group.leaves.push(leaf);
      group.callers.push(caller);
    });
    for (const [frame, group] of groups) {
      const child = new CallPath(frame, this.costs.map((_, side) => selfCost(group.leaves, side)), this, this.side);
      child.pending = group;
      this.known.push(child);
    }
    this.known.sort(largestFirst);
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

/** @param {CallPath[]} leaves  @param {number} side  @returns {Cost} */
function selfCost(leaves, side) {
  let calls = 0, self = 0;
  for (const { costs } of leaves) {
    calls += costs[side].calls;
    self += costs[side].self;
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
  root.addCallers(paths, (index) => paths[index]);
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
