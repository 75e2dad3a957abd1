import type { Caller } from '../findings/finding.js';
import { unique } from '../lists.js';
import { later, SECOND, type Instant } from '../time.js';
import {
  kindOfActor,
  type Actor,
  type AuditEvent,
  type ChangeWindow,
  type Claim,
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
