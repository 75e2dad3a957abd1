import type { Case } from '../domain/cases/case.js';
import type { EnvironmentState } from '../domain/cases/state.js';
import { NotFound } from '../domain/errors.js';
import { listSome } from '../domain/text.js';
import type { Operator } from './operator.js';

/** Open or ended, with the id of its reconcile. */
export async function findCase(
  { store }: Operator,
  state: EnvironmentState,
  typed: string,
): Promise<{ one: Case; reconcile: string | null }> {
  const id = typed.trim().toLowerCase();
  const current = state.cases.find((driftCase) => driftCase.id === id);
  if (current) return { one: current, reconcile: state.reconcile?.id ?? null };
  const recent = state.lastReconcile?.cases.find((driftCase) => driftCase.id === id);
  if (recent) return { one: recent, reconcile: state.lastReconcile?.id ?? null };
  const stored = await store.checkpoints.endedCase(state.environment, id);
  if (stored) return { one: stored.case, reconcile: stored.reconcile };
  const known = listSome(
    state.cases.map((driftCase) => driftCase.id),
    state.cases.length,
    10,
  );
  throw new NotFound(
    `${state.environment} has no case "${typed}". ${known ? `Its cases are ${known}.` : 'Nothing is open.'}`,
  );
}
