import type { Caller } from '../findings/finding.js';
import { groupBy, unique } from '../lists.js';
import { later, SECOND, type Instant } from '../time.js';
import {
  kindOfActor,
  type Actor,
  type AuditEvent,
  type ChangeWindow,
  type Claim,
  type Judgement,
  type KnownPrincipals,
} from './audit-log.js';

export type NamedEvent = AuditEvent & { actor: Actor };

export interface Explanation {
  event: NamedEvent;
  confidence: Caller['confidence'];
}

export function isApply(event: AuditEvent, known: KnownPrincipals): boolean {
  return event.byEngine || (event.actor !== null && kindOfActor(event.actor, known) === 'pipeline');
}

export function named(event: AuditEvent | undefined, confidence: Caller['confidence']): Explanation | null {
  return event?.actor && !event.unfinished ? { event: { ...event, actor: event.actor }, confidence } : null;
}

export const endOf = ({ time, endedAt }: AuditEvent): Instant => endedAt ?? time;

const distinctPrincipals = (events: AuditEvent[]): (string | undefined)[] =>
  unique(events.map(({ actor }) => actor?.principal));

function explainInOrder(
  claim: Claim,
  writes: AuditEvent[],
  known: KnownPrincipals,
  window?: ChangeWindow,
  isPartial = false,
): Explanation | null {
  let confirming: AuditEvent | undefined;
  /** The possible writers that are older than `confirming`, or all of them while nothing confirms. */
  let possible: AuditEvent[] = [];
  let runStartsInLog = false;
  for (const event of writes) {
    const judgement = claim.judge(event);
    // An apply wrote what the state holds. Mistaking it for a hand edit that has not reached the log would name the
    // wrong caller.
    runStartsInLog = judgement === 'contradicts' || (judgement === 'possible' && isApply(event, known));
    if (runStartsInLog) break;
    if (judgement === 'confirms') {
      // In a series of identical writes, the first made the change and the later ones only resent it.
      confirming = event;
      possible = [];
      if (!claim.resent) return named(event, 'high');
    } else if (judgement === 'possible' || judgement === 'doubtful') {
      // The log keeps whole seconds.
      if (!window || endOf(event) > later(window.from, -SECOND)) possible.push(event);
    }
  }
  // The remaining rules assume that there was no other write, which an incomplete log cannot show.
  if (isPartial || (window?.tooOld && !runStartsInLog)) return null;
  if (confirming) return distinctPrincipals([confirming, ...possible]).length === 1 ? named(confirming, 'high') : null;
  // Being the only writer proves nothing until every write has been delivered.
  if (window?.mayBeLate || distinctPrincipals(possible).length !== 1) return null;
  return named(
    possible.find((event) => !event.unfinished && claim.judge(event) === 'possible'),
    'medium',
  );
}

const WEIGHTS: Judgement[] = ['contradicts', 'doubtful', 'possible', 'confirms'];

/**
 * Where the log does not order the writes of a second, the two orders that differ most. An order in which the last
 * write contradicts what is live cannot be the true one.
 */
function possibleOrders(claim: Claim, writes: AuditEvent[]): AuditEvent[][] {
  const bearing = writes.filter((event) => claim.judge(event) !== 'unrelated');
  const seconds = [...groupBy(bearing, ({ time }) => time).values()];
  const weightOf = (event: AuditEvent): number => WEIGHTS.indexOf(claim.judge(event));
  const orderedBy = (arrange: (tied: AuditEvent[]) => AuditEvent[]): AuditEvent[] =>
    seconds.flatMap((tied) =>
      tied.some(({ unordered }) => unordered) ? arrange([...tied].sort((a, b) => weightOf(a) - weightOf(b))) : tied,
    );
  return [orderedBy((tied) => tied), orderedBy((tied) => tied.reverse())].filter(
    ([newest]) => newest && claim.judge(newest) !== 'contradicts',
  );
}

/**
 * Finds the write that made a claim true. `writes` are the resource's writes, newest first. `isPartial` means that some
 * could not be read.
 */
export function explain(
  claim: Claim,
  writes: AuditEvent[],
  known: KnownPrincipals,
  window?: ChangeWindow,
  isPartial = false,
): Explanation | null {
  const orders = writes.some(({ unordered }) => unordered) ? possibleOrders(claim, writes) : [writes];
  const [first = null, ...others] = orders.map((order) => explainInOrder(claim, order, known, window, isPartial));
  return others.every((other) => other?.event.actor.principal === first?.event.actor.principal) ? first : null;
}
