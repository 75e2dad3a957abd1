import { Cron } from 'croner';
import { findTaskQueue } from '../../config/lookups.js';
import { statusOf, type EnvironmentStatus, type Phase } from '../../domain/cases/status.js';
import type { Verdict } from '../../domain/findings/report.js';
import type { CheckRecord } from '../../domain/history/check-record.js';
import { unique } from '../../domain/lists.js';
import { weightOf } from '../../domain/risk/risk.js';
import { formatDuration, instant, MINUTE, type Instant } from '../../domain/time.js';
import { listProblems, type Damaged } from '../../infra/store/damage.js';
import type { Environment } from '../../ports/environment.js';
import { workflowIdOf } from '../../workflows/contracts.js';
import type { Operator } from '../operator.js';
import { channelNames, scheduleProblems } from '../status.js';
import { reportedTask } from '../troubles.js';
import type { EnvironmentRecord } from './records.js';
import { hasAnyWorker, type TemporalHealth } from './temporal-health.js';

/** How long a due check may take to start. */
const START_ALLOWANCE = 5 * MINUTE;

/** Evaluating a cron expression in a time zone is slow, so the result is cached until the next check. */
const dueTimes = new WeakMap<Environment, { after: Instant; due: number }>();

function dueAfter(environment: Environment, after: Instant): number {
  const { schedule, timeZone } = environment;
  if ('every' in schedule) return Date.parse(after) + schedule.every;
  const last = dueTimes.get(environment);
  if (last?.after === after) return last.due;
  const next = new Cron(schedule.cron, { timezone: timeZone, domAndDow: true }).nextRun(new Date(after));
  const due = next?.getTime() ?? Infinity;
  dueTimes.set(environment, { after, due });
  return due;
}

/**
 * When the next check was due, if it is late. This uses the configuration and not Temporal, so a stuck Schedule is
 * noticed.
 */
export function missedCheck(
  environment: Environment,
  lastStartedAt: Instant,
  isChecking: boolean,
  now: number,
): Instant | null {
  const due = dueAfter(environment, lastStartedAt);
  return now > due + environment.jitter + START_ALLOWANCE + (isChecking ? environment.timeout : 0)
    ? instant(due)
    : null;
}

/** The most urgent first. Only `clean` may be shown as green. */
export const STANDINGS = ['needs-person', 'unwatched', 'in-progress', 'clean'] as const;
export type Standing = (typeof STANDINGS)[number];

export interface FleetRow extends Omit<EnvironmentStatus, 'checking'> {
  standing: Standing;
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
  /** When the missed check was due, if there is a missed check. */
  lateSince: Instant | null;
  /** When the last check that gave a verdict started. */
  lastComparedAt: Instant | null;
  /** Why the environment is not being checked, whatever its last verdict. */
  problems: string[];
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

const AUTOMATIC_PHASES: Phase[] = ['preparing', 'verifying', 'in-grace', 'checking'];

function judgeStanding({ phase, waiting, lastCheck, paused }: EnvironmentStatus, problems: string[]): Standing {
  if (lastCheck?.verdict === 'unknown' || (waiting && (waiting.overdue || !AUTOMATIC_PHASES.includes(phase))))
    return 'needs-person';
  if (problems.length || paused || phase === 'unchecked') return 'unwatched';
  return !AUTOMATIC_PHASES.includes(phase) && lastCheck?.verdict === 'clean' && !lastCheck.overridden
    ? 'clean'
    : 'in-progress';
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
  const lateSince = settings && lastCheck ? missedCheck(settings, lastCheck.startedAt, checking !== null, now) : null;
  // An environment that was removed from the configuration may have had its own task queue, so it is not judged here.
  const isUnserved =
    settings && temporal && hasAnyWorker(temporal) && !temporal.workers.get(findTaskQueue(config, name));
  const problems = unique([
    ...shared.problems,
    ...(isUnserved ? [operator.noWorker(name)] : []),
    ...(temporal?.failing?.has(workflowIdOf(name)) ? [reportedTask(name)] : []),
    ...(problem ? [problem] : []),
    ...listProblems(shared.damaged ?? [], name),
    ...(temporal || !settings ? scheduleProblems(config, name, schedule) : []),
    ...(lateSince && !status.paused ? [`A check was due ${formatDuration(now - Date.parse(lateSince))} ago.`] : []),
  ]);
  const failingChannels = channelNames(config, name).filter((channelName) =>
    shared.failingChannels.has(`${channelName}.${name}`),
  );
  const open = status.cases.filter((driftCase) => driftCase.open);
  return {
    ...status,
    standing: failingChannels.length ? 'needs-person' : judgeStanding(status, problems),
    failingChannels,
    verdict: lastCheck?.verdict ?? null,
    owner: settings?.owner ?? null,
    engine: settings?.engine ?? null,
    production: settings?.production ?? false,
    checking,
    nextCheckAt: next ? instant(next) : null,
    isScheduleKnown: temporal !== null,
    lateSince,
    lastComparedAt,
    problems,
    recent,
    openCases: open.length,
    overdueCases: open.filter(({ waiting }) => waiting?.overdue).length,
  };
}

/** Environments that need a person come first: overdue cases, then the highest risk, then production. */
export function sortByUrgency(rows: FleetRow[]): FleetRow[] {
  return rows
    .map((row) => ({ row, weight: weightOf(row.cases.flatMap(({ open, risks }) => (open ? risks : []))) }))
    .sort(
      ({ row: a, weight: aWeight }, { row: b, weight: bWeight }) =>
        STANDINGS.indexOf(a.standing) - STANDINGS.indexOf(b.standing) ||
        Math.sign(b.overdueCases) - Math.sign(a.overdueCases) ||
        bWeight - aWeight ||
        Number(b.production) - Number(a.production) ||
        (a.environment < b.environment ? -1 : 1),
    )
    .map(({ row }) => row);
}
