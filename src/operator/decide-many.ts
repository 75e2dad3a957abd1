// One decision on a selection of cases. The command line, the API and the inbox page all come here.
import pLimit from 'p-limit';
import { findTaskQueue } from '../config/lookups.js';
import type { Case } from '../domain/cases/case.js';
import type { Reply } from '../domain/cases/decisions.js';
import { isUnmerged } from '../domain/cases/groups.js';
import { MOST_APPROVALS, parseMessage, type MessageName, type Messages } from '../domain/cases/messages.js';
import { isPath, PATHS } from '../domain/cases/paths.js';
import type { EnvironmentState } from '../domain/cases/state.js';
import { caseStatus, type CasePhase } from '../domain/cases/status.js';
import { hashTerms } from '../domain/cases/terms.js';
import { messageOf, UserError } from '../domain/errors.js';
import { field, type Json } from '../domain/json.js';
import { groupBy } from '../domain/lists.js';
import { cutText } from '../domain/text.js';
import { instant, SECOND } from '../domain/time.js';
import { listChoices } from './choices.js';
import { hashSeen, type InboxCase, type SeenCase } from './inbox.js';
import type { Operator } from './operator.js';
import { BRIEF_WAIT, NoReply, PAGE_WAIT, type Fate } from './replies.js';
import { SILENT_WORKER } from './troubles.js';

export const MOST_SELECTED = 200;
const ENVIRONMENTS_AT_ONCE = 8;
/** A failure that comes sooner than this is an error of its own, and not a time-out. */
const SILENT_AFTER = 5 * SECOND;
/** Temporal holds ten unanswered messages for a workflow, and other people may send some too. */
const MOST_WAITING = 8;

export interface SelectedCase extends SeenCase {
  /** Accepts the cost that the path adds to this case. */
  acceptCost?: boolean;
}

/**
 * The fields that each decision takes. It never names a destroy, which takes a second person and the case's own page.
 * `caller` and `rollback` go only to the cases that need them.
 */
const DECISION_FIELDS = {
  approve: ['actor', 'path', 'reason', 'caller', 'rollback', 'expires', 'forAll'],
  reject: ['actor', 'reason'],
  assign: ['actor', 'owner', 'reason'],
} as const;

export type DecisionName = keyof typeof DECISION_FIELDS;
export const DECISION_NAMES = Object.keys(DECISION_FIELDS) as DecisionName[];

export type Decision = {
  [Name in DecisionName]: { name: Name } & Pick<
    Messages[Name],
    (typeof DECISION_FIELDS)[Name][number] & keyof Messages[Name]
  >;
}[DecisionName];

/** A selection with the decision on it. */
export interface Batch {
  decision: Decision;
  cases: SelectedCase[];
}

export interface CaseResult {
  environment: string;
  id: string;
  /**
   * `unchanged`: it was already decided so. `unknown`: it was sent, and no answer came. `waiting`: the same, for a
   * sender who follows the decision.
   */
  outcome: 'recorded' | 'unchanged' | 'waiting' | 'refused' | 'not-sent' | 'unknown';
  reason: string | null;
  /** Where the case stands afterwards. Null if that is not known. */
  phase: CasePhase | null;
}

export const isSettled = ({ outcome }: CaseResult): boolean => outcome === 'recorded' || outcome === 'unchanged';

/** Takes the cases of an inbox's JSON as they are, and ignores what else it says about them. */
export function parseSelection(given: unknown): SelectedCase[] {
  if (!Array.isArray(given)) throw new UserError('"cases" must be a list of cases, as the inbox gives them.');
  if (given.length > MOST_SELECTED)
    throw new UserError(`One decision takes at most ${MOST_SELECTED} cases, and this one has ${given.length}.`);
  const cases = (given as Json[]).map((item, index) => {
    const text = (key: keyof SeenCase): string => {
      const value = field(item, key);
      if (typeof value === 'string' && /^\S{1,256}$/.test(value)) return value;
      throw new UserError(`Case ${index + 1} of the selection needs its "${key}", as the inbox gives it.`);
    };
    const acceptCost = field(item, 'acceptCost') ?? undefined;
    if (acceptCost !== undefined && typeof acceptCost !== 'boolean')
      throw new UserError(`"acceptCost" of case ${index + 1} must be true or false.`);
    const seen = { id: text('id').toLowerCase(), digest: text('digest').toLowerCase(), seen: text('seen') };
    return { environment: text('environment'), ...seen, acceptCost };
  });
  for (const [environment, own] of groupBy(cases, (selected) => selected.environment.toLowerCase())) {
    const twice = [...groupBy(own, ({ id }) => id)].find(([, copies]) => copies.length > 1);
    if (twice) throw new UserError(`The selection has case ${twice[0]} of ${environment} twice.`);
    if (own.length > MOST_APPROVALS)
      throw new UserError(
        `One decision takes at most ${MOST_APPROVALS} cases of one environment, and ${environment} has ${own.length}.`,
      );
  }
  return cases;
}

export function parseDecision(name: DecisionName, given: Record<string, unknown>): Decision {
  const fields: readonly string[] = DECISION_FIELDS[name];
  const stray = Object.keys(given).find((key) => given[key] !== undefined && !fields.includes(key));
  if (stray !== undefined)
    throw new UserError(`To ${name} several cases, give ${fields.join(', ')}, and not "${cutText(stray, 40)}".`);
  const own = Object.fromEntries(fields.map((key) => [key, given[key]]));
  const parsed = parseMessage(name, { ...own, case: 'any', ...(name === 'approve' && { digest: 'any' }) });
  if ('problem' in parsed) throw new UserError(`${parsed.problem}.`);
  const payload = Object.entries(parsed.payload).filter(([key]) => fields.includes(key));
  const decision = { ...Object.fromEntries(payload), name } as Decision;
  if (decision.name !== 'approve') return decision;
  const path = decision.path.toLowerCase();
  if (!isPath(path)) throw new UserError(`"${cutText(path, 40)}" is not a path (${PATHS.join(', ')}).`);
  if (path === 'override')
    throw new UserError("An override sets one template's parameters, so approve it case by case.");
  if (decision.expires && !['noise', 'managed-elsewhere'].includes(path))
    throw new UserError('A last day goes only with noise or managed-elsewhere.');
  if (decision.forAll && path !== 'update-code') throw new UserError('A change for all goes only with update-code.');
  return { ...decision, path };
}

type Standing = Pick<InboxCase, 'offers' | 'needsCaller' | 'phase' | 'approval'>;

/** What keeps this decision from a case that has not changed, as far as the list shows. The workflow has the last word. */
export function foreseenRefusal(driftCase: Standing, decision: Decision, acceptCost = false): string | undefined {
  if (decision.name !== 'approve') return undefined;
  const { offers, needsCaller, phase, approval } = driftCase;
  const offer = offers.find(({ path }) => path === decision.path);
  if (!offer)
    return `${decision.path} does not fit this case, which takes ${offers.map(({ path }) => path).join(', ') || 'no path'}`;
  if (approval?.path === offer.path && phase === 'awaiting-second-approval')
    return approval.actor === decision.actor
      ? undefined
      : 'it waits for a second approver, who has to name each destroy on the case itself';
  if (needsCaller && !decision.caller) return 'the audit log does not name who made this change, and neither did you';
  if (offer.adds && !acceptCost) return `${offer.path} adds ${offer.adds}, which you did not accept`;
  return offer.needsRollback && !decision.rollback ? `${offer.needsRollback}, and you gave no way back` : undefined;
}

/** Why there is nothing to send, as when a command is run a second time. */
function alreadyDecided(
  { approval, rejection, owner }: Case,
  phase: CasePhase,
  decision: Decision,
): string | undefined {
  if (decision.name === 'assign') return owner === decision.owner ? `${owner} already owns it` : undefined;
  if (decision.name === 'reject')
    return !approval && rejection?.actor === decision.actor && rejection.reason === decision.reason
      ? `${rejection.actor} has already rejected it`
      : undefined;
  if (approval?.path !== decision.path || (decision.expires ?? approval.expires) !== approval.expires) return undefined;
  if (decision.forAll && !approval.forAll) return undefined;
  const isSecond = phase === 'awaiting-second-approval' && approval.actor !== decision.actor;
  return isSecond ? undefined : `${approval.actor} has already approved ${approval.path}`;
}

type Verdict = Pick<CaseResult, 'outcome' | 'reason'>;

/** A message for the workflow. `refusal` words the refusal that is expected of it, which its journal then records. */
interface Sending {
  payload: Record<string, unknown>;
  refusal?: string;
}

const refused = (reason: string): Verdict => ({ outcome: 'refused', reason });

/** Whether approving the case again, beside a new case, would only add that case to its fix. */
function mayShareFix(driftCase: Case, decision: Decision): boolean {
  if (decision.name !== 'approve' || !isUnmerged(driftCase)) return false;
  const { ref, into, second, forAll } = driftCase.approval;
  return !ref && !into && !second && !driftCase.fix?.destroyCount && !forAll === !decision.forAll;
}

/** With `isJoined`, a new case is being approved too, so a case that was seen as approved is sent along to share its fix. */
function judge(
  state: EnvironmentState,
  selected: SelectedCase,
  decision: Decision,
  isJoined = false,
): Verdict | Sending {
  const { id, digest, acceptCost } = selected;
  const driftCase = state.cases.find((candidate) => candidate.id === id);
  if (!driftCase || driftCase.ending) return refused('this case is not open');
  const { name, actor, ...fields } = decision;
  const payload = { ...fields, case: id, ...(name !== 'assign' && { digest }), ...(name !== 'approve' && { actor }) };
  if (driftCase.digest !== digest) {
    const refusal = 'its findings changed after you looked. Read the case again';
    return name === 'assign' ? refused(refusal) : { payload, refusal };
  }
  const { phase } = caseStatus(driftCase, state, instant(Date.now()));
  const repeat = alreadyDecided(driftCase, phase, decision);
  const isAsSeen = hashSeen(driftCase) === selected.seen;
  const unchanged = repeat === undefined ? undefined : ({ outcome: 'unchanged', reason: repeat } as const);
  if (unchanged && !(isJoined && isAsSeen && mayShareFix(driftCase, decision))) return unchanged;
  if (name !== 'assign' && !isAsSeen)
    return refused(
      "who made the change, its price, its destroys or somebody's decision changed after you looked. Read the case again",
    );
  // The workflow may have taken other decisions by the time that it gets this one.
  const terms = hashTerms(driftCase);
  if (decision.name !== 'approve') return { payload: name === 'reject' ? { ...payload, terms } : payload };

  const { offers, needsCaller } = listChoices(driftCase, { open: true, phase });
  const refusal = foreseenRefusal({ offers, needsCaller, phase, approval: driftCase.approval }, decision, acceptCost);
  if (refusal) return unchanged ?? refused(refusal);
  const offer = offers.find(({ path }) => path === decision.path);
  return {
    payload: {
      ...payload,
      terms,
      caller: needsCaller ? decision.caller : undefined,
      rollback: offer?.needsRollback ? decision.rollback : undefined,
      acceptCost: offer?.adds ? acceptCost : undefined,
    },
  };
}

/** What differs between somebody who reaches Temporal and somebody who has signed in to the console. */
export interface Authority {
  /** The environment's name. It throws if this person may not decide there. */
  resolve(typed: string): string;
  sign?<Name extends MessageName>(environment: string, name: Name, payload: Messages[Name]): Messages[Name];
  /** Is given each environment's state after the decision. */
  learn?(state: EnvironmentState): Promise<void>;
  /** Given by a sender who will come back for the replies. The decision is then sent even if no worker is running. */
  followedAs?: string;
}

/** An environment's approvals are one message, and any other decision is a message for each case. */
export function updateIdFor(name: DecisionName, followedAs: string, caseId: string): string {
  return name === 'approve' ? `approveMany-${followedAs}` : `${name}-${followedAs}-${caseId}`;
}

/** What became of a case that was left waiting. `position` is its place among its environment's waiting cases. */
export function verdictOf(fate: Fate, position: number): Verdict {
  if (fate === 'waiting') return { outcome: 'waiting', reason: null };
  if (fate === 'lost')
    return { outcome: 'unknown', reason: 'Temporal no longer has it. Read the case, and decide again' };
  const own = (fate.accepted && fate.replies?.[position]) || fate;
  return own.accepted ? { outcome: 'recorded', reason: null } : refused(own.reason);
}

/** Tells a task queue whose workers have gone from one workflow that is slow, so that only the first few wait for it. */
class QueueWatch {
  private answers = 0;
  isSilent = false;

  /** `question` gives undefined, or throws, if no answer comes. */
  async ask<T>(question: () => Promise<T>): Promise<T> {
    const before = this.answers;
    const askedAt = Date.now();
    try {
      const answer = await question();
      if (answer !== undefined) this.answers += 1;
      return answer;
    } finally {
      if (this.answers > before) this.isSilent = false;
      else if (Date.now() - askedAt >= SILENT_AFTER) this.isSilent = true;
    }
  }
}

/** Carries out a decision in one environment. */
class Delivery {
  /** No worker is expected to answer, so a followed decision is only handed to Temporal. */
  private isUnserved = false;

  constructor(
    private readonly operator: Operator,
    private readonly authority: Authority,
    private readonly environment: string,
    private readonly queue: QueueWatch,
  ) {}

  async decide(cases: SelectedCase[], decision: Decision): Promise<CaseResult[]> {
    const { environment, operator } = this;
    const state = await this.currentState();
    const isJoined = cases
      .map((selected) => judge(state, selected, decision))
      .some((item) => 'payload' in item && !item.refusal);
    const judged = cases.map((selected) => judge(state, selected, decision, isJoined));
    const toSend = judged.filter((item) => 'payload' in item);
    const answers = await this.send(toSend, decision);
    const isHeard = answers.every(({ outcome }) => outcome !== 'unknown' && outcome !== 'waiting');
    // The answers stand even if the state cannot be read again.
    const after =
      toSend.length === 0 ? state : isHeard && (await operator.state(environment).catch(() => undefined))?.state;
    if (after) await this.authority.learn?.(after).catch(() => undefined);
    return cases.map(({ id }, index) => {
      const item = judged[index];
      const verdict = item && 'payload' in item ? answers[toSend.indexOf(item)] : item;
      const driftCase = after && after.cases.find((candidate) => candidate.id === id);
      const phase = driftCase ? caseStatus(driftCase, after, instant(Date.now())).phase : null;
      return { environment, id, outcome: 'unknown', reason: null, ...verdict, phase };
    });
  }

  /** Asks the workflow itself, which also shows that a worker is there before anything is sent. */
  private async currentState(): Promise<EnvironmentState> {
    const { environment, operator, queue } = this;
    const isFollowed = this.authority.followedAs !== undefined;
    const withoutWorker = (why: string): Promise<EnvironmentState> => {
      if (!isFollowed) throw new UserError(why);
      this.isUnserved = true;
      return operator.savedState(environment);
    };
    if (queue.isSilent) return withoutWorker(SILENT_WORKER);
    const running = await operator.runningWorkflow(environment);
    const obstacle = await operator.obstacle(environment, running);
    if (isFollowed && obstacle === operator.noWorker(environment)) return withoutWorker(obstacle);
    if (obstacle) throw new UserError(obstacle);
    if (!running) return operator.savedState(environment);
    const query = async (): Promise<EnvironmentState | null | undefined> => {
      const first = await operator.queryState(environment);
      return first === undefined && !isFollowed ? operator.queryState(environment) : first;
    };
    const state = await queue.ask(query);
    if (state === undefined) return withoutWorker(SILENT_WORKER);
    return state ?? operator.savedState(environment);
  }

  /** Approvals go as one message, so that those of one path can share a branch. */
  private async send(items: Sending[], decision: Decision): Promise<Verdict[]> {
    if (decision.name === 'approve') return items.length ? this.sendMessage(items, decision) : [];
    const verdicts: Verdict[] = [];
    const withRest = (reason: string): Verdict[] =>
      items.map((_, index) => verdicts[index] ?? { outcome: 'not-sent', reason });
    for (const [index, item] of items.entries()) {
      verdicts.push(...(await this.sendMessage([item], decision)));
      const outcome = verdicts.at(-1)?.outcome;
      if (outcome === 'unknown') return withRest('an earlier case of this environment got no answer');
      if (outcome !== 'waiting') continue;
      const others = items.slice(index + 1, index + MOST_WAITING);
      verdicts.push(...(await Promise.all(others.map((other) => this.sendMessage([other], decision)))).flat());
      return withRest(`only ${MOST_WAITING} cases of one environment can wait for a worker`);
    }
    return verdicts;
  }

  private async sendMessage(items: Sending[], { name, actor }: Decision): Promise<Verdict[]> {
    const { environment, operator, authority } = this;
    const { followedAs } = authority;
    const payloads = items.map(({ payload }) => payload);
    const message: MessageName = name === 'approve' ? 'approveMany' : name;
    const payload = (name === 'approve' ? { actor, approvals: payloads } : payloads[0]) as Messages[MessageName];
    const after = this.isUnserved ? BRIEF_WAIT : PAGE_WAIT;
    const leaving = followedAs
      ? { after, updateId: updateIdFor(name, followedAs, String(payloads[0]?.case)) }
      : undefined;
    try {
      const signed = authority.sign?.<MessageName>(environment, message, payload) ?? payload;
      const reply = await this.queue.ask(() => operator.send<MessageName>(environment, message, signed, leaving));
      return items.map(({ refusal }, index) => {
        const verdict = verdictOf(reply, index);
        const isForeseen = verdict.outcome === 'refused' && (reply.accepted || name !== 'approve');
        return isForeseen && refusal ? refused(refusal) : verdict;
      });
    } catch (error) {
      if (leaving && error instanceof NoReply) {
        this.isUnserved = true;
        return items.map(() => ({ outcome: 'waiting', reason: null }));
      }
      return items.map(() => ({ outcome: 'unknown', reason: messageOf(error) }));
    }
  }
}

/** Gives each case its own result, in the order of the selection. One case's refusal never holds back another. */
export async function decideMany(operator: Operator, authority: Authority, batch: Batch): Promise<CaseResult[]> {
  const queues = new Map<string, QueueWatch>();
  const decideIn = async (typed: string, cases: SelectedCase[]): Promise<CaseResult[]> => {
    let outcome: CaseResult['outcome'] = 'refused';
    try {
      const environment = authority.resolve(typed);
      outcome = 'not-sent';
      const queueName = findTaskQueue(operator.config, environment);
      const queue = queues.get(queueName) ?? new QueueWatch();
      queues.set(queueName, queue);
      return await new Delivery(operator, authority, environment, queue).decide(cases, batch.decision);
    } catch (error) {
      return cases.map(({ environment, id }) => ({ environment, id, outcome, reason: messageOf(error), phase: null }));
    }
  };
  const results = new Map<SelectedCase | undefined, CaseResult>();
  const byEnvironment = groupBy(batch.cases, ({ environment }) => environment.toLowerCase());
  const record = async (cases: SelectedCase[]): Promise<void> => {
    for (const [index, result] of (await decideIn(cases[0]?.environment ?? '', cases)).entries())
      results.set(cases[index], result);
  };
  const limit = pLimit(ENVIRONMENTS_AT_ONCE);
  await Promise.all([...byEnvironment.values()].map((cases) => limit(record, cases)));
  return batch.cases.flatMap((selected) => results.get(selected) ?? []);
}
