// Where several traces were merged: how a call path's time is spread over those members.
import { changeWatcher } from './dom.js';
import { state } from './state.js';
import { invertTree, readTree } from './tree.js';

/**
 * @import { Entry, Profile } from './data.js'
 * @import { CallPath } from './tree.js'
 */

const areMembersStale = changeWatcher(), areMemberRootsStale = changeWatcher();
/** @type {{profile: Profile, whole: CallPath, root?: CallPath}[]} */
let members = [];

/** @param {CallPath | undefined} root  @param {CallPath} path  of another tree  @returns {CallPath | undefined} just that path */
function counterpartOf(root, path) {
  const functionCount = (/** @type {CallPath} */ each) => each.stack().filter(({ frame }) => frame.kind !== 'program').length;
  if (!root || !path.parent) return root;

  const found = root.follow(path.stack());
  return found.frame === path.frame && functionCount(found) === functionCount(path) ? found : undefined;
}

/** @returns {{profile: Profile, path?: CallPath}[]} the selected path in each member, the slowest first */
export function selectedInMembers() {
  const { measure, onCpu, side, scope, inverted, selected } = state;
  if (state.profile.tid || selected.frame.kind === 'folded') return [];
  if (areMembersStale(measure, onCpu, side)) {
    members = measure.profiles.slice(1).filter((profile) => !profile.tid)
      .map((profile) => ({ profile, whole: readTree(profile, onCpu, side)[0] }));
  }
  if (areMemberRootsStale(members, inverted && scope)) {
    for (const member of members) {
      const ownScope = inverted ? counterpartOf(member.whole, scope) : undefined;
      member.root = inverted ? ownScope && invertTree(ownScope) : member.whole;
    }
  }
  return members.map(({ profile, root }) => ({ profile, path: counterpartOf(root, selected) }))
    .sort((left, right) => (right.path?.size ?? 0) - (left.path?.size ?? 0));
}

/**
 * How far the slowest member's self time is above the mean. The others wait for that member, so time
 * off the CPU would point at them.
 * @param {Entry} row
 */
export function excessOf({ frame }) {
  return frame.spreads && frame.kind !== 'off-cpu' ? frame.spreads.self.most - frame.spreads.self.mean : 0;
}
