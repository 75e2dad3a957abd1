// One decision on a selection of cases, as it is given and as it is answered.
import { MOST_APPROVALS, parseMessage, type Messages } from '../domain/cases/messages.js';
import { isPath, PATHS } from '../domain/cases/paths.js';
import type { CasePhase } from '../domain/cases/status.js';
import { UserError } from '../domain/errors.js';
import { field, type Json } from '../domain/json.js';
import { groupBy } from '../domain/lists.js';
import { cutText } from '../domain/text.js';
import type { SeenCase } from './inbox.js';

export const MOST_SELECTED = 200;

export interface SelectedCase extends SeenCase {
  /** Accepts the cost that the path adds to this case. */
  acceptCost?: boolean;
}

/**
 * The fields that each decision takes. It never names a destroy, which takes a second person and the case's own page.
 * `caller` and `rollback` go only to the cases that need them.
 */
const DECISION_FIELDS = {
  approve: ['actor', 'path', 'reason', 'caller', 'rollback', 'expires', 'forAll'],
  reject: ['actor', 'reason'],
  assign: ['actor', 'owner', 'reason'],
} as const;

export type DecisionName = keyof typeof DECISION_FIELDS;
export const DECISION_NAMES = Object.keys(DECISION_FIELDS) as DecisionName[];

export type Decision = {
  [Name in DecisionName]: { name: Name } & Pick<
    Messages[Name],
    (typeof DECISION_FIELDS)[Name][number] & keyof Messages[Name]
  >;
}[DecisionName];

/** A selection with the decision on it. */
export interface Batch {
  decision: Decision;
  cases: SelectedCase[];
}

export interface CaseResult {
  environment: string;
  id: string;
  /**
   * `unchanged`: it was already decided so. `unknown`: it was sent, and no answer came. `waiting`: the same, for a
   * sender who follows the decision.
   */
  outcome: 'recorded' | 'unchanged' | 'waiting' | 'refused' | 'not-sent' | 'unknown';
  reason: string | null;
  /** Where the case stands afterwards. Null if that is not known. */
  phase: CasePhase | null;
}

export const isSettled = ({ outcome }: CaseResult): boolean => outcome === 'recorded' || outcome === 'unchanged';

/** Takes the cases of an inbox's JSON as they are, and ignores what else it says about them. */
export function parseSelection(given: unknown): SelectedCase[] {
  if (!Array.isArray(given)) throw new UserError('"cases" must be a list of cases, as the inbox gives them.');
  if (given.length > MOST_SELECTED)
    throw new UserError(`One decision takes at most ${MOST_SELECTED} cases, and this one has ${given.length}.`);
  const cases = (given as Json[]).map((item, index) => {
    const text = (key: keyof SeenCase): string => {
      const value = field(item, key);
      if (typeof value === 'string' && /^\S{1,256}$/.test(value)) return value;
      throw new UserError(`Case ${index + 1} of the selection needs its "${key}", as the inbox gives it.`);
    };
    const acceptCost = field(item, 'acceptCost') ?? undefined;
    if (acceptCost !== undefined && typeof acceptCost !== 'boolean')
      throw new UserError(`"acceptCost" of case ${index + 1} must be true or false.`);
    const seen = { id: text('id').toLowerCase(), digest: text('digest').toLowerCase(), seen: text('seen') };
    return { environment: text('environment'), ...seen, acceptCost };
  });
  for (const [environment, own] of groupBy(cases, (selected) => selected.environment.toLowerCase())) {
    const twice = [...groupBy(own, ({ id }) => id)].find(([, copies]) => copies.length > 1);
    if (twice) throw new UserError(`The selection has case ${twice[0]} of ${environment} twice.`);
    if (own.length > MOST_APPROVALS)
      throw new UserError(
        `One decision takes at most ${MOST_APPROVALS} cases of one environment, and ${environment} has ${own.length}.`,
      );
  }
  return cases;
}

export function parseDecision(name: DecisionName, given: Record<string, unknown>): Decision {
  const fields: readonly string[] = DECISION_FIELDS[name];
  const stray = Object.keys(given).find((key) => given[key] !== undefined && !fields.includes(key));
  if (stray !== undefined)
    throw new UserError(`To ${name} several cases, give ${fields.join(', ')}, and not "${cutText(stray, 40)}".`);
  const own = Object.fromEntries(fields.map((key) => [key, given[key]]));
  const parsed = parseMessage(name, { ...own, case: 'any', ...(name === 'approve' && { digest: 'any' }) });
  if ('problem' in parsed) throw new UserError(`${parsed.problem}.`);
  const payload = Object.entries(parsed.payload).filter(([key]) => fields.includes(key));
  const decision = { ...Object.fromEntries(payload), name } as Decision;
  if (decision.name !== 'approve') return decision;
  const path = decision.path.toLowerCase();
  if (!isPath(path)) throw new UserError(`"${cutText(path, 40)}" is not a path (${PATHS.join(', ')}).`);
  if (path === 'override')
    throw new UserError("An override sets one template's parameters, so approve it case by case.");
  if (decision.expires && !['noise', 'managed-elsewhere'].includes(path))
    throw new UserError('A last day goes only with noise or managed-elsewhere.');
  if (decision.forAll && path !== 'update-code') throw new UserError('A change for all goes only with update-code.');
  return { ...decision, path };
}
