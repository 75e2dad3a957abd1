import { listSome, plural } from '../text.js';
import type { EventType, Notice, NoticeEvent } from './notice.js';

const HEADLINES: Record<EventType, (count: number, notice: Notice) => string> = {
  overtaken: (count) => `${plural(count, 'case')} overtaken`,
  unknown: (count) => `${count === 1 ? 'a check' : `${count} checks`} failed, so drift is unknown`,
  drift: (count) => `new drift in ${plural(count, 'case')}`,
  spread: (count) => `more drift in ${plural(count, 'open case')}`,
  assigned: (count) => `${plural(count, 'case')} reassigned`,
  overdue: (count) => `${plural(count, 'case')} overdue`,
  reminder: (count) => `${plural(count, 'case')} still overdue`,
  ended: (count, { events }) => {
    if (count > 1) return `${count} reconciles ended`;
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
  assigned: 'Reassigned',
  overdue: 'Overdue',
  reminder: 'Still overdue',
  ended: 'Ended',
  recovered: 'Recovered',
  progress: 'Update',
};

export const isOfSeveral = ({ environments = [] }: Notice): boolean => environments.length > 1;

/** A headline holds the environment's name, and no text from the cloud or from a person, so it needs no escaping. */
export function writeHeadline(notice: Notice): string {
  const { environment, environments = [environment], counts, findingCount, isDigest } = notice;
  const parts = Object.entries(counts).map(([type, count]) => {
    const findings = type === (counts.spread ? 'spread' : 'drift') ? ` (${plural(findingCount, 'finding')})` : '';
    return HEADLINES[type as EventType](count, notice) + findings;
  });
  return `${isDigest ? 'Daily summary of ' : ''}${listSome(environments)}: ${parts.join('; ')}`;
}

/** Plain text, with what matters most first, since a channel may cut it. */
export function eventLines(event: NoticeEvent, notice: Notice): string[] {
  const { type, text, case: driftCase, outcome, environment = notice.environment } = event;
  const label = `${LABELS[type]}${outcome ? ` as ${outcome}` : ''}${isOfSeveral(notice) ? ` in ${environment}` : ''}`;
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
export function cutNote(notice: Notice, shown: number): string | undefined {
  const left = notice.events.length + notice.omitted - shown;
  const command = `driftwarden status${isOfSeveral(notice) ? '' : ` ${notice.environment}`}`;
  return left ? `… and ${plural(left, 'more event')}, cut to fit. See: ${command}` : undefined;
}

/** The words of the link to an event's `url`. They hold no text from the cloud or from a person. */
export function linkText({ case: driftCase }: NoticeEvent): string {
  return driftCase ? `Open case ${driftCase.id}` : 'Open the environment';
}
