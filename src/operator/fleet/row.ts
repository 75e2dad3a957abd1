import { findTaskQueue } from '../../config/lookups.js';
import { statusOf, type EnvironmentStatus } from '../../domain/cases/status.js';
import type { Verdict } from '../../domain/findings/report.js';
import type { CheckRecord } from '../../domain/history/check-record.js';
import { instant, type Instant } from '../../domain/time.js';
import { listProblems, type Damaged } from '../../infra/store/damage.js';
import { workflowIdOf } from '../../workflows/contracts.js';
import type { Operator } from '../operator.js';
import { judgeStanding, type Judgement } from '../standing.js';
import { channelNames, scheduleProblems } from '../status.js';
import { reportedTask } from '../troubles.js';
import type { EnvironmentRecord } from './records.js';
import { hasAnyWorker, type TemporalHealth } from './temporal-health.js';

export interface FleetRow extends Omit<EnvironmentStatus, 'checking'>, Judgement {
  verdict: Verdict | null;
  /** `owner` and `engine` are null once the environment has been removed from the configuration. */
  owner: string | null;
  engine: string | null;
  production: boolean;
  /** The id of the running check. */
  checking: string | null;
  nextCheckAt: Instant | null;
  /** False while Temporal does not answer. `nextCheckAt` is then null, although a check may be scheduled. */
  isScheduleKnown: boolean;
  /** When the last check that gave a verdict started. */
  lastComparedAt: Instant | null;
  /** The channels whose last notification was not delivered. */
  failingChannels: string[];
  openCases: number;
  overdueCases: number;
  /** Newest first. */
  recent: CheckRecord[];
}

export interface FleetConditions {
  /** An operator with the current configuration. */
  operator: Operator;
  /** Null while Temporal does not answer. */
  temporal: TemporalHealth | null;
  /** Each has the form `CHANNEL.ENVIRONMENT`. */
  failingChannels: Set<string>;
  damaged?: Damaged[];
  /** The problems that affect every environment. */
  problems: string[];
}

export function buildRow(
  record: EnvironmentRecord,
  { operator, temporal, ...shared }: FleetConditions,
  now: number,
): FleetRow {
  const { config } = operator;
  const { state, recent, problem } = record;
  const { environment: name, lastCheck, lastComparedAt } = state;
  const settings = config.environments.get(name);
  const running = temporal?.checking.get(name);
  // Temporal's list lags behind the checkpoint.
  const checking = running !== undefined && running !== lastCheck?.id ? running : null;
  const at = instant(now);
  const status = statusOf({ ...state, checking: checking === null ? null : { id: checking, since: at } }, at);
  const schedule = temporal?.schedules.get(name);
  const next = schedule?.state.paused ? undefined : schedule?.info.nextActionTimes.find((time) => +time > now);
  // An environment that was removed from the configuration may have had its own task queue, so it is not judged here.
  const isUnserved =
    settings && temporal && hasAnyWorker(temporal) && !temporal.workers.get(findTaskQueue(config, name));
  const problems = [
    ...shared.problems,
    ...(isUnserved ? [operator.noWorker(name)] : []),
    ...(temporal?.failing?.has(workflowIdOf(name)) ? [reportedTask(name)] : []),
    ...(problem ? [problem] : []),
    ...listProblems(shared.damaged ?? [], name),
    ...(temporal || !settings ? scheduleProblems(config, name, schedule) : []),
  ];
  const failingChannels = channelNames(config, name).filter((channelName) =>
    shared.failingChannels.has(`${channelName}.${name}`),
  );
  const open = status.cases.filter((driftCase) => driftCase.open);
  return {
    ...status,
    ...judgeStanding(status, { settings, problems, isChannelFailing: failingChannels.length > 0 }, now),
    failingChannels,
    verdict: lastCheck?.verdict ?? null,
    owner: settings?.owner ?? null,
    engine: settings?.engine ?? null,
    production: settings?.production ?? false,
    checking,
    nextCheckAt: next ? instant(next) : null,
    isScheduleKnown: temporal !== null,
    lastComparedAt,
    recent,
    openCases: open.length,
    overdueCases: open.filter(({ waiting }) => waiting?.overdue).length,
  };
}
