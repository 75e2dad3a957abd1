import { matchesPattern } from '../../../../domain/globs.js';
import { field, isObject, keysOf, leavesOf, mapFields, type Json } from '../../../../domain/json.js';
import { groupBy, unique } from '../../../../domain/lists.js';
import type { Analysis } from '../../../../domain/plan/analyse.js';
import type { ComparisonIndex, RawComparison } from '../../../../domain/plan/comparison.js';
import type { PlannedAction } from '../../../../domain/plan/plan.js';
import { secretsIn, secretsUnderNames } from '../../../../domain/secrets/collect.js';
import { Redactor, type KeyedHash } from '../../../../domain/secrets/redactor.js';
import {
  isEvaluated,
  isExpression,
  type ChangeType,
  type Declared,
  type WhatIf,
} from '../../../clouds/azure/what-if.js';
import { CLOUD_RULES } from '../../../clouds/index.js';
import { analyseWhatIf, type WhatIfAnalysis, type WhatIfOptions } from './analyse.js';

/** A what-if with all that its verdict rests on, so that a later check judges it the same way. */
export interface WhatIfComparison extends RawComparison {
  whatIf: WhatIf;
  options: Omit<WhatIfOptions, 'keyedHash'>;
  /** A digest of what goes into each nested deployment, by its name in lower case, with `*` for a computed part. */
  nested?: Record<string, string>;
}

/** The key in `nested` for the deployments whose names only ARM can work out. */
export const COMPUTED_NAME = '*';

const ACTIONS: Partial<Record<ChangeType, PlannedAction>> = { Create: 'create', Delete: 'delete', Modify: 'update' };

export function comparisonOfWhatIf(
  whatIf: WhatIf,
  options: WhatIfComparison['options'],
  nested?: WhatIfComparison['nested'],
): WhatIfComparison {
  const secrets = (): string[] => {
    const values = (whatIf.changes ?? []).filter(isEvaluated).flatMap(({ before, after }) => [before, after]);
    return [...secretsIn(options.secrets ?? []), ...secretsUnderNames(values)];
  };
  return { whatIf, options, nested, secrets };
}

/** An environment's engine can be changed, so an earlier or a later check's comparison may be another engine's. */
export function isWhatIfComparison(comparison: RawComparison): comparison is WhatIfComparison {
  return 'whatIf' in comparison;
}

function digestOf(module: string, nested: WhatIfComparison['nested']): Json | undefined {
  const patterns = keysOf(nested).filter((name) => name !== COMPUTED_NAME && matchesPattern(name, module));
  const digests = patterns.map((name) => nested?.[name]).join();
  return field(nested, module) ?? (digests || field(nested, COMPUTED_NAME));
}

function indexWhatIf({ whatIf, nested }: WhatIfComparison, { shown, inClear }: WhatIfAnalysis): ComparisonIndex {
  const { changes = [], potentialChanges } = whatIf;
  const declared = groupBy(
    [...changes, ...potentialChanges].filter(({ kind }) => kind !== 'Ignore'),
    ({ id }) => shown(id).toLowerCase(),
  );
  return {
    changes: new Map(
      changes
        .filter(isEvaluated)
        .map(({ id, type, kind, before, after }) => [
          shown(id),
          { address: id, type, action: ACTIONS[kind] ?? 'no-op', before, after },
        ]),
    ),
    rules: CLOUD_RULES,
    skips: {
      name: 'what-if',
      moduleDigest: (module) => digestOf(module.toLowerCase(), nested),
    },
    shown,
    inClear: (finding) => (finding.member ? finding : inClear(finding)),
    codeAt: (address, path) =>
      declared
        .get(address.toLowerCase())
        ?.flatMap(({ after, deltas }) =>
          path === '' ? [after] : deltas.filter((delta) => delta.path === path).map((delta) => [delta.after]),
        ),
    placeKey: (address, path) => `${address.toLowerCase()} ${path}`,
  };
}

export function analyseComparison(comparison: WhatIfComparison, keyedHash: KeyedHash): Analysis & WhatIfAnalysis {
  const { whatIf, options } = comparison;
  const analysis = analyseWhatIf(whatIf, { ...options, secrets: unique(options.secrets ?? []), keyedHash });
  return { ...analysis, index: indexWhatIf(comparison, analysis) };
}

/** Where the template puts a secure parameter, the live value is that parameter's last deployed value: a secret too. */
export function earlierSecrets({ changes = [] }: WhatIf, secrets: string[]): string[] {
  const redactor = new Redactor(secrets);
  const holdsSecret = ({ value }: { value: unknown }): boolean => redactor.text(String(value)) !== String(value);
  const replaced = changes.flatMap(({ deltas }) => deltas).filter(({ after }) => leavesOf(after).some(holdsSecret));
  return secretsIn(replaced.map(({ before }) => before));
}

/** A resource of this type edits its vault's list of policies. It is never live itself, so a what-if cannot find it. */
const POLICY_OPERATION = /^microsoft\.keyvault\/vaults\/accesspolicies$/i;

/**
 * Every resource that the template declares, live or not, because a write to any of them calls for a check. `undeployed` has the
 * ids that the template has gained since it was last deployed.
 */
export function declaredIn(comparison: WhatIfComparison, undeployed: string[] = []): Declared[] {
  const { changes = [], potentialChanges } = comparison.whatIf;
  const all = [...changes, ...potentialChanges].filter(({ kind }) => kind !== 'Ignore' && kind !== 'Delete');
  const unidentified = all.filter(({ id }) => isExpression(id));
  const drifted = analyseComparison(comparison, String).changes.values();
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
