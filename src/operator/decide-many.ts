// Sends a decision on a selection to each environment. The command line, the API and the inbox page all come here.
import pLimit from 'p-limit';
import { findTaskQueue } from '../config/lookups.js';
import type { MessageName, Messages } from '../domain/cases/messages.js';
import type { EnvironmentState } from '../domain/cases/state.js';
import { caseStatus } from '../domain/cases/status.js';
import { messageOf, UserError } from '../domain/errors.js';
import { groupBy } from '../domain/lists.js';
import { instant, SECOND } from '../domain/time.js';
import { judge, refused, type Sending, type Verdict } from './batch-verdicts.js';
import type { Batch, CaseResult, Decision, DecisionName, SelectedCase } from './batch.js';
import type { Operator } from './operator.js';
import { BRIEF_WAIT, NoReply, PAGE_WAIT, type Fate } from './replies.js';
import { SILENT_WORKER } from './troubles.js';

const ENVIRONMENTS_AT_ONCE = 8;
/** A failure that comes sooner than this is an error of its own, and not a time-out. */
const SILENT_AFTER = 5 * SECOND;
/** Temporal holds ten unanswered messages for a workflow, and other people may send some too. */
const MOST_WAITING = 8;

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
