import type { Page } from '../../ports/notifier.js';
import { skipUnreadable } from '../../infra/store/parse.js';
import { loginsOf } from '../../config/owners.js';
import type { Config, Environment } from '../../config/schema.js';
import { isOpen } from '../../domain/cases/case.js';
import type { EnvironmentState } from '../../domain/cases/state.js';
import { statusOf } from '../../domain/cases/status.js';
import { unique } from '../../domain/lists.js';
import { isUnsettled } from '../../domain/notify/channel.js';
import { instant } from '../../domain/time.js';
import { findingsOf, type SnapshotCase } from '../../domain/triage/ledger.js';
import { triageNote } from '../../domain/triage/note.js';
import { recommend } from '../../domain/triage/recommend.js';
import type { Dependencies } from '../dependencies.js';

export async function pageOf(
  { store, describeIssue }: Dependencies,
  config: Config,
  environment: Environment,
  state: EnvironmentState,
): Promise<Page> {
  const { reconcile, lastReconcile, lastCheck } = state;
  const status = statusOf(state, instant(Date.now()));
  const known = reconcile ? state.cases : (lastReconcile?.cases ?? []);
  const stored = new Map<string, SnapshotCase>();
  for (const key of unique(known.flatMap(({ ledger }) => ledger ?? []))) {
    for (const driftCase of (await store.ledger(key).catch(skipUnreadable))?.cases ?? [])
      stored.set(`${key} ${driftCase.id}`, driftCase);
  }
  const byId = new Map(known.map((driftCase) => [driftCase.id, driftCase]));
  const cases = status.cases.flatMap((shown) => {
    const one = byId.get(shown.id);
    if (!one) return [];
    const held = stored.get(`${one.ledger ?? ''} ${one.id}`);
    const findings = held ? findingsOf(held) : [];
    const note = triageNote(one, findings, recommend(one.kind, findings), undefined);
    return [{ one, status: shown, findings, note }];
  });
  // Old checks may be deleted from the store. A damaged one must not hold back the alert that it causes.
  const report = lastCheck && (await store.findReport({ ...state, checkId: lastCheck.id }).catch(skipUnreadable));
  const owners = state.cases.filter(isOpen).map(({ owner }) => owner);
  return {
    ...describeIssue({ status, isOpen: isUnsettled(state), cases, report: report ?? null }),
    isOpen: isUnsettled(state),
    assignees: loginsOf(config, environment, owners.length ? owners : [environment.owner]),
  };
}
