import { namesOn } from '../../../../domain/json-paths.js';
import { field, type Json } from '../../../../domain/json.js';
import type { Effect } from '../../../../domain/risk/effect.js';
import { effectsOfCreate, isNeverMuted, type SidedEffects } from '../../../../domain/risk/effects.js';
import { effectsOfChange } from '../../../../domain/risk/judge.js';
import { isExpression, type Delta, type WhatIfChange } from '../../../clouds/azure/what-if.js';
import { CLOUD_RULES } from '../../../clouds/index.js';
import { hasLiveSide } from './not-compared.js';
import { livePayload, withTemplateSide, withUnknownExpressions } from './payloads.js';

const isUnevaluated = ({ after }: Delta): boolean => isExpression(after);

/**
 * An expression may evaluate to the very principal or denied address that is live. So where the template has an
 * expression, only a live value that is unsafe in itself counts.
 */
const isUnsafeAlone = ({ kind, notPublic }: Effect): boolean => kind !== 'grants' && !notPublic;

function ofDeltas(change: WhatIfChange, live: Json, deltas: Delta[]): SidedEffects {
  const { type } = change;
  const compared = deltas.filter((delta) => !isUnevaluated(delta));
  const template = withTemplateSide(live, change, compared);
  const assumed = withTemplateSide(template, change, deltas.filter(isUnevaluated));
  const alone = assumed === template ? [] : effectsOfChange(type, assumed, live, CLOUD_RULES).filter(isUnsafeAlone);
  return {
    live: [...effectsOfChange(type, template, live, CLOUD_RULES), ...alone],
    // What-if lists a setting that the template leaves out as deleted, although most services keep it.
    code: effectsOfChange(type, live, template, CLOUD_RULES).filter(({ isUnset }) => !isUnset),
  };
}

/** What each side opens, grants or turns off, in the deltas that are drift. Raw. */
export function whatIfEffects(change: WhatIfChange, drifted: Delta[]): SidedEffects {
  const { type, kind } = change;
  if (kind === 'Delete') return { live: [], code: effectsOfChange(type, change.before ?? {}, null, CLOUD_RULES) };
  if (kind !== 'Create') return ofDeltas(change, livePayload(change), drifted);
  const template = withUnknownExpressions(change.after ?? {});
  return {
    live: effectsOfChange(type, template, null, CLOUD_RULES),
    code: effectsOfCreate(type, template, CLOUD_RULES),
  };
}

/**
 * Whether a delta only deletes children that the template declares as resources of their own, which are judged there.
 * `evaluated` has ids in lower case.
 */
export function isDeclaredApart({ id }: WhatIfChange, { kind, path, before }: Delta, evaluated: Set<string>): boolean {
  const collection = `${id}/${namesOn(path).at(-1) ?? ''}`;
  const isEvaluated = (name: Json | undefined): boolean =>
    typeof name === 'string' && evaluated.has(`${collection}/${name}`.toLowerCase());
  return kind === 'Delete' && [before].flat().every((child) => isEvaluated(field(child, 'name')));
}

/**
 * Picks the deltas of `dismissed` that are drift all the same, because they open or grant something. A delta is
 * dismissed if a rule covers it, or if it could not be compared. `deltas` are all the differences of the resource.
 */
export function unsafeAmong(change: WhatIfChange, deltas: Delta[], dismissed: Delta[]): Set<Delta> {
  if (dismissed.length === 0) return new Set();
  const live = livePayload(change);
  const known = deltas.filter((delta) => hasLiveSide(change, delta));
  const textsOf = (some: Delta[], counts: (effect: Effect) => boolean): Set<string> => {
    const effects = ofDeltas(change, live, some);
    return new Set([...effects.live, ...effects.code].filter(counts).map(({ what }) => what));
  };
  if (textsOf(known, () => true).size === 0) return new Set();
  const candidates = dismissed.filter((delta) => hasLiveSide(change, delta));
  const unsafe = new Set(
    candidates.filter((delta) => textsOf([delta], isUnevaluated(delta) ? () => true : isNeverMuted).size > 0),
  );
  // Some deltas open a resource only together, as the entries of a list do when all of them are deleted.
  const hidden = new Set(candidates.filter((delta) => !unsafe.has(delta)));
  const without = (left: (delta: Delta) => boolean): Set<string> =>
    textsOf(
      known.filter((delta) => !left(delta)),
      isNeverMuted,
    );
  const shown = without((delta) => hidden.has(delta));
  const missing = [...textsOf(known, isNeverMuted)].filter((text) => !shown.has(text));
  if (missing.length === 0) return unsafe;
  const needed = [...hidden].filter((delta) => {
    const left = without((other) => other === delta);
    return missing.some((text) => !left.has(text));
  });
  return new Set([...unsafe, ...(needed.length ? needed : hidden)]);
}
