import type { AuditEvent, LogReading, Subject } from '../../../../domain/attribution/audit-log.js';
import type { ComparedFinding } from '../../../../domain/findings/finding.js';
import type { Json } from '../../../../domain/json.js';
import { byText, groupBy, unique } from '../../../../domain/lists.js';
import type { SavedLogFormat } from '../../../../infra/files/saved-log.js';
import { isAwsResource } from '../inventory/names.js';
import { listClaims } from './claims.js';
import { parseEvent, pickEvidence, type CloudTrailEvent } from './cloudtrail-event.js';
import { namingParts, ResourceMatch } from './resource-match.js';
import { texts } from './sent-values.js';

/** How far a log that was read in parts can be trusted about one resource. */
export interface Limits extends Pick<Subject, 'gap' | 'pending'> {
  counts: (event: CloudTrailEvent) => boolean;
}

/** The texts of an event among which the name of what it wrote is found. */
export const mentionsIn = (event: CloudTrailEvent): string[] =>
  unique([...event.resources, ...texts(namingParts(event))]);

/** `events` come newest first within a second, as `LookupEvents` gives them. */
export function cloudTrailReading(
  events: CloudTrailEvent[],
  gapOf: (match: ResourceMatch) => string | undefined = () => undefined,
  limitsOf?: (match: ResourceMatch) => Limits,
): LogReading {
  const writes = [
    ...new Map(events.filter((event) => event.successfulWrite).map((event) => [event.id, event])).values(),
  ];
  const order = new Map(writes.map((event, index) => [event, index]));
  const mentions = writes.flatMap((event) => mentionsIn(event).map((name) => ({ name, event })));
  const byName = groupBy(mentions, ({ name }) => name.toLowerCase());
  const byTime = byText<CloudTrailEvent>(({ time }) => time);

  const subjectOf = (finding: ComparedFinding): Subject => {
    const match = new ResourceMatch(finding);
    const limits = limitsOf?.(match);
    const near = unique(
      match.names.flatMap((name) => byName.get(name.toLowerCase()) ?? []).map(({ event }) => event),
    ).filter((event) => match.isNear(event) && (limits?.counts(event) ?? true));
    near.sort((a, b) => byTime(b, a) || (order.get(a) ?? 0) - (order.get(b) ?? 0));
    const calls = new Map<AuditEvent, ReturnType<ResourceMatch['callIn']>>(
      near.map((event) => [event, match.callIn(event)]),
    );
    const history = [...calls.values()].filter((call) => call !== undefined).reverse();
    const claims = listClaims(finding, match, history).map((claim) => ({
      ...claim,
      judge: (event: AuditEvent) => {
        const call = calls.get(event);
        return call ? claim.judge(call) : 'unrelated';
      },
    }));
    const unknownService = match.service
      ? undefined
      : `driftwarden does not know how CloudTrail names an ${finding.type}`;
    const gap = unknownService ?? gapOf(match) ?? limits?.gap;
    return {
      writes: near.filter((event) => calls.get(event)),
      claims,
      gap,
      pending: limits?.pending,
      logIsEmpty: !limits && events.length === 0,
    };
  };
  const including = (records: Json[]): LogReading => {
    const logged = new Set(events.map(({ id }) => id));
    const pushed = records.flatMap((record) => parseEvent(record) ?? []).filter(({ id }) => !logged.has(id));
    return cloudTrailReading([...pushed.map((event) => ({ ...event, unordered: true })), ...events], gapOf, limitsOf);
  };
  return { subjectOf, evidenceOf: pickEvidence, including };
}

export const SAVED_CLOUDTRAIL: SavedLogFormat = {
  name: 'CloudTrail log',
  exportCommand: 'aws cloudtrail lookup-events',
  covers: isAwsResource,
  recognises: (entry) => parseEvent(entry) !== undefined,
  read(entries) {
    const events = entries.flatMap((entry) => parseEvent(entry) ?? []);
    const writes = events.filter(({ successfulWrite }) => successfulWrite).length;
    return { reading: cloudTrailReading(events), events: events.length, writes };
  },
};
