// Incidents follow the state of the cases, and not their events. So a missed step is made up for by the next one.
import { isOpen, type Case } from '../cases/case.js';
import { groupBy } from '../lists.js';
import { later, type Instant } from '../time.js';
import type { NoticeCase } from './notice.js';
import { subjectOf, type Subject } from './routes.js';

/** An incident that a channel has, or may have. It is stored before it is opened, so that none is ever left open. */
export interface KeptIncident {
  key: string;
  level: Subject['level'];
  openedAt: Instant;
  /** The ids of its cases. With none left, it is to be resolved. */
  cases: string[];
  /** The destination that has been told of all its cases. */
  toldTo: string | null;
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
  { prefix, groupFor, now }: { prefix: string; groupFor: number; now: Instant },
): KeptIncident[] {
  const levels = new Map(cases.map((driftCase) => [driftCase.id, subjectOf(driftCase).level]));
  const incidents = kept.map((incident) => ({
    ...incident,
    cases: incident.cases.filter((id) => {
      const level = levels.get(id);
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
    if (joined) Object.assign(joined, { cases: [...joined.cases, ...ids], toldTo: null });
    else incidents.push({ key, level, openedAt: now, cases: ids, toldTo: null });
  }
  return incidents;
}

/** Opening comes before resolving, so that a case which moves between incidents always has one. */
export function nextIncident(incidents: KeptIncident[], destination: string): KeptIncident | undefined {
  return (
    incidents.find(({ cases, toldTo }) => cases.length > 0 && toldTo !== destination) ??
    incidents.find(({ cases }) => cases.length === 0)
  );
}
