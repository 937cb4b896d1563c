// The call tree, and the same turned over. Nothing here recurses, since stacks can be very deep.
import { foldedFrame, readEntries } from './data.js';

/**
 * @import { Cost, Frame, Profile } from './data.js'
 *
 * @typedef {object} Leaves  the paths whose self time is in one node of the inverted tree
 * @property {CallPath} scope  where their stacks end
 * @property {CallPath[]} paths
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
    /** @type {CallPath | undefined} in an inverted tree: of its leaves, the one with most self time */
    this.leaf = undefined;
    /** @type {CallPath | undefined} the caller of that leaf, or the leaf, which this node stands for */
    this.origin = undefined;
  }

  /** The largest first. */
  get children() {
    const { pending } = this;
    this.pending = undefined;
    if (pending) this.addCallers(pending, (path) => (path === pending.scope ? undefined : path.parent));
    return this.known;
  }

  /** @param {Leaves} leaves  @param {(path: CallPath) => CallPath | undefined} step */
  addCallers({ scope, paths, reached }, step) {
    /** @type {Map<Frame, Leaves>} */
    const groups = new Map();
    reached.forEach((path, index) => {
      const caller = step(path);
      if (!caller || caller.frame.kind === 'program') return;
      let group = groups.get(caller.frame);
      if (!group) groups.set(caller.frame, (group = { scope, paths: [], reached: [] }));
      group.paths.push(paths[index]);
      group.reached.push(caller);
    });
    for (const [frame, group] of groups) {
      const child = new CallPath(frame, this.costs.map((_, side) => selfCost(group.paths, side)), this, this.side);
      const selfOf = (/** @type {number} */ index) => group.paths[index].costs[this.side].self;
      const chief = group.paths.reduce((best, _, index) => (selfOf(index) > selfOf(best) ? index : best), 0);
      [child.pending, child.leaf, child.origin] = [group, group.paths[chief], group.reached[chief]];
      this.known.push(child);
    }
    this.known.sort(largestFirst);
  }

  /** @param {number} first  @returns {CallPath} the children from there on as one, which is none of them */
  foldChildren(first) {
    const costs = this.costs.map(noCost);
    for (const child of this.children.slice(first)) {
      child.costs.forEach(({ calls, total, offCpu, totalEstimates, selfEstimates }, side) => {
        costs[side].calls += calls;
        costs[side].self = costs[side].total += total;
        costs[side].offCpu += offCpu;
        costs[side].totalEstimates += totalEstimates;
        costs[side].selfEstimates += selfEstimates;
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

  /** @param {CallPath[]} stack  of another tree  @returns {CallPath} as much of it as this root has */
  follow(stack) {
    /** @type {CallPath} */
    let found = this;
    for (const { frame } of stack.slice(stack[0].frame === this.frame ? 1 : 0)) {
      const child = found.children.find((each) => each.frame === frame && each.size);
      if (!child && frame.kind !== 'program') break;
      found = child ?? found;
    }
    return found;
  }
}

/** @param {CallPath} left  @param {CallPath} right */
function largestFirst(left, right) {
  return right.size - left.size;
}

/** @returns {Cost} */
function noCost() {
  return { calls: 0, total: 0, self: 0, offCpu: 0, totalEstimates: 0, selfEstimates: 0 };
}

/** @param {CallPath[]} paths  @param {number} side */
function selfCost(paths, side) {
  const sum = noCost();
  for (const { costs } of paths) {
    sum.calls += costs[side].calls;
    sum.total = sum.self += costs[side].self;
    sum.totalEstimates += costs[side].totalEstimates;
    sum.selfEstimates += costs[side].selfEstimates;
  }
  return sum;
}

/**
 * @param {Profile} profile
 * @param {boolean} onCpu
 * @param {number} side
 * @returns {CallPath[]} the root first, and each parent before its children
 */
export function readTree(profile, onCpu, side) {
  const paths = readEntries(profile, 'paths', onCpu, (frame, costs, /** @type {CallPath | undefined} */ parent) => {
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

/** @param {CallPath} scope  @returns {CallPath} a root over the functions inside it, each over its callers */
export function invertTree(scope) {
  const root = new CallPath(scope.frame, scope.costs, undefined, scope.side), paths = [scope];
  for (const path of paths) for (const child of path.known) paths.push(child);
  root.addCallers({ scope, paths, reached: paths }, (path) => path);
  return root;
}

/** @param {CallPath} root  @param {Set<Frame>} frames */
export function outermostPaths(root, frames) {
  const found = [];
  const waiting = [root];
  for (let path; (path = waiting.pop()); ) {
    if (frames.has(path.frame)) found.push(path);
    else for (const child of path.known) waiting.push(child);
  }
  return found;
}
