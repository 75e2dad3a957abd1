// What it means for a case when its findings disappear from the plan.
import type { FindingOutcome } from '../findings/outcome.js';
import type { Destruction } from '../proof/destruction.js';
import type { Instant } from '../time.js';
import { isOpen, type Approval, type Case, type CaseEnding, type NoteRequired } from './case.js';
import { dropFix } from './cleanup.js';
import { deciderText } from './deciders.js';
import { destructionVerdict } from './destroys.js';
import { countEnding, endCase } from './ending.js';
import { keepDecision } from './managed-elsewhere.js';
import { effectOf, ruleOf } from './paths.js';
import { record, type EnvironmentState } from './state.js';

/**
 * The findings that are gone from a case since the previous plan, with what the audit log says of them. Histories hold
 * these keys.
 *
 * `destructions` is about objects, and says how sure each loss is. `deleted`, `wasDestructive` and `isSeenGone` are
 * about
 * findings, and cannot be worked out from it. A history of the first release has only those three.
 */
export interface GoneSummary {
  /** Each outcome that any of the findings had. */
  fates: FindingOutcome[];
  text: string;
  /** Describes the objects that may or may not still exist. */
  doubt?: string;
  byApply: boolean;
  /** The addresses whose outcome is `deleted`. The list is cut at one more than an approval can name. */
  deleted: string[];
  /** Some finding was a pending forget, so a resource that has left the state was meant to stay live. */
  wasToBeKept: boolean;
  /** Some finding was a planned delete or replacement, whether or not that was carried out. */
  wasDestructive: boolean;
  /** The audit log names who removed some finding, or the cloud says that its resource is gone. */
  isSeenGone: boolean;
  /** The objects that may have been destroyed. The list is cut at one more than an approval can name. */
  destructions: Destruction[];
  /** No case had these objects: they were destroyed or replaced before any plan showed that. */
  isOutsideCases: boolean;
  noticedAt: Instant;
}

/** The outcomes in which the live resource is as it was. */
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
  const mayIgnoreChanges = effect === 'update-code' && approval.ref !== undefined;
  return fates.every(
    (outcome) =>
      promises.includes(outcome) || (outcome === 'deleted' && isNamed) || (outcome === 'excused' && mayIgnoreChanges),
  );
}

export function voidApproval(state: EnvironmentState, driftCase: Case, why: string, now: Instant): void {
  if (!driftCase.approval) return;
  const text = `the approval of ${driftCase.approval.path} by ${deciderText(driftCase.approval)} is void: ${why}`;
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
  // An earlier doubt keeps its time, so that evidence about a finding that went later does not settle it.
  if (earlier?.kind === 'unproven' && kind !== 'overtaken')
    driftCase.question = { kind: 'unproven', text, since: earlier.since };
  else driftCase.question = { kind: earlier?.kind === 'overtaken' ? 'overtaken' : kind, text, since: now };
  driftCase.waitingSince = now;
  record(state, { at: now, type: kind, case: driftCase.id, text, alert: true });
}

/** Needs no note, but the reconcile can no longer end as `verified`, whatever becomes of the rest of this case. */
function withholdVerified(state: EnvironmentState, driftCase: Case, why: string, now: Instant): void {
  if (!driftCase.present) endCase(state, driftCase, 'closed', why, now);
  else countEnding(state, 'closed');
}

/** Which kind of note is needed, if any, when findings disappear from a case that has no approval. */
function noteNeededFor(
  driftCase: Case,
  { fates, byApply, wasToBeKept }: GoneSummary,
  requireTriage: boolean,
): NoteRequired['kind'] | undefined {
  const carriedOut = fates.some((outcome) => !HARMLESS.includes(outcome));
  if (driftCase.kind === 'live') return byApply ? 'overtaken' : requireTriage ? 'vanished' : undefined;
  if (driftCase.kind === 'orphan' || driftCase.rejection) return carriedOut ? 'overtaken' : undefined;
  if (wasToBeKept && fates.includes('removed')) return byApply ? 'overtaken' : 'vanished';
  return undefined;
}

/** A deletion or an import clears an unmanaged resource, approved or not. Anything else only takes it out of sight. */
function judgeUnmanaged(state: EnvironmentState, driftCase: Case, gone: GoneSummary, now: Instant): void {
  const { fates, text } = gone;
  const path = driftCase.approval && !keepsPromise(driftCase.approval, gone) ? driftCase.approval.path : undefined;
  if (path)
    voidApproval(state, driftCase, `it was to be ${path === 'import' ? 'imported' : 'deleted'}, and was not`, now);
  if (path === 'import' && fates.includes('gone'))
    requireNote(state, driftCase, 'overtaken', `it was to be imported: ${text}`, now);
  else if (!driftCase.present && (path || fates.includes('unwatched'))) endCase(state, driftCase, 'closed', text, now);
}

export function judgeGoneFinding(
  state: EnvironmentState,
  driftCase: Case,
  gone: GoneSummary,
  requireTriage: boolean,
  now: Instant,
): void {
  const { fates, text } = gone;
  driftCase.evidence = text;
  if (driftCase.kind === 'unmanaged') {
    judgeUnmanaged(state, driftCase, gone, now);
    return;
  }
  if (driftCase.question?.kind === 'unseen') driftCase.question = null;
  if (fates.includes('unseen')) {
    const seen = fates.filter((outcome) => outcome !== 'unseen');
    if (seen.length) judgeGoneFinding(state, driftCase, { ...gone, fates: seen }, requireTriage, now);
    if (isOpen(driftCase) && !driftCase.question) requireNote(state, driftCase, 'unseen', text, now);
    return;
  }
  if (fates.every((outcome) => outcome === 'elsewhere') && driftCase.approval?.path !== 'managed-elsewhere') {
    // It was never a hand edit, so there is nothing to explain, and no fix to verify.
    if (!driftCase.present) voidApproval(state, driftCase, text, now);
    if (!driftCase.present && !driftCase.question) endCase(state, driftCase, 'closed', text, now);
    return;
  }
  if (driftCase.approval) judgeApproved(state, driftCase, driftCase.approval, gone, now);
  else judgeUndecided(state, driftCase, gone, requireTriage, now);
}

function judgeUndecided(
  state: EnvironmentState,
  driftCase: Case,
  gone: GoneSummary,
  requireTriage: boolean,
  now: Instant,
): void {
  const { fates, text } = gone;
  const verdict = destructionVerdict(state, driftCase, gone);
  const kind = verdict === 'unnamed' ? 'overtaken' : (noteNeededFor(driftCase, gone, requireTriage) ?? verdict);
  const told = kind === 'unproven' ? (gone.doubt ?? text) : text;
  if (kind)
    requireNote(
      state,
      driftCase,
      kind,
      driftCase.rejection ? `${deciderText(driftCase.rejection)} had rejected it: ${told}` : told,
      now,
    );
  else if (fates.includes('ignored')) withholdVerified(state, driftCase, text, now);
}

function judgeApproved(
  state: EnvironmentState,
  driftCase: Case,
  approval: Approval,
  gone: GoneSummary,
  now: Instant,
): void {
  const { fates, text } = gone;
  const verdict = destructionVerdict(state, driftCase, gone);
  const lacksSecond = approval.path === 'apply-code' && !approval.second && gone.wasDestructive;
  if (keepsPromise(approval, gone) && !lacksSecond && verdict !== 'unnamed') {
    if (verdict)
      requireNote(
        state,
        driftCase,
        verdict,
        `nothing shows that ${approval.path} did what it promised: ${gone.doubt ?? text}`,
        now,
      );
    return;
  }
  if (driftCase.fix?.outcome === 'by-command' && !gone.isSeenGone) {
    const why = `nothing shows whether it was taken out of the state or destroyed: ${text}`;
    voidApproval(state, driftCase, why, now);
    requireNote(state, driftCase, 'vanished', why, now);
    return;
  }
  const carriedOut = fates.some((outcome) => !HARMLESS.includes(outcome));
  const broken = `${approval.path} ${lacksSecond && carriedOut ? 'had no second approver' : 'did not do what it promised'}: ${text}`;
  voidApproval(state, driftCase, 'its findings changed in a way that the path does not expect', now);
  // If a missing resource was made again with other values, no live change was overwritten.
  const isOverwritten = driftCase.kind === 'live' && !fates.includes('remade');
  const isOvertaken =
    effectOf(approval) || lacksSecond
      ? carriedOut
      : !driftCase.undeclared && (isOverwritten || fates.includes('removed'));
  if (isOvertaken || verdict === 'unnamed') requireNote(state, driftCase, 'overtaken', broken, now);
  else if (verdict) requireNote(state, driftCase, verdict, broken, now);
  else withholdVerified(state, driftCase, broken, now);
}

/** Audit logs arrive late. They may show that a change which seemed to vanish was overwritten, or prove a destroy. */
export function judgeLateEvidence(
  state: EnvironmentState,
  driftCase: Case,
  gone: GoneSummary,
  requireTriage: boolean,
  now: Instant,
): void {
  const { text, byApply, noticedAt } = gone;
  const { question } = driftCase;
  driftCase.evidence = text;
  if (!question || question.answeredBy || noticedAt > question.since) return;
  if (question.kind === 'unproven' && !driftCase.present && destructionVerdict(state, driftCase, gone) !== 'unproven') {
    driftCase.question = null;
    judgeGoneFinding(state, driftCase, gone, requireTriage, now);
  }
  if (question.kind !== 'vanished') return;
  if (byApply) requireNote(state, driftCase, 'overtaken', text, now);
  else question.text = text;
}

function chooseEnding({ question, approval, kind }: Case): [CaseEnding, string] {
  const noted = `${deciderText({ actor: question?.answeredBy ?? '', signedIn: question?.signedIn })} recorded a note`;
  if (question?.kind === 'overtaken') return ['overtaken', noted];
  if (question?.kind === 'unseen') return ['closed', `it went out of sight, and ${noted}`];
  if (question?.kind === 'unproven') return ['closed', `nothing showed what became of it, and ${noted}`];
  if (approval?.path === 'managed-elsewhere')
    return ['accepted', `${deciderText(approval)} says that it is managed elsewhere`];
  if (approval) return ['resolved', `${approval.path} did its job`];
  if (question) return ['closed', `it vanished, and ${noted}`];
  return kind === 'live'
    ? ['closed', 'it vanished, and requireTriage is off']
    : ['resolved', kind === 'unmanaged' ? 'it is no longer unmanaged' : 'the plan no longer shows it'];
}

/** Ends a case that the plan no longer shows, unless it still waits for a note. */
export function endIfGone(state: EnvironmentState, driftCase: Case, now: Instant): void {
  if (driftCase.present || !isOpen(driftCase) || (driftCase.question && !driftCase.question.answeredBy)) return;
  const [ending, why] = chooseEnding(driftCase);
  if (driftCase.approval?.path === 'managed-elsewhere') keepDecision(state, driftCase, driftCase.approval, now);
  endCase(state, driftCase, ending, driftCase.evidence ? `${why}: ${driftCase.evidence}` : why, now);
}
