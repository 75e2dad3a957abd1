// How an environment stands. The console, `status`, `status --stuck` and the metrics all ask `judgeStanding`.
import { Cron } from 'croner';
import type { EnvironmentStatus, Phase } from '../domain/cases/status.js';
import { unique } from '../domain/lists.js';
import { weightOf } from '../domain/risk/risk.js';
import { formatDuration, instant, MINUTE, type Instant } from '../domain/time.js';
import type { Environment } from '../ports/environment.js';

/** How long a due check may take to start. */
const START_ALLOWANCE = 5 * MINUTE;

/** Evaluating a cron expression in a time zone is slow, so the result is cached until the next check. */
const dueTimes = new WeakMap<Environment, { after: Instant; due: number }>();

export function dueAfter(environment: Environment, after: Instant): number {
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

export interface Judgement {
  standing: Standing;
  /** Whether new drift would be noticed. An environment that needs a person may be unwatched as well. */
  watched: boolean;
  /** When the missed check was due, if there is a missed check. A paused environment misses none. */
  lateSince: Instant | null;
  /** Why the environment is not being checked, whatever its last verdict, and which of its stored documents are damaged. */
  problems: string[];
}

/** What a reader has found out beside the environment's own state. */
interface Surroundings {
  /** Undefined once the environment has been removed from the configuration. */
  settings: Environment | undefined;
  /** What is wrong with its worker, its Schedule, Temporal or the store. */
  problems: string[];
  isChannelFailing: boolean;
}

const AUTOMATIC_PHASES: Phase[] = ['preparing', 'verifying', 'in-grace', 'checking'];

export function judgeStanding(
  { phase, waiting, cases, lastCheck, checking, paused }: EnvironmentStatus,
  { settings, isChannelFailing, problems: found }: Surroundings,
  now: number,
): Judgement {
  const lateSince =
    settings && lastCheck && !paused ? missedCheck(settings, lastCheck.startedAt, checking !== null, now) : null;
  const late = lateSince ? [`A check was due ${formatDuration(now - Date.parse(lateSince))} ago.`] : [];
  const problems = unique([...found, ...late]);
  const watched = problems.length === 0 && !paused && (lastCheck !== null || checking !== null);
  const isAutomatic = AUTOMATIC_PHASES.includes(phase);
  const isOverdue = cases.some((driftCase) => driftCase.waiting?.overdue);
  const needsPerson = isChannelFailing || isOverdue || lastCheck?.verdict === 'unknown' || (waiting && !isAutomatic);
  const isClean = !isAutomatic && lastCheck?.verdict === 'clean' && !lastCheck.overridden;
  const standing = needsPerson ? 'needs-person' : !watched ? 'unwatched' : isClean ? 'clean' : 'in-progress';
  return { standing, watched, lateSince, problems };
}

/** Whether the environment stays as it is until a person acts, or until its pause ends. */
export const isStuck = ({ standing }: Judgement): boolean => standing === 'needs-person' || standing === 'unwatched';

type Ranked = Judgement & Pick<EnvironmentStatus, 'environment' | 'cases'> & { production: boolean };

/** By standing, and within one: overdue cases, then the highest risk, then production. */
export function sortByUrgency<Row extends Ranked>(rows: Row[]): Row[] {
  return rows
    .map((row) => ({
      row,
      isOverdue: row.cases.some(({ waiting }) => waiting?.overdue),
      weight: weightOf(row.cases.flatMap(({ open, risks }) => (open ? risks : []))),
    }))
    .sort(
      (a, b) =>
        STANDINGS.indexOf(a.row.standing) - STANDINGS.indexOf(b.row.standing) ||
        Number(b.isOverdue) - Number(a.isOverdue) ||
        b.weight - a.weight ||
        Number(b.row.production) - Number(a.row.production) ||
        (a.row.environment < b.row.environment ? -1 : 1),
    )
    .map(({ row }) => row);
}
