import type { CloudRules } from '../cloud-rules.js';
import { mayBeLiveChange, type Cause } from '../findings/finding.js';
import { field, isObject, mapFields, type Json } from '../json.js';
import { isEmpty, UNKNOWN, withUnknowns } from '../plan/meaning.js';
import type { ResourceChange } from '../plan/plan.js';
import type { Effect } from './effect.js';
import { effectsOfCreate, type SidedEffects } from './effects.js';
import { effectsOfChange } from './judge.js';

/** An attribute in which live and the code differ. Raw. */
interface Differing {
  path: string;
  state: Json;
  live: Json;
  code: Json;
}

/** A value that is known only after an apply is taken to be what it was. With `mayBeNew`, an empty one is filled. */
function settled(code: Json, earlier: Json | undefined, mayBeNew: boolean): Json {
  if (code === UNKNOWN) return mayBeNew && isEmpty(earlier) ? code : (earlier ?? null);
  if (Array.isArray(code))
    return code.map((item, index) => settled(item, Array.isArray(earlier) ? earlier[index] : undefined, mayBeNew));
  return isObject(code) ? mapFields(code, (item, key) => settled(item, field(earlier, key), mayBeNew)) : code;
}

/** What an update's differing attributes do on each side. */
export function effectsOfUpdate(
  { type, before: live }: Pick<ResourceChange, 'type' | 'before'>,
  attributes: Differing[],
  cause: Cause,
  rules: CloudRules,
): SidedEffects {
  if (!isObject(live) || attributes.length === 0) return { live: [], code: [] };
  const withValues = (valueOf: (attribute: Differing) => Json): Json => ({
    ...live,
    ...Object.fromEntries(attributes.map((attribute) => [attribute.path, valueOf(attribute)])),
  });
  const planned = withValues((attribute) => settled(attribute.code, attribute.live, true));
  const code = effectsOfChange(type, live, planned, rules);
  if (!mayBeLiveChange(cause)) return { live: [], code };
  const declared = withValues((attribute) => settled(attribute.code, attribute.state, false));
  const beyondCode = effectsOfChange(type, declared, live, rules);
  if (cause !== 'mixed' || beyondCode.length === 0) return { live: beyondCode, code };
  // Where the code has moved too, it may be closing what was applied open.
  const applied = withValues(({ state }) => state);
  const sinceApply = new Set(effectsOfChange(type, applied, live, rules).map(({ what }) => what));
  return { live: beyondCode.filter(({ what }) => sinceApply.has(what)), code };
}

/** What one resource of a plan does on each side. */
export function plannedEffects(
  change: ResourceChange,
  drift: ResourceChange | undefined,
  attributes: Differing[],
  cause: Cause,
  rules: CloudRules,
): SidedEffects {
  const { type, action, before, after, afterUnknown } = change;
  // The object that a replacement left behind has a successor.
  if (action === 'delete') return { live: [], code: change.deposed ? [] : effectsOfChange(type, before, null, rules) };
  if (action !== 'create') return effectsOfUpdate(change, attributes, cause, rules);
  const live: Effect[] = cause === 'live-delete' ? effectsOfChange(type, drift?.before ?? after, null, rules) : [];
  return { live, code: effectsOfCreate(type, settled(withUnknowns(after, afterUnknown), drift?.before, false), rules) };
}
