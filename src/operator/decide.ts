import type { Case } from '../domain/cases/case.js';
import type { Reply } from '../domain/cases/decisions.js';
import type { MessageName, Messages } from '../domain/cases/messages.js';
import { changesSince, type FindingChange } from './changes.js';
import { termsOf } from './choices.js';
import type { Fleet } from './fleet/fleet.js';
import type { Operator } from './operator.js';

export type Answer = Reply & {
  /** For an approval or a rejection of findings that have since changed. Null if those are too old to compare. */
  changes?: FindingChange[] | null;
};

const STALE_TERMS =
  "this case's price, what it destroys or somebody's decision on it changed after you looked. Read the case again";

async function catchUp(operator: Operator, fleet: Fleet, environment: string): Promise<void> {
  await fleet.records.learn((await operator.state(environment)).state);
}

/** Sends one decision. Whatever is read of the environment afterwards has it. */
export async function decide<Name extends MessageName>(
  operator: Operator,
  fleet: Fleet,
  environment: string,
  name: Name,
  payload: Messages[Name],
): Promise<Answer> {
  const reply = await operator.send(environment, name, payload);
  // The answer stands even if the view cannot be brought up to date.
  await catchUp(operator, fleet, environment).catch(() => undefined);
  return reply;
}

/** `terms` is what `Choices` gave the sender. A refusal of stale findings says how they have changed. */
export async function decideOnFindings<Name extends 'approve' | 'reject'>(
  operator: Operator,
  fleet: Fleet,
  environment: string,
  name: Name,
  payload: Messages[Name],
  terms: string | undefined,
): Promise<Answer> {
  const current = (): Case | undefined =>
    fleet.records.of(environment).state.cases.find(({ id }) => id === payload.case.toLowerCase());
  const { digest } = payload;
  const isCurrent = (driftCase: Case): boolean => digest === undefined || driftCase.digest === digest.toLowerCase();

  if (terms !== undefined) {
    await catchUp(operator, fleet, environment);
    const driftCase = current();
    if (driftCase && isCurrent(driftCase) && termsOf(driftCase) !== terms)
      return { accepted: false, reason: STALE_TERMS };
  }
  const reply = await decide(operator, fleet, environment, name, payload);
  const driftCase = current();
  if (reply.accepted || !driftCase || digest === undefined || isCurrent(driftCase)) return reply;
  const { state } = fleet.records.of(environment);
  return { ...reply, changes: await changesSince(operator.store, state, driftCase.id, digest) };
}
