import { listSome, plural } from '../text.js';
import type { EventType, Notice, NoticeEvent } from './notice.js';

const HEADLINES: Record<EventType, (count: number, notice: Notice) => string> = {
  overtaken: (count) => `${plural(count, 'case')} overtaken`,
  unknown: () => 'a check failed, so drift is unknown',
  drift: (count) => `new drift in ${plural(count, 'case')}`,
  spread: (count) => `more drift in ${plural(count, 'open case')}`,
  overdue: (count) => `${plural(count, 'case')} overdue`,
  reminder: (count) => `${plural(count, 'case')} still overdue`,
  ended: (_, { events }) => {
    const outcome = events.find((event) => event.outcome)?.outcome;
    return `the reconcile ended${outcome ? ` as ${outcome}` : ''}`;
  },
  recovered: () => 'checks give a verdict again',
  progress: (count) => plural(count, 'update'),
};

const LABELS: Record<EventType, string> = {
  overtaken: 'Overtaken',
  unknown: 'The check failed',
  drift: 'New drift',
  spread: 'More drift',
  overdue: 'Overdue',
  reminder: 'Still overdue',
  ended: 'Ended',
  recovered: 'Recovered',
  progress: 'Update',
};

/** A headline holds the environment's name, and no text from the cloud or from a person, so it needs no escaping. */
export function writeHeadline(notice: Notice): string {
  const { environment, counts, findingCount } = notice;
  const parts = Object.entries(counts).map(([type, count]) => {
    const findings = type === (counts.spread ? 'spread' : 'drift') ? ` (${plural(findingCount, 'finding')})` : '';
    return HEADLINES[type as EventType](count, notice) + findings;
  });
  return `${environment}: ${parts.join('; ')}`;
}

/** Plain text, with what matters most first, since a channel may cut it. */
export function eventLines({ type, text, case: driftCase, outcome }: NoticeEvent, environment: string): string[] {
  const label = `${LABELS[type]}${outcome ? ` as ${outcome}` : ''}`;
  if (!driftCase) return [`${label}: ${text}`];
  const first = `${label}, case ${driftCase.id}: ${text}`;
  if (type === 'progress') return [first];
  const facts = [
    ...(driftCase.callers.length ? [`By ${listSome(driftCase.callers)}.`] : []),
    `Owner ${driftCase.owner}, due ${driftCase.dueAt.slice(0, 16).replace('T', ' ')} UTC.`,
  ];
  return [
    first,
    ...(driftCase.destroyCount ? [`An apply would destroy ${plural(driftCase.destroyCount, 'resource')}.`] : []),
    ...(type === 'drift' ? [] : [driftCase.title]),
    facts.join(' '),
    ...driftCase.risks.slice(0, 1).map((reason) => `Risk: ${reason}`),
    `driftwarden show ${environment} ${driftCase.id}`,
  ];
}

/** The line that says how many events were left out, for a channel that showed only the first `shown`. */
export function cutNote({ events, omitted, environment }: Notice, shown: number): string | undefined {
  const left = events.length + omitted - shown;
  return left ? `… and ${plural(left, 'more event')}, cut to fit. See: driftwarden status ${environment}` : undefined;
}
