import type { Json } from '../../../../domain/json.js';
import type { KeyedHash } from '../../../../domain/secrets/redactor.js';
import { WhatIfOutcomes } from '../rules/fates.js';
import { analyseComparison, comparisonOfWhatIf, type WhatIfComparison } from '../rules/comparison.js';
import { Sides } from '../rules/sides.js';
import type { StoredPlan } from '../../../../ports/engine.js';
import { readWhatIf } from './read-whatif.js';

/** A check's `plan.json`: ARM's answer, with the rules and the secrets that it was judged by. It is not redacted. */
export interface StoredWhatIf extends Pick<WhatIfComparison, 'options' | 'nested'> {
  result: Json;
}

export function readStored({ result, options, nested }: StoredWhatIf, name = "ARM's answer"): WhatIfComparison {
  return comparisonOfWhatIf(readWhatIf(result, name), options, nested);
}

export function openStored(bytes: Buffer, name: string, keyedHash: KeyedHash): StoredPlan {
  const comparison = readStored(JSON.parse(bytes.toString()) as StoredWhatIf, name);
  const { index, redactor } = analyseComparison(comparison, keyedHash);
  return {
    comparison,
    index,
    redactor,
    outcomesIn: (later) =>
      new WhatIfOutcomes(new Sides(comparison, keyedHash), new Sides(later.comparison, keyedHash), later.codeMoved),
  };
}
