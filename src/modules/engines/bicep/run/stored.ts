import type { NestedDigests } from '../../../../domain/impact/unseen.js';
import type { Json } from '../../../../domain/json.js';
import type { KeyedHash } from '../../../../domain/plan/findings.js';
import { WhatIfOutcomes } from '../rules/fates.js';
import { analysePlanned, planOf, type WhatIfPlan } from '../rules/plan.js';
import { Sides } from '../rules/sides.js';
import type { StoredPlan } from '../../../../ports/engine.js';
import { readWhatIf } from './read-whatif.js';

/** A check's `plan.json`: ARM's answer, with the rules and the secrets that it was judged by. Raw. */
export interface StoredWhatIf extends NestedDigests {
  result: Json;
  options: WhatIfPlan['options'];
}

export function planIn({ result, options, nested }: StoredWhatIf, name = "ARM's answer"): WhatIfPlan & NestedDigests {
  return { ...planOf(readWhatIf(result, name), options), nested };
}

export function openStored(bytes: Buffer, name: string, keyedHash: KeyedHash): StoredPlan {
  const plan = planIn(JSON.parse(bytes.toString()) as StoredWhatIf, name);
  const { index, redactor } = analysePlanned(plan, keyedHash);
  return {
    ...{ plan, index, redactor },
    outcomesIn: (later) =>
      new WhatIfOutcomes(new Sides(plan, keyedHash), new Sides(later.plan, keyedHash), later.codeMoved),
  };
}
