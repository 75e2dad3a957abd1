// Incidents follow the state of the cases, and not their events. So a missed step is made up for by the next one.
import { isOpen, type Case } from '../cases/case.js';
import { groupBy } from '../lists.js';
import { later, type Instant } from '../time.js';
import type { NoticeCase } from './notice.js';
import { subjectOf, type Subject } from './routes.js';

/** A channel's settings name the variables that hold its secrets, and hold none themselves. */
export interface Pager {
  kind: string;
  settings: object;
  destination: string;
}

/** An incident that a channel has, or may have. It is stored before it is opened, so that none is ever left open. */
export interface KeptIncident {
  key: string;
  level: Subject['level'];
  openedAt: Instant;
  /** The ids of its cases. With none left, it is to be resolved. */
  cases: string[];
  /** The channel has been told of all its cases. */
  isTold: boolean;
  /** Where it was opened, so that it can be resolved there after the configuration has changed. */
  via: Pager;
}

/** What a channel is asked to do. Either may be asked again after it succeeded. */
export type IncidentStep =
  | { action: 'resolve'; key: string }
  | { action: 'open'; key: string; level: Subject['level']; cases: (NoticeCase & { url?: string })[] };

/** Findings that left the plan are no danger, unless they only went out of sight or an apply overtook them. */
export function isUnresolved(driftCase: Case): boolean {
  const { present, question } = driftCase;
  return isOpen(driftCase) && (present || (question !== null && question.kind !== 'vanished' && !question.answeredBy));
}

const GRAVITY: Subject['level'][] = ['none', 'medium', 'high', 'always'];

/**
 * Cases of one level that come together, or within `groupFor` of the first, share an incident. A later case opens its
 * own, since somebody may have acknowledged the earlier one, and so does a case whose risk has grown.
 */
export function planIncidents(
  kept: KeptIncident[],
  cases: Case[],
  { prefix, via, groupFor, now }: { prefix: string; via: Pager; groupFor: number; now: Instant },
): KeptIncident[] {
  const levels = new Map(cases.map((driftCase) => [driftCase.id, subjectOf(driftCase).level]));
  const incidents = kept.map((incident) => ({
    ...incident,
    cases: incident.cases.filter((id) => {
      const level = levels.get(id);
      if (incident.via.destination !== via.destination) return false;
      return level !== undefined && GRAVITY.indexOf(level) <= GRAVITY.indexOf(incident.level);
    }),
  }));
  const unplaced = cases.filter(({ id }) => !incidents.some((incident) => incident.cases.includes(id)));
  for (const [first, ...rest] of groupBy(unplaced, (driftCase) => subjectOf(driftCase).level).values()) {
    if (!first) continue;
    const { level } = subjectOf(first);
    const ids = [first, ...rest].map(({ id }) => id);
    const key = `${prefix}/${first.id}/${level}`;
    const isRecent = (other: KeptIncident): boolean =>
      other.level === level && other.cases.length > 0 && later(other.openedAt, groupFor) > now;
    const joined = incidents.find((other) => other.key === key) ?? incidents.find(isRecent);
    if (joined) Object.assign(joined, { cases: [...joined.cases, ...ids], isTold: false });
    else incidents.push({ key, level, openedAt: now, cases: ids, isTold: false, via });
  }
  return incidents;
}

/**
 * Opening comes before resolving, so that a case which moves between incidents always has one. The newest is resolved
 * first, so that one which was opened with a key that is gone holds up no other.
 */
export function nextIncident(incidents: KeptIncident[]): KeptIncident | undefined {
  return (
    incidents.find(({ cases, isTold }) => cases.length > 0 && !isTold) ??
    incidents.findLast(({ cases }) => cases.length === 0)
  );
}
