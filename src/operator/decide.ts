import type { Case } from '../domain/cases/case.js';
import type { Reply } from '../domain/cases/decisions.js';
import type { MessageName, Messages } from '../domain/cases/messages.js';
import { changesSince, type FindingChange } from './changes.js';
import type { Fleet } from './fleet/fleet.js';
import type { Leaving, Operator } from './operator.js';

export type Answer = Reply & {
  /**
   * What changed, if the decision was refused because the findings have changed. Null if the old findings are no longer
   * stored.
   */
  changes?: FindingChange[] | null;
};

async function catchUp(operator: Operator, fleet: Fleet, environment: string): Promise<void> {
  await fleet.records.learn((await operator.state(environment)).state);
}

/** Sends one decision, and updates the cached fleet so that the next page shows its effect. */
export async function decide<Name extends MessageName>(
  operator: Operator,
  fleet: Fleet,
  environment: string,
  name: Name,
  payload: Messages[Name],
  leaving?: Leaving,
): Promise<Answer> {
  const reply = await operator.send(environment, name, payload, leaving);
  // The reply is valid even if the cache cannot be updated.
  await catchUp(operator, fleet, environment).catch(() => undefined);
  return reply;
}

/** If the findings have changed, the refusal says how. */
export async function decideOnFindings<Name extends 'approve' | 'reject'>(
  operator: Operator,
  fleet: Fleet,
  environment: string,
  name: Name,
  payload: Messages[Name],
  leaving?: Leaving,
): Promise<Answer> {
  const current = (): Case | undefined =>
    fleet.records.get(environment).state.cases.find(({ id }) => id === payload.case.toLowerCase());
  const { digest } = payload;
  const isCurrent = (driftCase: Case): boolean => digest === undefined || driftCase.digest === digest.toLowerCase();

  const reply = await decide(operator, fleet, environment, name, payload, leaving);
  const driftCase = current();
  if (reply.accepted || !driftCase || digest === undefined || isCurrent(driftCase)) return reply;
  const { state } = fleet.records.get(environment);
  return { ...reply, changes: await changesSince(operator.store, state, driftCase.id, digest) };
}
