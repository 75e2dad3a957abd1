import { listLogins } from '../../config/lookups.js';
import type { Config } from '../../config/schema.js';
import { isOpen } from '../../domain/cases/case.js';
import { caseEvidence } from '../../domain/cases/evidence.js';
import type { EnvironmentState } from '../../domain/cases/state.js';
import { statusOf } from '../../domain/cases/status.js';
import { caseUrl, environmentUrl } from '../../domain/console-paths.js';
import { isUnsettled } from '../../domain/notify/channel.js';
import type { Notice } from '../../domain/notify/notice.js';
import { isOfSeveral } from '../../domain/notify/wording.js';
import { instant } from '../../domain/time.js';
import { skipUnreadable } from '../../infra/store/parse.js';
import { CLOUD_RULES } from '../../modules/clouds/index.js';
import type { Environment } from '../../ports/environment.js';
import type { Page, TextLimit } from '../../ports/git-host.js';
import { snapshotReader } from '../cases.js';
import type { Dependencies } from '../dependencies.js';

/** The console's page of a case, or else of its environment. Undefined if the console has no address. */
export function consoleLink({ console: { url } }: Config, environment: string, id?: string): string | undefined {
  return url && url + (id ? caseUrl(environment, id) : environmentUrl(environment));
}

/** Links are added as a notice is sent, so one that has waited does not point at a console that has moved. */
export function withLinks(config: Config, notice: Notice): Notice {
  const events = notice.events.map((event) => ({
    ...event,
    url: consoleLink(config, event.environment ?? notice.environment, event.case?.id),
  }));
  return {
    ...notice,
    events,
    url: isOfSeveral(notice) ? config.console.url : consoleLink(config, notice.environment, notice.handoff?.case),
  };
}

export async function buildPage(
  { store, describeIssue }: Dependencies,
  config: Config,
  environment: Environment,
  state: EnvironmentState,
  limit: TextLimit,
): Promise<Page> {
  const { reconcile, lastReconcile, lastCheck } = state;
  const status = statusOf(state, instant(Date.now()));
  const known = reconcile ? state.cases : (lastReconcile?.cases ?? []);
  const byId = new Map(known.map((driftCase) => [driftCase.id, driftCase]));
  const readSnapshot = snapshotReader(store);
  const cases = [];
  for (const summary of status.cases) {
    const driftCase = byId.get(summary.id);
    if (!driftCase) continue;
    const snapshot = await readSnapshot(driftCase).catch(skipUnreadable);
    // The issue's coverage section already shows an identity waiver, so no case repeats it.
    cases.push({ ...summary, ...caseEvidence(driftCase, snapshot, undefined, CLOUD_RULES) });
  }
  // Old checks may be deleted from the store. A damaged report must not hold back the alert that it causes.
  const report = lastCheck && (await store.findReport({ ...state, checkId: lastCheck.id }).catch(skipUnreadable));
  const owners = state.cases.filter(isOpen).map(({ owner }) => owner);
  return {
    ...describeIssue(
      { status, isOpen: isUnsettled(state), cases, report: report ?? null, consoleUrl: config.console.url },
      limit,
    ),
    isOpen: isUnsettled(state),
    assignees: listLogins(config, environment, owners.length ? owners : [environment.owner]),
  };
}
