import { log } from '@temporalio/activity';
import type { Message } from '../infra/signatures.js';
import { queueOf } from '../config/queues.js';
import { byline } from '../domain/cases/deciders.js';
import type { TriageResult } from '../domain/cases/observe.js';
import type { Sender } from '../domain/cases/senders.js';
import { initialState, type EnvironmentState } from '../domain/cases/state.js';
import type { FixSummary, Publication, Withdrawal } from '../domain/fixes/fix.js';
import type { ImpactSummary } from '../domain/impact/impact.js';
import type { CheckError } from '../domain/report.js';
import type { Instant } from '../domain/time.js';
import { TICK_WORKFLOW } from '../workflows/contracts.js';
import type {
  CheckOrder,
  CheckResult,
  Dependencies,
  FeedOrder,
  FinishedCheck,
  FixOrder,
  FixResult,
  LookRequest,
  PublishOrder,
  TriageRequest,
} from './contracts.js';
import { concludeFix, type ConcludeOrder } from '../services/fix/elsewhere.js';
import { prepareFix } from '../services/fix/prepare.js';
import { publishFix, readHeads, withdrawFix } from '../services/fix/publish.js';
import { planImpact, type ImpactOrder } from '../services/impact/plan-impact.js';
import { queueNotices, wakeChannels } from '../services/notify/announce.js';
import { deliver, type Wait } from '../services/notify/deliver.js';
import { Lanes } from '../services/notify/lanes.js';
import { prune } from './prune.js';
import { isCheckQueued, requestCheck } from './request-check.js';
import { recordLostCheck, runCheck } from '../services/check/run-check.js';
import { lookAgain, triage } from '../services/triage/triage.js';
import { verifySender } from './verify-sender.js';
import { listFeeds, pollFeed } from '../services/watch/watch.js';

export interface Activities {
  runCheck: (order: CheckOrder) => Promise<CheckResult>;
  recordLostCheck: (order: CheckOrder, error: CheckError) => Promise<FinishedCheck>;
  triage: (request: TriageRequest) => Promise<TriageResult>;
  lookAgain: (request: LookRequest) => Promise<TriageResult>;
  prepareFix: (order: FixOrder) => Promise<FixResult>;
  planImpact: (order: ImpactOrder) => Promise<ImpactSummary>;
  concludeFix: (order: ConcludeOrder) => Promise<FixSummary>;
  publishFix: (order: PublishOrder) => Promise<Publication>;
  withdrawFix: (environment: string, withdrawal: Withdrawal) => Promise<void>;
  readHeads: (environment: string, names: string[]) => Promise<Record<string, string | null>>;
  loadCheckpoint: (environment: string) => Promise<EnvironmentState>;
  verifySender: (message: Message) => Promise<Sender>;
  saveCheckpoint: (state: EnvironmentState) => Promise<void>;
  deliver: (environment: string, channel: string) => Promise<Wait>;
  requestCheck: (environment: string) => Promise<void>;
  isCheckQueued: (environment: string) => Promise<boolean>;
  listFeeds: () => Promise<FeedOrder[]>;
  pollFeed: (order: FeedOrder) => Promise<void>;
  prune: () => Promise<void>;
  wakeLater: (environment: string, at: Instant) => Promise<void>;
}

export function createActivities(dependencies: Dependencies): Activities {
  const { store, client, config } = dependencies;
  const lanes = new Lanes();
  return {
    runCheck: (order) => runCheck(dependencies, order),
    recordLostCheck: (order, error) => recordLostCheck(dependencies, order, error),
    triage: (request) => triage(dependencies, request),
    lookAgain: (request) => lookAgain(dependencies, request),
    prepareFix: (order) => prepareFix(dependencies, order),
    planImpact: (order) => planImpact(dependencies, order),
    concludeFix: (order) => concludeFix(dependencies, order),
    publishFix: (order) => publishFix(dependencies, order),
    withdrawFix: (environment, withdrawal) => withdrawFix(dependencies, environment, withdrawal),
    readHeads: (environment, names) => readHeads(dependencies, environment, names),

    // A run that was terminated may have left a check marked as running.
    loadCheckpoint: async (environment) => ({
      ...((await store.checkpoints.read(environment)) ?? initialState(environment)),
      checking: null,
    }),

    async saveCheckpoint(state) {
      const current = await config();
      await queueNotices(dependencies, current, state);
      await store.checkpoints.save(state);
      await wakeChannels(dependencies, current, state);
      for (const { type, text, case: id, actor, signedIn, alert } of state.unsavedJournal) {
        log[alert ? 'warn' : 'info'](
          `${state.environment}${id ? ` ${id}` : ''}: ${type}${byline('by', { actor, signedIn })}: ${text}`,
        );
      }
    },

    verifySender: (message) => verifySender(dependencies, message),
    deliver: (environment, channel) => deliver(dependencies, lanes, environment, channel),
    requestCheck: (environment) => requestCheck(dependencies, environment),
    isCheckQueued: (environment) => isCheckQueued(dependencies, environment),
    listFeeds: () => listFeeds(dependencies),
    pollFeed: (order) => pollFeed(dependencies, order),
    prune: () => prune(dependencies),

    async wakeLater(environment, at) {
      await client.workflow.start(TICK_WORKFLOW, {
        workflowId: `drift-wake/${environment}-${at}`,
        workflowIdConflictPolicy: 'USE_EXISTING',
        taskQueue: queueOf(await config(), environment),
        args: [environment],
        startDelay: Math.max(1, Date.parse(at) - Date.now()),
      });
    },
  };
}
