// Tells a pipeline of each approval, and of each case that waits for nothing but an apply.
import type { Case } from '../../domain/cases/case.js';
import { coveredFindings, isWholePlanApproved, readyToApply } from '../../domain/cases/coverage.js';
import { awaitsSecond, deletedByRevert } from '../../domain/cases/destroys.js';
import type { EnvironmentState } from '../../domain/cases/state.js';
import { findingKey } from '../../domain/findings/finding.js';
import { handoffNotice, type Handoff, type Notice } from '../../domain/notify/notice.js';
import { instant, type Instant } from '../../domain/time.js';
import { skipUnreadable } from '../../infra/store/parse.js';
import { engineNamed } from '../../modules/engines/index.js';
import type { Environment } from '../../ports/environment.js';
import type { Notifier } from '../../ports/notifier.js';
import { withFindings } from '../cases.js';
import type { Dependencies } from '../dependencies.js';

interface Occasion {
  event: Handoff['event'];
  driftCase: Case;
  at: Instant;
  /** Tells the occasion from the case's others. It is the same when a checkpoint is saved again. */
  serial: number;
}

function readyIn(state: EnvironmentState, { engine }: Environment): Case[] {
  return readyToApply(state, engineNamed(engine).runbook.targeting !== undefined);
}

/** An approval that was withdrawn or replaced before its checkpoint was saved is not told of. */
function listApprovals({ unsavedJournal, cases }: EnvironmentState): Occasion[] {
  return cases.flatMap((driftCase): Occasion[] => {
    const entry = unsavedJournal.findLast(
      ({ type, case: id }) => id === driftCase.id && (type === 'approved' || type === 'second-approval'),
    );
    return entry && driftCase.approval ? [{ event: 'approved', driftCase, at: entry.at, serial: entry.number }] : [];
  });
}

/** A case can become ready with no journal entry of its own, so this compares the state with the last checkpoint. */
function listNewlyReady(
  state: EnvironmentState,
  saved: EnvironmentState | undefined,
  environment: Environment,
): Occasion[] {
  const keyOf = ({ id, approval }: Case): string => JSON.stringify([id, approval?.at, approval?.second?.at]);
  const before = new Set(saved && readyIn(saved, environment).map(keyOf));
  return readyIn(state, environment)
    .filter((driftCase) => !before.has(keyOf(driftCase)))
    .map((driftCase) => ({ event: 'ready-to-apply', driftCase, at: instant(Date.now()), serial: state.revision }));
}

/** The workflow holds only a case's first addresses, so they are read from its snapshot. */
async function describe(
  { store, log }: Dependencies,
  state: EnvironmentState,
  occasions: Occasion[],
): Promise<Notice[]> {
  const { environment, revision } = state;
  const cases = occasions.map(({ driftCase }) => driftCase);
  const known = (await withFindings(store, cases).catch(skipUnreadable)) ?? [];
  const checkId = known.find(({ driftCase }) => driftCase.present)?.checkId;
  const report = checkId ? await store.findReport({ environment, checkId }).catch(skipUnreadable) : undefined;
  return occasions.flatMap(({ event, driftCase, at, serial }) => {
    const { id, approval, digest } = driftCase;
    const own = known.find((item) => item.driftCase === driftCase);
    if (!own) log.warn(`${environment}: "${event}" is not sent for case ${id}, whose findings cannot be read`);
    const findings = own && (event === 'approved' ? own.findings : coveredFindings(own));
    if (!approval || !findings?.length) return [];
    const deletes = deletedByRevert(driftCase, approval.path).length > 0;
    const handoff: Handoff = {
      event,
      case: id,
      commit: report?.check.commit ?? null,
      path: approval.path,
      addresses: findings.map(findingKey),
      digest,
      destroys: approval.second?.allowDestroy ?? [],
      approvers: [approval.actor, ...(approval.second ? [approval.second.actor] : [])],
      needsSecondApproval: awaitsSecond(driftCase) || (deletes && !approval.second),
      wholePlanApproved: isWholePlanApproved(state),
      revision,
    };
    return [handoffNotice(state, handoff, at, `${serial}-${Date.parse(approval.at)}`)];
  });
}

/** Call this before the checkpoint is saved. Each handoff is a notice of its own, which no route holds back or merges. */
export async function queueHandoffs(
  dependencies: Dependencies,
  environment: Environment,
  notifiers: Map<string, Notifier>,
  state: EnvironmentState,
): Promise<void> {
  const { store } = dependencies;
  const takers = [...notifiers].filter(([, { handoffs }]) => handoffs?.length);
  if (takers.length === 0 || !state.cases.some(({ approval }) => approval)) return;
  const saved = await store.checkpoints.read(environment.name).catch(skipUnreadable);
  const occasions = [...listApprovals(state), ...listNewlyReady(state, saved, environment)];
  for (const [index, notice] of (await describe(dependencies, state, occasions)).entries()) {
    const part = [state.revision, index].map((number) => String(number).padStart(10, '0')).join('-');
    for (const [channel, { handoffs }] of takers)
      if (notice.handoff && handoffs?.includes(notice.handoff.event)) await store.outbox.add(channel, notice, part);
  }
}

/** Whether a notice says that a case is ready, and has waited in the outbox until that stopped being so. */
export function isOutdated({ handoff }: Notice, state: EnvironmentState, environment: Environment): boolean {
  if (handoff?.event !== 'ready-to-apply' || state.revision < handoff.revision) return false;
  return !readyIn(state, environment).some(
    ({ id, approval }) => id === handoff.case && approval?.path === handoff.path,
  );
}
