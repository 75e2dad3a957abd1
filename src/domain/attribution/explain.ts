import { unique } from '../lists.js';
import type { Caller } from '../report.js';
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

const principalsOf = (events: AuditEvent[]): (string | undefined)[] =>
  unique(events.map(({ actor }) => actor?.principal));

/** The write that made a claim true, out of a resource's writes, newest first. `isPartial`: some were not read. */
export function explain(
  claim: Claim,
  writes: AuditEvent[],
  known: KnownPrincipals,
  window?: ChangeWindow,
  isPartial = false,
): Explanation | null {
  let confirming: AuditEvent | undefined;
  /** Those before `confirming`, or all of them while there is none. */
  let possible: AuditEvent[] = [];
  let runStartsInLog = false;
  for (const event of writes) {
    const judgement = claim.judge(event);
    // An apply wrote what the state holds. Taking it for the hand edit that is not in the log yet would be a wrong name.
    runStartsInLog = judgement === 'contradicts' || (judgement === 'possible' && isApply(event, known));
    if (runStartsInLog) break;
    if (judgement === 'confirms') {
      // The first of a run made the change; the later ones only sent it again.
      [confirming, possible] = [event, []];
      if (!claim.resent) return named(event, 'high');
    } else if (judgement === 'possible' || judgement === 'doubtful') {
      // The log keeps whole seconds.
      if (!window || endOf(event) > later(window.from, -SECOND)) possible.push(event);
    }
  }
  // What is left rests on there being no other write, which a part of a log cannot show.
  if (isPartial || (window?.tooOld && !runStartsInLog)) return null;
  if (confirming) return principalsOf([confirming, ...possible]).length === 1 ? named(confirming, 'high') : null;
  // Being the only writer proves nothing until every write has been delivered.
  if (window?.mayBeLate || principalsOf(possible).length !== 1) return null;
  return named(
    possible.find((event) => !event.unfinished && claim.judge(event) === 'possible'),
    'medium',
  );
}
