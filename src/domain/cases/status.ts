import type { Cause } from '../findings/finding.js';
import type { Risk } from '../risk/effect.js';
import { weightOf } from '../risk/risk.js';
import { plural } from '../text.js';
import { HOUR, later, type Instant } from '../time.js';
import { isOpen, type Case, type CaseEnding, type EndedReconcile, type Path } from './case.js';
import { sharersOfFix } from './groups.js';
import { isPaused, type CheckSummary, type EnvironmentState, type Refusal } from './state.js';
import { OPEN_PHASES, stopOf } from './stops.js';
import { titleOf } from './title.js';

export type CasePhase = (typeof OPEN_PHASES)[number] | CaseEnding;

/** Every phase that an environment or a case can be in. */
export const PHASES = [
  ...OPEN_PHASES,
  ...(['resolved', 'verified', 'accepted', 'closed', 'recovered', 'verifying', 'awaiting-accept'] as const),
  ...(['unchecked', 'checking', 'paused', 'clean', 'in-grace', 'unknown'] as const),
];

export type Phase = (typeof PHASES)[number];

export interface Waiting {
  for: string;
  on: string;
  since: Instant;
  due: Instant | null;
  overdue: boolean;
}

export interface CaseStatus {
  id: string;
  phase: CasePhase;
  open: boolean;
  owner: string;
  path: Path | null;
  addresses: string[];
  findingCount: number;
  cause: Cause | null;
  title: string;
  digest: string;
  callers: string[];
  repeat: boolean;
  risks: Risk[];
  /** The ids of the other cases that share its branch and its pull request. */
  together: string[];
  pullRequest: string | null;
  /** Why the case's branch or pull request is not up to date. Publishing is tried again. */
  unpublished: string | null;
  waiting: Waiting | null;
}

export interface EnvironmentStatus {
  environment: string;
  phase: Phase;
  cases: CaseStatus[];
  /** What the most urgent case, or else the reconcile itself, waits for. Null with nothing open. */
  waiting: Waiting | null;
  checking: EnvironmentState['checking'];
  paused: EnvironmentState['pause'];
  postponed: { until: Instant; why: string } | null;
  grace: EnvironmentState['grace'];
  lastCheck: CheckSummary | null;
  lastReconcile: Omit<EndedReconcile, 'cases'> | null;
  refused: Refusal[];
}

export function caseStatus(driftCase: Case, state: EnvironmentState, now: Instant): CaseStatus {
  const { id, owner, addresses, findingCount, cause, digest, callers, risks } = driftCase;
  const common = {
    owner,
    path: driftCase.approval?.path ?? null,
    addresses,
    findingCount,
    cause,
    title: titleOf(driftCase),
    digest,
    callers,
    risks,
    together: sharersOfFix(state, driftCase),
    pullRequest: driftCase.publication?.pull?.url ?? null,
    unpublished: (isOpen(driftCase) ? driftCase.publication?.problem : undefined) ?? null,
  };
  const repeat = driftCase.repeatOf !== null;
  if (driftCase.ending) return { id, phase: driftCase.ending.as, open: false, ...common, repeat, waiting: null };
  const stop = stopOf(driftCase, state);
  const waiting = {
    for: stop.for,
    on: stop.on ?? owner,
    since: driftCase.waitingSince,
    due: driftCase.dueAt,
    overdue: driftCase.dueAt <= now,
  };
  return { id, phase: stop.phase, open: true, ...common, repeat, waiting };
}

function byUrgency(a: CaseStatus, b: CaseStatus): number {
  const rank = ({ open, phase }: CaseStatus): number =>
    open ? (OPEN_PHASES as readonly string[]).indexOf(phase) : OPEN_PHASES.length;
  const due = ({ waiting }: CaseStatus): number => (waiting?.due ? Date.parse(waiting.due) : 0);
  return rank(a) - rank(b) || weightOf(b.risks) - weightOf(a.risks) || due(a) - due(b);
}

/** Every case has ended, and the plan has not exited 0 yet. */
function finalStop(state: EnvironmentState, now: Instant): { phase: Phase; waiting: Waiting } {
  const last = state.cases.at(-1);
  const common = { on: last?.owner ?? '', since: last?.ending?.at ?? now, due: null, overdue: false };
  const reasons = state.lastCheck?.zeroOutOfReach ?? [];
  if (state.lastCheck?.verdict === 'clean' && reasons.length) {
    return {
      phase: 'awaiting-accept',
      waiting: { for: `somebody to accept that no plan can be empty: ${reasons.join('; ')}`, ...common },
    };
  }
  if (state.lastCheck?.overridden) return { phase: 'verifying', waiting: { for: 'a run with no override', ...common } };
  const pending = state.grace ? `: ${plural(state.grace.count, 'merged change')} not applied yet` : '';
  return { phase: 'verifying', waiting: { for: `a plan that shows no changes${pending}`, ...common } };
}

/** On a frequent schedule, the next clean check would otherwise replace an outcome before anyone had seen it. */
const OUTCOME_SHOWN_FOR = HOUR;

function freshlyEnded({ lastReconcile, lastCheck }: EnvironmentState, now: Instant): EndedReconcile | null {
  if (!lastReconcile) return null;
  const stillClean = lastCheck?.verdict === 'clean' && now < later(lastReconcile.endedAt, OUTCOME_SHOWN_FOR);
  return stillClean || lastReconcile.checkId === lastCheck?.id ? lastReconcile : null;
}

function idlePhase(state: EnvironmentState, now: Instant): Phase {
  const { lastCheck } = state;
  if (lastCheck?.verdict === 'unknown') return 'unknown';
  if (isPaused(state, now)) return 'paused';
  if (!lastCheck) return state.checking ? 'checking' : 'unchecked';
  if (lastCheck.overridden) return 'overridden';
  if (lastCheck.verdict === 'drift') return 'in-grace';
  const outcome = freshlyEnded(state, now)?.outcome;
  return outcome && outcome !== 'recovered' ? outcome : 'clean';
}

function withoutCases({ id, openedAt, endedAt, outcome, why, checkId }: EndedReconcile): Omit<EndedReconcile, 'cases'> {
  return { id, openedAt, endedAt, outcome, why, checkId };
}

export function statusOf(state: EnvironmentState, now: Instant): EnvironmentStatus {
  const justEnded = freshlyEnded(state, now)?.cases ?? [];
  const cases = (state.reconcile ? state.cases : justEnded)
    .map((driftCase) => caseStatus(driftCase, state, now))
    .sort(byUrgency);
  const idle = { phase: idlePhase(state, now), waiting: null };
  const { phase, waiting } = !state.reconcile
    ? idle
    : state.cases.some(isOpen)
      ? (cases[0] ?? idle)
      : finalStop(state, now);
  return {
    environment: state.environment,
    phase,
    cases,
    waiting,
    checking: state.checking,
    paused: isPaused(state, now) ? state.pause : null,
    postponed: state.request?.postponed
      ? { until: state.request.postponed.until, why: state.request.postponed.why }
      : null,
    grace: state.grace,
    lastCheck: state.lastCheck,
    lastReconcile: state.lastReconcile && withoutCases(state.lastReconcile),
    refused: state.refusals,
  };
}
