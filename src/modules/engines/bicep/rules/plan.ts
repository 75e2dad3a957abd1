import { CLOUD_RULES } from '../../../clouds/index.js';
import { field, isObject, leavesOf, mapFields, type Json } from '../../../../domain/json.js';
import { groupBy, unique } from '../../../../domain/lists.js';
import type { Analysis } from '../../../../domain/plan/analyse.js';
import type { KeyedHash } from '../../../../domain/plan/findings.js';
import { IndexedPlan } from '../../../../domain/plan/indexed-plan.js';
import type { Plan, PlannedAction } from '../../../../domain/plan/plan.js';
import type { Finding } from '../../../../domain/report.js';
import { secretsIn } from '../../../../domain/secrets/collect.js';
import { Redactor } from '../../../../domain/secrets/redactor.js';
import { analyseWhatIf, type WhatIfAnalysis, type WhatIfOptions } from './analyse.js';
import {
  isEvaluated,
  isExpression,
  type ChangeType,
  type Declared,
  type WhatIf,
} from '../../../clouds/azure/what-if.js';

/** A what-if where a plan is expected. It holds all that its verdict rests on, so that a later check reads the same. */
export interface WhatIfPlan extends Plan {
  whatIf: WhatIf;
  options: Omit<WhatIfOptions, 'keyedHash'>;
}

const ACTIONS: Partial<Record<ChangeType, PlannedAction>> = { Create: 'create', Delete: 'delete', Modify: 'update' };

export function isWhatIfPlan(plan: Plan): plan is WhatIfPlan {
  return 'whatIf' in plan;
}

/** What is live where a secure parameter goes is that parameter as it was last deployed. */
export function earlierSecrets({ changes = [] }: WhatIf, secrets: string[]): string[] {
  const redactor = new Redactor(secrets);
  const holdsOne = ({ value }: { value: unknown }): boolean => redactor.text(String(value)) !== String(value);
  const replaced = changes.flatMap(({ deltas }) => deltas).filter(({ after }) => leavesOf(after).some(holdsOne));
  return secretsIn(replaced.map(({ before }) => before));
}

export function planOf(whatIf: WhatIf, options: WhatIfPlan['options']): WhatIfPlan {
  const unmarked = { beforeSensitive: false, afterSensitive: false, afterUnknown: false };
  return {
    ...{ whatIf, options, drift: [], outputs: [], configuration: new Map(), relevantResources: [], failedChecks: [] },
    ...{ deferred: [], invokedActions: [], errored: false, partialBecause: null },
    markedValues: [{ value: options.secrets ?? [], mask: true }],
    resources: (whatIf.changes ?? []).filter(isEvaluated).map(({ id, type, kind, before, after }) => ({
      ...{ address: id, type, action: ACTIONS[kind] ?? 'no-op', before, after, ...unmarked },
      ...{ managed: true, importing: false, replacedBy: [] },
    })),
  };
}

/** It changes its vault's list and is never live itself, so a what-if cannot find it. */
const POLICY_OPERATION = /^microsoft\.keyvault\/vaults\/accesspolicies$/i;

/**
 * All that the template was seen to declare, live or not: a write to any of it calls for a check. `undeployed` has the
 * ids that the template has gained since it was last deployed.
 */
export function declaredIn(plan: WhatIfPlan, undeployed: string[] = []): Declared[] {
  const { changes = [], potentialChanges } = plan.whatIf;
  const all = [...changes, ...potentialChanges].filter(({ kind }) => kind !== 'Ignore' && kind !== 'Delete');
  const unidentified = all.filter(({ id }) => isExpression(id));
  const drifted = analysePlanned(plan, String).changes.values();
  const reported = new Map([...drifted].map(({ id, deltas }) => [id.toLowerCase(), deltas]));
  const identified = all.filter(({ id }) => !isExpression(id));
  return [...groupBy(identified, ({ id }) => id.toLowerCase())].flatMap(([key, same]) => {
    const change = same.find(isEvaluated) ?? same[0];
    if (!change) return [];
    const { id, type, kind, before: live } = change;
    const template = same.map(({ after }) => after).reduce(withListsJoined);
    const values = { ...(isObject(template) && template), id };
    const whatIf = { kind, live, reported: reported.get(key) ?? [], unidentified };
    const isDeleted =
      kind === 'Create' && changes.includes(change) && !undeployed.includes(id) && !POLICY_OPERATION.test(type);
    return [
      { address: id, type, values, stored: values, template, arguments: [], importing: false, isDeleted, whatIf },
    ];
  });
}

/** Several modules may declare one resource, as each that adds a vault's access policy does. */
function withListsJoined(first: Json, second: Json): Json {
  if (Array.isArray(first) && Array.isArray(second)) return [...first, ...second];
  if (!isObject(first) || !isObject(second)) return second ?? first;
  return { ...first, ...mapFields(second, (value, key) => withListsJoined(field(first, key) ?? null, value)) };
}

class IndexedWhatIf extends IndexedPlan {
  constructor(
    plan: Plan,
    private readonly analysis: WhatIfAnalysis,
  ) {
    super(plan, analysis.shown, CLOUD_RULES);
  }

  override inClear(finding: Finding): Finding {
    return finding.member ? finding : this.analysis.inClear(finding);
  }
}

export function analysePlanned(plan: WhatIfPlan, keyedHash: KeyedHash): Analysis & WhatIfAnalysis {
  const analysis = analyseWhatIf(plan.whatIf, {
    ...plan.options,
    secrets: unique(plan.options.secrets ?? []),
    keyedHash,
  });
  return { ...analysis, index: new IndexedWhatIf(plan, analysis) };
}
