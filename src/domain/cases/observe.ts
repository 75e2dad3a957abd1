import type { Fate } from '../plan/fate.js';
import type { Instant } from '../time.js';
import { isOpen, openCase, type Case, type CaseFacts, type Question } from './case.js';
import { endCase, settle } from './ending.js';
import { record, type CheckSummary, type EnvironmentState } from './state.js';

/** What one triage saw of one case. It does not depend on the approval, which may arrive while it runs. */
export interface CaseObservation {
  facts: CaseFacts;
  owner: string;
  dueAt: Instant;
  present: boolean;
  /** It holds an address, action or value that the previous plan did not. */
  grew: boolean;
  /** What became of the parts that left since the previous plan. */
  fates: Fate[];
  /** The latest departure, with what the log says of it. */
  departure: { text: string; byApply: boolean; noticedAt: Instant } | null;
}

export interface TriageResult {
  ledger: string;
  observations: CaseObservation[];
  requireTriage: boolean;
  lookAgainAt: Instant | null;
  grace: EnvironmentState['grace'];
}

/** Who answers for a check that keeps failing, and after how many failures. */
export interface FailurePolicy {
  limit: number;
  owner: string;
  dueAt: Instant;
}

function add(state: EnvironmentState, one: Case): void {
  state.reconcile ??= { id: state.lastCheck?.id ?? one.id, openedAt: one.openedAt, endings: [] };
  state.cases.push(one);
  const repeat = one.repeatOf ? ` (a repeat of ${one.repeatOf})` : '';
  record(state, { at: one.openedAt, type: 'opened', case: one.id, text: `${one.title}${repeat}`, alert: true });
}

function voidApproval(state: EnvironmentState, one: Case, why: string, now: Instant): void {
  if (!one.approval) return;
  const text = `${one.approval.actor}'s approval of ${one.approval.path} is void: ${why}`;
  record(state, { at: now, type: 'approval-void', case: one.id, text, alert: true });
  one.approval = null;
  one.waitingSince = now;
}

function ask(state: EnvironmentState, one: Case, kind: Question['kind'], text: string, now: Instant): void {
  const worst = one.question?.kind === 'overtaken' ? 'overtaken' : kind;
  one.question = { kind: worst, text, since: now };
  one.waitingSince = now;
  record(state, { at: now, type: kind, case: one.id, text, alert: true });
}

function keptPromise(one: Case, fates: Fate[]): boolean {
  return fates.every(
    (fate) => fate === 'converged' || (fate === 'removed' && one.destroyCount > 0 && one.kind !== 'live'),
  );
}

function judgeDeparture(
  state: EnvironmentState,
  one: Case,
  seen: CaseObservation,
  requireTriage: boolean,
  now: Instant,
): void {
  const text = seen.departure?.text ?? '';
  if (one.approval) {
    if (keptPromise(one, seen.fates)) return;
    const broken = `${one.approval.path} did not do what it promised`;
    voidApproval(state, one, 'its findings changed in a way that the path does not expect', now);
    if (one.kind === 'live') ask(state, one, 'overtaken', `${broken}: ${text}`, now);
    else if (!seen.present) endCase(state, one, 'closed', `${broken}: the code was withdrawn, not applied`, now);
  } else if (one.kind === 'orphan' && seen.fates.includes('removed')) {
    ask(state, one, 'overtaken', text, now);
  } else if (one.kind === 'live' && seen.departure?.byApply) {
    ask(state, one, 'overtaken', text, now);
  } else if (one.kind === 'live' && requireTriage) {
    ask(state, one, 'vanished', text, now);
  }
}

/** The log is late, so a change that merely vanished may turn out to have been overwritten. */
function judgeLateWitness(state: EnvironmentState, one: Case, { departure }: CaseObservation, now: Instant): void {
  const { question } = one;
  if (!question || !departure || question.answeredBy || departure.noticedAt > question.since) return;
  if (question.kind === 'vanished' && departure.byApply) ask(state, one, 'overtaken', departure.text, now);
  else if (question.kind === 'vanished') question.text = departure.text;
}

/** Ends a case that no plan shows any more, unless it still owes an explanation. */
export function endIfGone(state: EnvironmentState, one: Case, now: Instant): void {
  const { question, approval } = one;
  if (one.present || !isOpen(one) || (question && !question.answeredBy)) return;
  if (question?.kind === 'overtaken') endCase(state, one, 'overtaken', question.text, now);
  else if (approval) endCase(state, one, 'resolved', `${approval.path} did its job`, now);
  else if (question)
    endCase(state, one, 'closed', `it vanished, and ${question.answeredBy ?? ''} recorded a note`, now);
  else if (one.kind === 'live') endCase(state, one, 'closed', 'it vanished, and requireTriage is off', now);
  else endCase(state, one, 'resolved', 'the plan no longer shows it', now);
}

function observe(
  state: EnvironmentState,
  one: Case,
  seen: CaseObservation,
  requireTriage: boolean,
  now: Instant,
): void {
  if (seen.facts.callers.some((name) => !one.callers.includes(name))) {
    record(state, { at: now, type: 'caller', case: one.id, text: `the log names ${seen.facts.callers.join(', ')}` });
  }
  one.ledger = seen.facts.ledger;
  if (seen.fates.length) judgeDeparture(state, one, seen, requireTriage, now);
  else judgeLateWitness(state, one, seen, now);
  if (seen.grew) {
    record(state, {
      at: now,
      type: 'changed',
      case: one.id,
      text: one.present ? 'its findings changed' : 'it came back',
    });
    voidApproval(state, one, 'the findings are no longer those that were approved', now);
  }
  if (!seen.present && one.present && seen.fates.length === 0 && !one.question) {
    voidApproval(state, one, 'its findings now have another cause', now);
    endCase(state, one, 'resolved', 'its findings moved to another case', now);
  }
  Object.assign(one, seen.facts, { present: seen.present });
  endIfGone(state, one, now);
}

export function applyTriage(state: EnvironmentState, triage: TriageResult, now: Instant): void {
  for (const seen of triage.observations) {
    const one = state.cases.find(({ id }) => id === seen.facts.id);
    if (one && isOpen(one)) observe(state, one, seen, triage.requireTriage, now);
    else if (!one && seen.present) add(state, openCase(seen.facts, seen.owner, seen.dueAt, now));
    // A note closed it while the plan ran, and that plan shows it again.
    else if (one && seen.present) {
      state.cases = state.cases.filter((other) => other !== one);
      add(state, openCase(seen.facts, one.owner, seen.dueAt, now));
    }
  }
  state.ledger = triage.ledger;
  state.lookAgainAt = triage.lookAgainAt;
  state.grace = triage.grace;
}

function failingCase(state: EnvironmentState): Case | undefined {
  return state.cases.find((one) => one.kind === 'failing' && isOpen(one));
}

/** An error is not drift: it touches no case but its own. */
export function applyFailedCheck(
  state: EnvironmentState,
  check: CheckSummary,
  policy: FailurePolicy,
  now: Instant,
): void {
  state.lastCheck = check;
  state.failures = { count: (state.failures?.count ?? 0) + 1, since: state.failures?.since ?? check.startedAt };
  const message = check.error?.message ?? '';
  if (state.failures.count === 1) record(state, { at: now, type: 'unknown', text: message, alert: true });

  const title = `${state.failures.count} checks in a row have failed: ${message}`;
  const known = failingCase(state);
  if (known) known.title = title;
  if (known || state.failures.count < policy.limit) return;
  const facts: CaseFacts = {
    id: `check-${check.number}`,
    kind: 'failing',
    cause: null,
    title,
    addresses: [],
    findingCount: 0,
    digest: '',
    destroys: [],
    destroyCount: 0,
    callers: [],
    callerMissing: false,
    repeatOf: null,
    ledger: null,
  };
  add(state, openCase(facts, policy.owner, policy.dueAt, now));
}

/** `triage` is null for a clean plan with no case to follow up. */
export function applyCheck(
  state: EnvironmentState,
  check: CheckSummary,
  triage: TriageResult | null,
  now: Instant,
): void {
  state.lastCheck = check;
  state.lastComparedAt = check.startedAt;
  if (check.verdict === 'clean') state.lastCleanCheck = check;
  state.failures = null;
  const failing = failingCase(state);
  if (failing) endCase(state, failing, 'resolved', 'a check gave a verdict again', now);
  if (triage) applyTriage(state, triage, now);
  else Object.assign(state, { ledger: null, lookAgainAt: null, grace: null });
  settle(state, now);
}
