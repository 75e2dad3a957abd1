import { z } from 'zod';
import { CheckFailure } from '../../../../domain/errors.js';
import { textOf } from '../../../../domain/estate/tracked.js';
import type { Json } from '../../../../domain/json.js';
import type { KeyedHash } from '../../../../domain/secrets/redactor.js';
import type { StoredPlan } from '../../../../ports/engine.js';
import { typeOf } from '../../../clouds/azure/resource-id.js';
import {
  CHANGE_TYPES,
  DELTA_TYPES,
  type ArmMessage,
  type Delta,
  type WhatIf,
  type WhatIfChange,
} from '../../../clouds/azure/what-if.js';
import { analyseComparison, comparisonOfWhatIf, type WhatIfComparison } from '../rules/comparison.js';
import { WhatIfOutcomes } from '../rules/outcomes.js';
import { Sides } from '../rules/sides.js';

// The az CLI prints null for what REST leaves out.
const text = z.string().nullish();
const value = z.custom<Json>().optional();
const oneOf = <T extends string>(names: readonly [T, ...T[]]): z.ZodType<T> =>
  z.enum(names, `is not one of ${names.join(', ')}`);

const PropertyChange = z.object({
  path: z.string(),
  propertyChangeType: oneOf(DELTA_TYPES),
  before: value,
  after: value,
  get children() {
    return z.array(PropertyChange).nullish();
  },
});

const Change = z
  .object({
    changeType: oneOf(CHANGE_TYPES),
    resourceId: text,
    symbolicName: text,
    identifiers: value,
    before: value,
    after: value,
    delta: z.array(PropertyChange).nullish(),
    unsupportedReason: text,
  })
  .refine((change) => change.resourceId ?? change.symbolicName ?? change.identifiers, 'has no resourceId');

const ArmError = z.object({
  code: text,
  message: text,
  target: text,
  get details() {
    return z.array(ArmError).nullish();
  },
});

const Outcome = z.object({
  error: ArmError.nullish(),
  changes: z.array(Change).nullish(),
  potentialChanges: z.array(Change).nullish(),
  diagnostics: z.array(z.object({ level: text, code: text, message: text, target: text })).nullish(),
});

/** REST nests the outcome under `properties`; the az CLI and the SDK flatten it. */
const Result = Outcome.extend({ status: text, properties: Outcome.nullish() });

function leavesOf(nodes: z.infer<typeof PropertyChange>[], prefix = ''): Delta[] {
  return nodes.flatMap(({ path, propertyChangeType: kind, before = null, after = null, children }) =>
    children?.length ? leavesOf(children, `${prefix}${path}.`) : [{ path: `${prefix}${path}`, kind, before, after }],
  );
}

function changeOf(change: z.infer<typeof Change>): WhatIfChange {
  const { resourceId, symbolicName, identifiers, before = null, after = null } = change;
  return {
    // A resource of an extension, such as Microsoft Graph, has no id in ARM.
    id: resourceId ?? [symbolicName, identifiers && JSON.stringify(identifiers)].filter(Boolean).join(' '),
    type: textOf(after, 'type') || textOf(before, 'type') || (resourceId ? typeOf(resourceId) : 'extension'),
    kind: change.changeType,
    before,
    after,
    deltas: leavesOf(change.delta ?? []),
    unsupportedReason: change.unsupportedReason ?? undefined,
  };
}

function messageOf({ code, message, target }: Omit<z.infer<typeof ArmError>, 'details'>): ArmMessage {
  return { code: code ?? '', message: message ?? '', target: target ?? undefined };
}

function errorsIn(error: z.infer<typeof ArmError> | null | undefined): ArmMessage[] {
  return error ? [messageOf(error), ...(error.details ?? []).flatMap(errorsIn)] : [];
}

/** Reads the parsed output of `az deployment … what-if --no-pretty-print`, the REST answer or the SDK's. */
export function readWhatIf(json: unknown, name: string): WhatIf {
  const { data, error } = Result.safeParse(json);
  if (!data) {
    const [issue] = error.issues;
    const problem = `at ${issue?.path.join('.') || 'its top'}, ${issue?.message ?? ''}`;
    throw new CheckFailure('input', `${name} is a what-if result that cannot be read: ${problem}.`);
  }
  const { properties } = data;
  return {
    status: data.status ?? undefined,
    errors: errorsIn(data.error ?? properties?.error),
    changes: (data.changes ?? properties?.changes)?.map(changeOf),
    potentialChanges: (data.potentialChanges ?? properties?.potentialChanges ?? []).map(changeOf),
    diagnostics: (data.diagnostics ?? properties?.diagnostics ?? []).map((diagnostic) => ({
      ...messageOf(diagnostic),
      level: diagnostic.level ?? 'Warning',
    })),
  };
}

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
