import type { Case } from '../domain/cases/case.js';
import type { Finding } from '../domain/findings/finding.js';
import type { RollbackContext, RollbackStep } from '../domain/fixes/rollback.js';
import { backendWarnings, type StatePoint } from '../domain/fixes/state-point.js';
import type { Instant } from '../domain/time.js';
import { findingsOf } from '../domain/triage/snapshot.js';
import { KeyMissing } from '../infra/store/keyring.js';
import type { CheckRef } from '../infra/store/layout.js';
import type { Store } from '../infra/store/store.js';
import { patchKeyOf } from '../infra/store/trials.js';
import { CLOUD_RULES } from '../modules/clouds/index.js';
import { DEFAULT_ENGINE, engineNamed } from '../modules/engines/index.js';
import type { EngineModule } from '../ports/engine.js';
import { findCase } from '../services/cases.js';
import type { Operator } from './operator.js';
import { readTypedParameters } from './parameters.js';
import { evidenceCommand } from './stored-evidence.js';

export interface RollbackView {
  environment: string;
  case: string;
  /** The path that was approved, if any. */
  path: string | null;
  summary: string;
  /** The rollback that the approver wrote. */
  written: { actor: string; text: string } | null;
  /** What was recorded before any of the path was carried out. */
  from: { checkId: string; at: Instant | null; commit: string | null; state: StatePoint | null } | null;
  warnings: string[];
  steps: RollbackStep[];
}

async function readRestorePoint(store: Store, check: CheckRef): Promise<NonNullable<RollbackView['from']>> {
  const [{ check: info }, { state }] = await Promise.all([store.report(check), store.planFacts(check)]);
  return { checkId: check.checkId, at: info.startedAt, commit: info.commit ?? null, state: state ?? null };
}

/**
 * The case's findings as they were at `check`. The case's latest snapshot may by now hold only the findings that
 * remain.
 */
async function findingsBefore(store: Store, driftCase: Case, check: CheckRef | undefined): Promise<Finding[]> {
  const then = (check && (await store.snapshotOfCheck(check)))?.cases.find(({ id }) => id === driftCase.id);
  const stored =
    then ??
    (driftCase.ledger ? await store.snapshot(driftCase.ledger) : undefined)?.cases.find(
      ({ id }) => id === driftCase.id,
    );
  return stored ? findingsOf(stored) : [];
}

/**
 * The serial and lineage of the state at a check. Without the key for raw plans they are unknown, and the steps say so.
 */
async function stateAt(store: Store, check: CheckRef, engine: EngineModule): Promise<RollbackContext['latest']> {
  const { readStateMark } = await engine.load();
  try {
    return readStateMark?.(await store.checkFile(check, 'plan.tfplan')) ?? null;
  } catch (error) {
    if (error instanceof KeyMissing) return null;
    throw error;
  }
}

function summaryOf({ path, isOvertaken }: RollbackContext): string {
  if (isOvertaken) return 'It was overtaken by a change that nobody approved. These steps undo that change.';
  return path
    ? `These steps undo ${path}, safest first. Skip what was not carried out.`
    : 'Nothing is approved for this case, so there is nothing to roll back.';
}

/** Gives the steps that undo a case's path. It only reads the store. `server` is the console that asks. */
export async function describeRollback(
  operator: Operator,
  environment: string,
  id: string,
  server?: string,
): Promise<RollbackView> {
  const { store, config } = operator;
  const { state } = await operator.state(environment);
  const { driftCase } = await findCase(store, state, id);
  const { approval, restoreFrom, fix, ending, question } = driftCase;
  const check = restoreFrom ? { environment, checkId: restoreFrom } : undefined;
  const from = check ? await readRestorePoint(store, check) : null;
  const record = fix?.record ? await store.trials.fix(fix.record) : null;
  const settings = config.environments.get(environment);
  const engine = engineNamed(settings?.engine ?? (check && (await store.planFacts(check)).engine) ?? DEFAULT_ENGINE.id);
  const planKey = check && (await store.keyOfFile(check, 'plan.tfplan'));

  const context: RollbackContext = {
    path: approval?.path ?? null,
    into: approval?.into,
    isOvertaken: ending?.as === 'overtaken' || question?.kind === 'overtaken',
    findings: await findingsBefore(store, driftCase, check),
    commit: from?.commit ?? null,
    point: from?.state ?? null,
    printPlan: planKey ? evidenceCommand(config, planKey) : null,
    latest: state.lastCheck && (await stateAt(store, { environment, checkId: state.lastCheck.id }, engine)),
    fix: record,
    printPatch: fix?.record && record?.patch ? evidenceCommand(config, patchKeyOf(fix.record), server) : null,
    directory: settings?.directory ?? '.',
  };
  const steps = engine.runbook.rollback(
    context,
    settings && { environment: settings, parameters: await readTypedParameters(operator, state) },
  );
  const { printPlan } = context;
  const sharers = record?.cases?.filter((other) => other !== driftCase.id) ?? [];
  const lines = steps.flatMap(({ commands, warnings }) => [...commands, ...warnings]);
  const needsRawPlan = printPlan !== null && lines.some((line) => line.includes(printPlan));
  return {
    environment,
    case: driftCase.id,
    path: context.path,
    summary: summaryOf(context),
    written: approval?.rollback ? { actor: approval.actor, text: approval.rollback } : null,
    from,
    warnings: [
      ...(sharers.length
        ? [`Its fix is also that of ${sharers.join(', ')}, and these steps undo it for them too.`]
        : []),
      ...(settings ? [] : [`${environment} has left the configuration: check each command's engine and directory.`]),
      ...(from?.state ? backendWarnings(from.state, CLOUD_RULES) : []),
      ...(server && needsRawPlan
        ? ['A command with --config reads a raw plan, which the console never serves. It needs access to the store.']
        : []),
    ],
    steps,
  };
}
