import { field, type Json } from '../json.js';
import { cutText, listSome } from '../text.js';
import { DAY, later, type Instant } from '../time.js';
import { approveCase } from './approve.js';
import { isOpen, rememberAsDecided, type Case } from './case.js';
import { dropFix } from './cleanup.js';
import { deciderText, STATED, withoutSignature, type Decider, type Sender } from './deciders.js';
import { endCase, endReconcile, verifyIfPlanExitedZero } from './ending.js';
import { endIfGone } from './gone-findings.js';
import {
  MESSAGE_NAMES,
  parseApprovals,
  parseMessage,
  STALE_DIGEST,
  type MessageName,
  type Messages,
} from './messages.js';
import { endOverrides, overrideOnce, valuesRefusal } from './overrides.js';
import { rememberRequest, spendSignature, splitRequestId, unlessRepeated, wasCarriedOut } from './repeats.js';
import { groupApproved } from './shared-fix.js';
import { isPaused, record, type EnvironmentState } from './state.js';
import { termsRefusal } from './terms.js';

const LONGEST_HOLD_DAYS = 90;
const MOST_REFUSALS = 10;

/**
 * A refusal is an answer, not a fault. `nextCheck` is the number of the first check that starts after the message.
 * `replies` answers each approval of an `approveMany`, in the order given. `isRepeat` says that an earlier copy of the
 * message was carried out, and this one was not. `isUnchanged` says that things already were as it asked.
 */
export type Reply =
  | { accepted: true; nextCheck: number; replies?: Reply[]; isRepeat?: true; isUnchanged?: true }
  | { accepted: false; reason: string };

/** Somebody waits for an update's answer. A signal may be a copy, sent again at any later time. */
export type Delivery = 'signal' | 'update';

type SingleMessage = Exclude<MessageName, 'approveMany'>;

/** Carries out a message and returns nothing, or changes nothing and returns why the message is refused. */
type Handler<Name extends MessageName> = (
  state: EnvironmentState,
  payload: Messages[Name] & Pick<Decider, 'signedIn'>,
  now: Instant,
  sender: Sender,
) => string | undefined;

function onOpenCase(
  state: EnvironmentState,
  id: string,
  act: (driftCase: Case) => string | undefined,
): string | undefined {
  const driftCase = state.cases.find((candidate) => candidate.id === id.toLowerCase());
  if (driftCase) return driftCase.ending ? `case ${driftCase.id} has ended as ${driftCase.ending.as}` : act(driftCase);
  const open = state.cases.filter(isOpen).map((candidate) => candidate.id);
  return `${state.environment} has no open case ${id}${open.length ? `; its open cases are ${listSome(open)}` : ''}`;
}

function holdRefusal(until: Instant, now: Instant): string | undefined {
  if (until <= now) return `${until} is in the past`;
  return until > later(now, LONGEST_HOLD_DAYS * DAY)
    ? `${until} is more than ${LONGEST_HOLD_DAYS} days away`
    : undefined;
}

const approve: Handler<'approve'> = (state, request, now) =>
  onOpenCase(
    state,
    request.case,
    (driftCase) => termsRefusal(state, request) ?? approveCase(state, driftCase, request, now),
  );

/** A reject needs no digest if it cancels nothing, or if the case's findings have not changed since it opened. */
function digestRefusal(state: EnvironmentState, driftCase: Case, digest: string | undefined): string | undefined {
  if (digest !== undefined) return digest.toLowerCase() === driftCase.digest ? undefined : STALE_DIGEST;
  const cancels = driftCase.approval !== null || state.overrides.some((override) => override.case === driftCase.id);
  return cancels && driftCase.digest !== driftCase.firstDigest
    ? 'this would cancel an approval of findings that you may not have seen. Read the case again, and give its digest'
    : undefined;
}

const reject: Handler<'reject'> = (
  state,
  { case: id, digest, terms, actor, signedIn, reason },
  now,
  { isUnverified },
) =>
  onOpenCase(state, id, (driftCase) => {
    if (driftCase.kind === 'failing' || !driftCase.present) return 'this case waits for no approval';
    if (isUnverified && digest !== undefined) return 'unknown field "digest"';
    const refusal =
      (isUnverified ? undefined : digestRefusal(state, driftCase, digest)) ??
      termsRefusal(state, { case: id, digest, terms });
    if (refusal) return refusal;
    const who = deciderText({ actor, signedIn });
    if (driftCase.approval) driftCase.waitingSince = now;
    dropFix(state, driftCase, `${who} rejected it: ${reason}`);
    endOverrides(state, driftCase.id, `${who} rejected the case`, now);
    driftCase.approval = null;
    driftCase.rejection = { actor, signedIn, reason, at: now, digest: digest && driftCase.digest };
    rememberAsDecided(driftCase);
    record(state, { at: now, type: 'rejected', case: driftCase.id, actor, signedIn, text: reason });
    return undefined;
  });

const assign: Handler<'assign'> = (state, { case: id, owner, actor, signedIn, reason }, now) =>
  onOpenCase(state, id, (driftCase) => {
    const text = `from ${driftCase.owner} to ${owner}${reason ? `: ${reason}` : ''}`;
    if (driftCase.owner !== owner)
      record(state, { at: now, type: 'assigned', case: driftCase.id, actor, signedIn, text });
    driftCase.owner = owner;
    return undefined;
  });

const note: Handler<'note'> = (state, { case: id, text, actor, signedIn, holdUntil }, now) =>
  onOpenCase(state, id, (driftCase) => {
    const refusal = holdUntil && holdRefusal(holdUntil, now);
    if (refusal) return refusal;
    record(state, {
      at: now,
      type: 'note',
      case: driftCase.id,
      actor,
      signedIn,
      text: holdUntil ? `${text} (held until ${holdUntil})` : text,
    });
    if (holdUntil) driftCase.dueAt = holdUntil;
    else if (driftCase.question && !driftCase.question.answeredBy)
      Object.assign(driftCase.question, { answeredBy: actor, signedIn });
    endIfGone(state, driftCase, now);
    verifyIfPlanExitedZero(state, now);
    return undefined;
  });

const accept: Handler<'accept'> = (state, { actor, signedIn, reason }, now) => {
  const { reconcile, lastCheck } = state;
  const who = deciderText({ actor, signedIn });
  const entry = { at: now, type: 'accept', actor, signedIn, text: reason } as const;
  if (!reconcile || !lastCheck)
    return `${state.environment} has nothing to accept: no case is open, and it waits for no plan`;
  if (lastCheck.error?.kind === 'unconfigured') {
    const why = `the environment has left the configuration, and ${who} gave it up: ${reason}`;
    record(state, entry);
    for (const driftCase of state.cases.filter(isOpen)) endCase(state, driftCase, 'closed', why, now);
    endReconcile(state, 'closed', why, now);
    return undefined;
  }
  const open = state.cases.filter(isOpen).map(({ id }) => id);
  if (open.length) return `accept does not stand in for a decision: ${listSome(open)} still open`;
  if (lastCheck.overridden) return 'the last check had an override; check again without one';
  if (lastCheck.verdict !== 'clean')
    return `the last check ${lastCheck.verdict === 'drift' ? 'found drift' : 'failed'}; only a plan with no findings can be accepted`;
  const why = `accepted by ${who}: ${reason}. Exit 0 is out of reach: ${lastCheck.zeroOutOfReach.join('; ')}`;
  record(state, entry);
  endReconcile(state, reconcile.endings.includes('overtaken') ? 'overtaken' : 'accepted', why, now);
  return undefined;
};

const pause: Handler<'pause'> = (state, { until, actor, signedIn, reason = '' }, now) => {
  const refusal = holdRefusal(until, now);
  if (refusal) return refusal;
  state.pause = { until, actor, signedIn, reason };
  record(state, { at: now, type: 'paused', actor, signedIn, text: `until ${until}${reason && `: ${reason}`}` });
  return undefined;
};

const resume: Handler<'resume'> = (state, { actor, signedIn }, now) => {
  if (isPaused(state, now)) record(state, { at: now, type: 'resumed', actor, signedIn, text: 'checks go on' });
  state.pause = null;
  return undefined;
};

const check: Handler<'check'> = (state, { actor, signedIn, sweep, set, reason }, now) => {
  if (state.pause && isPaused(state, now)) {
    return `${deciderText(state.pause)} paused ${state.environment} until ${state.pause.until}; resume it first`;
  }
  if (set) {
    if (!actor || !reason) return 'an override needs an actor and a reason';
    const refusal = valuesRefusal(set);
    if (refusal) return refusal;
    overrideOnce(state, set, { actor, signedIn, reason }, now);
  }
  if (!sweep || !state.request?.manual) state.request = { manual: true, ...(sweep && { sweep }) };
  return undefined;
};

const tick: Handler<'tick'> = (state) => {
  state.request ??= { manual: false };
  return undefined;
};

const HANDLERS: { [Name in SingleMessage]: Handler<Name> } = {
  approve,
  reject,
  assign,
  note,
  accept,
  pause,
  resume,
  check,
  verify: (state, payload, now, sender) => check(state, payload, now, sender),
  tick,
};

// eslint-disable-next-line @typescript-eslint/no-unnecessary-type-parameters -- it ties the payload to its handler
function handle<Name extends SingleMessage>(
  state: EnvironmentState,
  name: Name,
  input: unknown,
  now: Instant,
  by: Delivery,
  sender: Sender,
): string | undefined {
  const parsed = parseMessage(name, sender.signature ? withoutSignature(input) : input);
  if ('problem' in parsed) return parsed.problem;
  const { payload } = parsed;
  const carryOut = (): string | undefined =>
    HANDLERS[name](state, { ...payload, signedIn: sender.signedIn }, now, sender);
  return by === 'signal' ? unlessRepeated(state, { name, payload, at: now }, carryOut) : carryOut();
}

/** What a refusal records of a message. `signedIn` is whom its sender is known to have signed in as. */
interface Received extends Pick<Decider, 'signedIn'> {
  name: string;
  input: unknown;
}

function answer(
  state: EnvironmentState,
  { name, input, signedIn: identity }: Received,
  reason: string | undefined,
  now: Instant,
): Reply {
  if (reason === undefined) return { accepted: true, nextCheck: state.checksStarted + 1 };
  const given = (key: string): string | undefined => {
    const value = field(input as Json, key);
    return typeof value === 'string' ? cutText(value, 100) : undefined;
  };
  const actor = given('actor');
  const signedIn = actor === undefined ? undefined : identity;
  const refusal = { at: now, message: cutText(name, 40), case: given('case'), actor, signedIn, reason };
  state.refusals = [...state.refusals, refusal].slice(-MOST_REFUSALS);
  record(state, {
    at: now,
    type: 'refused',
    case: refusal.case,
    sender: actor,
    signedIn,
    text: `${refusal.message}${refusal.actor ? ` from ${refusal.actor}` : ''}: ${reason}`,
  });
  return { accepted: false, reason };
}

function approveEach(state: EnvironmentState, message: Messages['approveMany'], now: Instant, sender: Sender): Reply[] {
  const { signedIn } = sender;
  const approvals = [...parseApprovals(message).entries()];
  // An apply is refused while a live change is undecided, and the same message may decide that change.
  const isApply = ([, parsed]: (typeof approvals)[number]): boolean =>
    'payload' in parsed && parsed.payload.path.toLowerCase() === 'apply-code';
  const approveItem = (request: Messages['approve']): string | undefined =>
    onOpenCase(state, request.case, (driftCase) =>
      approveCase(state, driftCase, { ...request, signedIn }, now, approvals.length > 1),
    );
  // Judged first, because one approval may change the fix that another case shares.
  const stale = approvals.map(([, parsed]) => ('payload' in parsed ? termsRefusal(state, parsed.payload) : undefined));
  const replies: Reply[] = [];
  const approved: string[] = [];
  for (const [index, parsed] of approvals.toSorted((a, b) => Number(isApply(a)) - Number(isApply(b)))) {
    const reason = 'problem' in parsed ? parsed.problem : (stale[index] ?? approveItem(parsed.payload));
    if ('payload' in parsed && reason === undefined) approved.push(parsed.payload.case.toLowerCase());
    const input = { ...message.approvals[index], actor: message.actor };
    replies[index] = answer(state, { name: 'approve', input, signedIn }, reason, now);
  }
  groupApproved(state, approved, now);
  return replies;
}

function approveMany(state: EnvironmentState, input: unknown, now: Instant, by: Delivery, sender: Sender): Reply {
  const received = { name: 'approveMany', input, signedIn: sender.signedIn } as const;
  const parsed = parseMessage(received.name, sender.signature ? withoutSignature(input) : input);
  if ('problem' in parsed) return answer(state, received, parsed.problem, now);
  const { payload } = parsed;
  const replies: Reply[] = [];
  const carryOut = (): string | undefined => {
    replies.push(...approveEach(state, payload, now, sender));
    return replies.some(({ accepted }) => accepted) ? undefined : 'each approval was refused';
  };
  const reason = by === 'signal' ? unlessRepeated(state, { ...received, payload, at: now }, carryOut) : carryOut();
  if (replies.length === 0) return answer(state, received, reason, now);
  return { accepted: true, nextCheck: state.checksStarted + 1, replies };
}

/** The one validation behind signals and updates. */
export function receive(
  state: EnvironmentState,
  name: string,
  input: unknown,
  now: Instant,
  by: Delivery = 'update',
  sender: Sender = STATED,
): Reply {
  const known = MESSAGE_NAMES.find((candidate) => candidate === name);
  const turnedAway = sender.refusal ?? spendSignature(state, sender, now);
  // A signed message that is turned away may be a copy that anybody sent, so it does not count as signed in.
  const received = { name, input, signedIn: turnedAway ? null : sender.signedIn };
  if (!known) return answer(state, received, `no such signal; there are ${MESSAGE_NAMES.join(', ')}`, now);
  if (turnedAway) return answer(state, received, turnedAway, now);
  if (known === 'approveMany') return approveMany(state, input, now, by, sender);
  const { requestId, message } = splitRequestId(input);
  if (wasCarriedOut(state, requestId, now))
    return { accepted: true, nextCheck: state.checksStarted + 1, isRepeat: true };
  const { journalLength } = state;
  const refusal = handle(state, known, message, now, by, sender);
  if (requestId && refusal === undefined) rememberRequest(state, requestId, now);
  const reply = answer(state, received, refusal, now);
  const isUnchanged = (known === 'assign' || known === 'resume') && state.journalLength === journalLength;
  return reply.accepted && isUnchanged ? { ...reply, isUnchanged } : reply;
}
