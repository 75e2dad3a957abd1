import type { NestedDigests } from '../../../../domain/impact/unseen.js';
import type { Json } from '../../../../domain/json.js';
import type { Seal } from '../../../../domain/plan/findings.js';
import { WhatIfFates } from '../rules/fates.js';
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

export function openStored(bytes: Buffer, name: string, seal: Seal): StoredPlan {
  const plan = planIn(JSON.parse(bytes.toString()) as StoredWhatIf, name);
  const { index, redactor } = analysePlanned(plan, seal);
  return {
    ...{ plan, index, redactor },
    fatesIn: (later) => new WhatIfFates(new Sides(plan, seal), new Sides(later.plan, seal), later.codeMoved),
  };
}
