import type { FindingOutcome } from '../plan/fate.js';
import type { Destruction } from '../proof/destruction.js';
import type { Instant } from '../time.js';
import { isOpen, type Approval, type Case, type CaseEnding, type NoteRequired } from './case.js';
import { destructionVerdict } from './destroys.js';
import { countEnding, endCase } from './ending.js';
import { dropFix } from './cleanup.js';
import { keepDecision } from './managed-elsewhere.js';
import { effectOf, ruleOf } from './paths.js';
import { record, type EnvironmentState } from './state.js';

/** What has left a case since the previous plan, with what the log says of it. */
export interface GoneSummary {
  fates: FindingOutcome[];
  text: string;
  /** Describes the objects of which nothing shows whether they still exist. */
  doubt?: string;
  byApply: boolean;
  /** The addresses whose fate is `deleted`, cut one past the most that an approval can name. */
  deleted: string[];
  /** A pending forget is among it, so a resource that has left the state was meant to survive. */
  wasToBeKept: boolean;
  /** A delete or a replacement is among it. */
  wasDestructive: boolean;
  /** The log or the cloud says that some of it is gone. */
  isSeenGone: boolean;
  /** Cut one past the most that an approval can name. */
  destructions: Destruction[];
  /** No case had it: it was destroyed or replaced before any plan showed that. */
  isOutsideCases: boolean;
  noticedAt: Instant;
}

/** The live resource is as it was. */
const HARMLESS: FindingOutcome[] = [
  'kept',
  'dropped',
  'forgetting',
  'disowned',
  'released',
  'muted',
  'ignored',
  'excused',
  'elsewhere',
  'exempted',
];

function keepsPromise(approval: Approval, { fates, deleted }: GoneSummary): boolean {
  const effect = effectOf(approval);
  // A fix may let some orphans go, but only those that the second approver named.
  const isNamed = deleted.length > 0 && deleted.every((address) => approval.second?.allowDestroy.includes(address));
  const { promises } = ruleOf(effect ?? approval.path);
  // The approver's own branch may ignore an attribute, if it passes the reconcile checks.
  const mayExcuse = effect === 'update-code' && approval.ref !== undefined;
  return fates.every(
    (fate) => promises.includes(fate) || (fate === 'deleted' && isNamed) || (fate === 'excused' && mayExcuse),
  );
}

export function voidApproval(state: EnvironmentState, driftCase: Case, why: string, now: Instant): void {
  if (!driftCase.approval) return;
  const text = `${driftCase.approval.actor}'s approval of ${driftCase.approval.path} is void: ${why}`;
  record(state, { at: now, type: 'approval-void', case: driftCase.id, text, alert: true });
  dropFix(state, driftCase, text);
  driftCase.approval = null;
  driftCase.waitingSince = now;
}

export function requireNote(
  state: EnvironmentState,
  driftCase: Case,
  kind: NoteRequired['kind'],
  text: string,
  now: Instant,
): void {
  const { question: earlier } = driftCase;
  // An earlier doubt keeps its time, so that evidence of a later departure does not settle it.
  if (earlier?.kind === 'unproven' && kind !== 'overtaken')
    driftCase.question = { kind: 'unproven', text, since: earlier.since };
  else driftCase.question = { kind: earlier?.kind === 'overtaken' ? 'overtaken' : kind, text, since: now };
  driftCase.waitingSince = now;
  record(state, { at: now, type: kind, case: driftCase.id, text, alert: true });
}

/** No note is owed, and the reconcile can no longer end as `verified`, whatever becomes of the rest of this case. */
function withholdVerified(state: EnvironmentState, driftCase: Case, why: string, now: Instant): void {
  if (!driftCase.present) endCase(state, driftCase, 'closed', why, now);
  else countEnding(state, 'closed');
}

/** What has to be explained, when something leaves a case that has no approval. */
function questionFor(
  driftCase: Case,
  { fates, byApply, wasToBeKept }: GoneSummary,
  requireTriage: boolean,
): NoteRequired['kind'] | undefined {
  const carriedOut = fates.some((fate) => !HARMLESS.includes(fate));
  if (driftCase.kind === 'live') return byApply ? 'overtaken' : requireTriage ? 'vanished' : undefined;
  if (driftCase.kind === 'orphan' || driftCase.rejection) return carriedOut ? 'overtaken' : undefined;
  if (wasToBeKept && fates.includes('removed')) return byApply ? 'overtaken' : 'vanished';
  return undefined;
}

/** A deletion or an import clears it, approved or not. Anything else only takes it out of sight. */
function judgeUnmanaged(state: EnvironmentState, driftCase: Case, leaving: GoneSummary, now: Instant): void {
  const { fates, text } = leaving;
  const path = driftCase.approval && !keepsPromise(driftCase.approval, leaving) ? driftCase.approval.path : undefined;
  if (path)
    voidApproval(state, driftCase, `it was to be ${path === 'import' ? 'imported' : 'deleted'}, and was not`, now);
  if (path === 'import' && fates.includes('gone'))
    requireNote(state, driftCase, 'overtaken', `it was to be imported: ${text}`, now);
  else if (!driftCase.present && (path || fates.includes('unwatched'))) endCase(state, driftCase, 'closed', text, now);
}

export function judgeGoneFinding(
  state: EnvironmentState,
  driftCase: Case,
  leaving: GoneSummary,
  requireTriage: boolean,
  now: Instant,
): void {
  const { fates, text } = leaving;
  driftCase.evidence = text;
  if (driftCase.kind === 'unmanaged') {
    judgeUnmanaged(state, driftCase, leaving, now);
    return;
  }
  if (driftCase.question?.kind === 'unseen') driftCase.question = null;
  if (fates.includes('unseen')) {
    const seen = fates.filter((fate) => fate !== 'unseen');
    if (seen.length) judgeGoneFinding(state, driftCase, { ...leaving, fates: seen }, requireTriage, now);
    if (isOpen(driftCase) && !driftCase.question) requireNote(state, driftCase, 'unseen', text, now);
    return;
  }
  if (fates.every((fate) => fate === 'elsewhere') && driftCase.approval?.path !== 'managed-elsewhere') {
    // It was never a hand edit, so there is nothing to explain, and no fix to verify.
    if (!driftCase.present) voidApproval(state, driftCase, text, now);
    if (!driftCase.present && !driftCase.question) endCase(state, driftCase, 'closed', text, now);
    return;
  }
  if (driftCase.approval) judgeApproved(state, driftCase, driftCase.approval, leaving, now);
  else judgeUndecided(state, driftCase, leaving, requireTriage, now);
}

function judgeUndecided(
  state: EnvironmentState,
  driftCase: Case,
  leaving: GoneSummary,
  requireTriage: boolean,
  now: Instant,
): void {
  const { fates, text } = leaving;
  const verdict = destructionVerdict(state, driftCase, leaving);
  const kind = verdict === 'unnamed' ? 'overtaken' : (questionFor(driftCase, leaving, requireTriage) ?? verdict);
  const told = kind === 'unproven' ? (leaving.doubt ?? text) : text;
  if (kind)
    requireNote(
      state,
      driftCase,
      kind,
      driftCase.rejection ? `${driftCase.rejection.actor} had rejected it: ${told}` : told,
      now,
    );
  else if (fates.includes('ignored')) withholdVerified(state, driftCase, text, now);
}

function judgeApproved(
  state: EnvironmentState,
  driftCase: Case,
  approval: Approval,
  leaving: GoneSummary,
  now: Instant,
): void {
  const { fates, text } = leaving;
  const verdict = destructionVerdict(state, driftCase, leaving);
  const lacksSecond = approval.path === 'apply-code' && !approval.second && leaving.wasDestructive;
  if (keepsPromise(approval, leaving) && !lacksSecond && verdict !== 'unnamed') {
    if (verdict)
      requireNote(
        state,
        driftCase,
        verdict,
        `nothing shows that ${approval.path} did what it promised: ${leaving.doubt ?? text}`,
        now,
      );
    return;
  }
  if (driftCase.fix?.outcome === 'by-command' && !leaving.isSeenGone) {
    const why = `nothing shows whether it was taken out of the state or destroyed: ${text}`;
    voidApproval(state, driftCase, why, now);
    requireNote(state, driftCase, 'vanished', why, now);
    return;
  }
  const carriedOut = fates.some((fate) => !HARMLESS.includes(fate));
  const broken = `${approval.path} ${lacksSecond && carriedOut ? 'had no second approver' : 'did not do what it promised'}: ${text}`;
  voidApproval(state, driftCase, 'its findings changed in a way that the path does not expect', now);
  // Nothing live was overwritten where what was missing has been made with other values.
  const isOverwritten = driftCase.kind === 'live' && !fates.includes('remade');
  const isOvertaken =
    effectOf(approval) || lacksSecond
      ? carriedOut
      : !driftCase.undeclared && (isOverwritten || fates.includes('removed'));
  if (isOvertaken || verdict === 'unnamed') requireNote(state, driftCase, 'overtaken', broken, now);
  else if (verdict) requireNote(state, driftCase, verdict, broken, now);
  else withholdVerified(state, driftCase, broken, now);
}

/** The log is late, so a change that merely vanished may turn out to have been overwritten, and a destroy may be shown. */
export function judgeLateEvidence(
  state: EnvironmentState,
  driftCase: Case,
  leaving: GoneSummary,
  requireTriage: boolean,
  now: Instant,
): void {
  const { text, byApply, noticedAt } = leaving;
  const { question } = driftCase;
  driftCase.evidence = text;
  if (!question || question.answeredBy || noticedAt > question.since) return;
  if (
    question.kind === 'unproven' &&
    !driftCase.present &&
    destructionVerdict(state, driftCase, leaving) !== 'unproven'
  ) {
    driftCase.question = null;
    judgeGoneFinding(state, driftCase, leaving, requireTriage, now);
  }
  if (question.kind !== 'vanished') return;
  if (byApply) requireNote(state, driftCase, 'overtaken', text, now);
  else question.text = text;
}

function endingOf({ question, approval, kind }: Case): [CaseEnding, string] {
  if (question?.kind === 'overtaken') return ['overtaken', `${question.answeredBy ?? ''} recorded a note`];
  if (question?.kind === 'unseen')
    return ['closed', `it went out of sight, and ${question.answeredBy ?? ''} recorded a note`];
  if (question?.kind === 'unproven')
    return ['closed', `nothing showed what became of it, and ${question.answeredBy ?? ''} recorded a note`];
  if (approval?.path === 'managed-elsewhere')
    return ['accepted', `${approval.actor} says that it is managed elsewhere`];
  if (approval) return ['resolved', `${approval.path} did its job`];
  if (question) return ['closed', `it vanished, and ${question.answeredBy ?? ''} recorded a note`];
  return kind === 'live'
    ? ['closed', 'it vanished, and requireTriage is off']
    : ['resolved', kind === 'unmanaged' ? 'it is no longer unmanaged' : 'the plan no longer shows it'];
}

/** Ends a case that no plan shows any more, unless it still owes an explanation. */
export function endIfGone(state: EnvironmentState, driftCase: Case, now: Instant): void {
  if (driftCase.present || !isOpen(driftCase) || (driftCase.question && !driftCase.question.answeredBy)) return;
  const [ending, why] = endingOf(driftCase);
  if (driftCase.approval?.path === 'managed-elsewhere') keepDecision(state, driftCase, driftCase.approval, now);
  endCase(state, driftCase, ending, driftCase.evidence ? `${why}: ${driftCase.evidence}` : why, now);
}
