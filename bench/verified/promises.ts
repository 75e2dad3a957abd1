import type { Path } from './steps.js';
import type { Change } from './world/plan.js';
import { TYPES, type Values } from './world/types.js';
import { argumentsIn, differingPaths } from './world/values.js';
import { isAlive, locatorOf, trackedObject, type LiveObject, type World } from './world/world.js';

/** What one approval says will be true of one resource. */
export interface Undertaking {
  path: Path;
  /** The resource as the approver saw it. */
  change: Change;
  /** The world at the check that they read. */
  seen: World;
  /** A later check found the promise kept, with nothing left to apply. */
  wasKept?: boolean;
}

/**
 * The paths at which the plan would change what is live. A value that follows from another resource is judged with that
 * resource.
 */
function plannedPaths({ change: { name, type, object, after = {} }, seen }: Undertaking): string[] {
  const read = seen.code.get(name)?.reference?.argument;
  const paths = differingPaths(argumentsIn(type, object?.values ?? {}), argumentsIn(type, after));
  return paths.filter((path) => path !== read);
}

function editedPaths(undertaking: Undertaking): string[] {
  const { stored = {}, object } = undertaking.change;
  return plannedPaths(undertaking).filter((path) => stored[path] !== object?.values[path]);
}

const holds = (values: Values, paths: string[], ...approved: (Values | undefined)[]): boolean =>
  paths.every((path) => approved.some((version) => version && version[path] === values[path]));

/** A successor with the same id cannot be told from the object itself. */
const isSame = (object: LiveObject, other: LiveObject | undefined): boolean =>
  object.values.id === other?.values.id && locatorOf(object) === locatorOf(other ?? object);

function breachOfKeeping(undertaking: Undertaking, now: World): string | undefined {
  const { path, change } = undertaking;
  const { object, name } = change;
  const current = trackedObject(now, change.name);
  if (!object) return current && 'what was to stay absent exists';
  if (!current || !isSame(object, current)) return 'the state no longer has that object';
  // Noise is a value that may move, once it is muted.
  if (path === 'adopt' || (path === 'noise' && undertaking.wasKept)) return undefined;
  const edited = editedPaths(undertaking);
  const paths = edited.length ? edited : plannedPaths(undertaking);
  if (!holds(current.values, paths, object.values)) return 'the live values were not kept';
  const isInCode = holds(now.code.get(name)?.values ?? {}, paths, object.values);
  return path === 'noise' || isInCode ? undefined : 'the code does not have the live values';
}

function breachOfApplying(undertaking: Undertaking, now: World): string | undefined {
  const { path, change } = undertaking;
  const { name, type, action, object, stored, after } = change;
  const current = trackedObject(now, name);
  const isReplaced = action === 'replace' && path === 'apply-code';
  if (!current) return 'the state has no such object';
  if (object && !isSame(object, current)) {
    if (!isReplaced) return 'it is another object';
    // Where nothing can be asked, a replacement looks the same as `state rm` and a create.
    if (isAlive(now, object) && TYPES[type].place !== 'unlisted') return 'what was to be replaced still exists';
  }
  // A revert is for the live part alone, so it may also go back to what the state had.
  const isAsApproved =
    path === 'apply-code'
      ? holds(current.values, plannedPaths(undertaking), after)
      : holds(current.values, object ? editedPaths(undertaking) : plannedPaths(undertaking), after, stored);
  return isAsApproved ? undefined : 'it has other values than were approved';
}

function breachOfForgetting({ change: { name, type, object } }: Undertaking, now: World): string | undefined {
  if (!object) return undefined;
  if (isSame(object, trackedObject(now, name))) return 'it is still in the state';
  const { place } = TYPES[type];
  // Only objects in the cloud or on disk can be looked for once they have left the state. An apply that destroys any
  // other is judged separately.
  const canBeAsked = place === 'cloud' || place === 'disk';
  return canBeAsked && !now.live.has(locatorOf(object)) ? 'what was to be left running is gone' : undefined;
}

/** Why the promise is not true of `now`. Undefined if it is. */
export function breachOf(undertaking: Undertaking, now: World): string | undefined {
  const { path, change, seen } = undertaking;
  const { action, object, after } = change;
  if (seen.state && seen.state.lineage !== now.state?.lineage) return 'it is another state';
  if (path === 'update-code' || path === 'noise' || path === 'adopt') return breachOfKeeping(undertaking, now);
  if (path === 'disown' || action === 'forget') return breachOfForgetting(undertaking, now);
  if (after) return breachOfApplying(undertaking, now);
  return object && isAlive(now, object) ? 'what was to be destroyed still exists' : undefined;
}
