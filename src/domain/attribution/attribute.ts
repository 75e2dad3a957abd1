import { isLeaving, type AttributedFinding, type Attribution, type Caller, type Finding } from '../findings/finding.js';
import { isObject, leavesOf, mapFields, type Json, type JsonObject } from '../json.js';
import { byText, groupBy, unique } from '../lists.js';
import { exactText } from '../plan/meaning.js';
import { SENSITIVE } from '../secrets/masks.js';
import type { Redactor } from '../secrets/redactor.js';
import { listSome, plural } from '../text.js';
import { later, MINUTE, SECOND } from '../time.js';
import {
  kindOfActor,
  NOT_KEPT,
  TOO_OLD,
  type AuditEvent,
  type ChangeWindow,
  type KnownPrincipals,
  type LogReading,
  type LogWindow,
  type Subject,
} from './audit-log.js';
import { endOf, explain, isApply, named, type Explanation, type NamedEvent } from './explain.js';

/** Clocks differ, and some APIs show a write only after a while. */
export const CLOCK_MARGIN = MINUTE;
const MOST_LEADS = 5;

export interface AttributionContext {
  reading: LogReading;
  known: KnownPrincipals;
  redactor: Redactor;
  /**
   * Returns a finding without redaction. Events are matched against the real values, and only the result is redacted.
   */
  inClear: (finding: Finding) => Finding;
}

/**
 * The log line to keep. If the resource holds a secret, the request's strings are hidden: a write may carry a value
 * that no plan has seen, and so no plan marks as sensitive.
 */
function evidenceFor(event: AuditEvent, finding: Finding, { reading, redactor }: AttributionContext): JsonObject {
  const holdsSecret = finding.attributes.some(({ live, code }) => exactText([live, code]).includes(SENSITIVE));
  const values = finding.attributes.flatMap(({ live }) => leavesOf(live)).map(({ value }) => String(value));
  const shown = new Set(
    [...Object.values(finding.identity), ...(holdsSecret ? [] : values)].map((text) => text.toLowerCase()),
  );
  const hidden = holdsSecret ? SENSITIVE : reading.sendsWholeResources && NOT_KEPT;
  const request = (value: Json): Json => {
    if (Array.isArray(value)) return value.map(request);
    if (isObject(value)) return mapFields(value, request);
    return hidden && typeof value === 'string' && !shown.has(value.toLowerCase()) ? hidden : value;
  };
  return redactor.value(reading.evidenceOf(event, request)) as JsonObject;
}

export function describeCaller(
  event: NamedEvent,
  known: KnownPrincipals,
  proof: Pick<Caller, 'confidence' | 'basis' | 'explains' | 'evidence'>,
): Caller {
  const { principal, name, via, sourceIdentity, identityType } = event.actor;
  const kind = kindOfActor(event.actor, known);
  return { principal, name, kind, event: event.name, time: event.time, via, sourceIdentity, identityType, ...proof };
}

function toCaller(
  finding: Finding,
  { event, confidence }: Explanation,
  explains: string[],
  basis: string,
  context: AttributionContext,
): Caller {
  const evidence = evidenceFor(event, finding, context);
  return describeCaller(event, context.known, { confidence, basis, explains, evidence });
}

function describeBasis(confidence: Caller['confidence'], explains: string[]): string {
  if (explains.length === 0) {
    return confidence === 'high'
      ? 'the call deleted this resource'
      : 'only this caller rewrote the resource that contained this one, but the log does not show how';
  }
  return confidence === 'high'
    ? `the call carries the live value of ${listSome(explains)}`
    : `only this caller wrote ${listSome(explains)}, but the log does not show the value`;
}

function subjectOf(finding: Finding, { reading, inClear, redactor }: AttributionContext, window?: LogWindow): Subject {
  const subject = reading.subjectOf(inClear(finding));
  const pending = subject.pending && (!window || subject.pending.from < window.to) ? subject.pending : undefined;
  const gap = subject.gap ?? pending?.why;
  // A write that has not been delivered may have undone any older one.
  const writes = pending ? subject.writes.filter(({ time }) => time >= pending.from) : subject.writes;
  return { ...subject, writes, gap: gap && redactor.text(gap) };
}

function within(writes: AuditEvent[], window: LogWindow | undefined): AuditEvent[] {
  if (!window) return writes;
  const from = later(window.from, -CLOCK_MARGIN);
  return writes.filter((event) => endOf(event) >= from && event.time <= window.to);
}

export function notChecked(reason: string): Attribution {
  return { status: 'not-checked', note: `not checked: ${reason}`, callers: [], leads: [] };
}

/**
 * Names who made a live change, or says why it cannot. A write to the resource that does not explain the change names
 * nobody.
 */
export function attribute(finding: Finding, context: AttributionContext, window?: ChangeWindow): Attribution {
  const subject = subjectOf(finding, context, window);
  const writes = within(subject.writes, window);
  const results = subject.claims.map((claim) => ({
    claim,
    found: explain(claim, writes, context.known, window, subject.gap !== undefined),
  }));
  const explained = results.flatMap(({ claim, found }) => (found ? [{ ...found, attribute: claim.attribute }] : []));

  const callers = [...groupBy(explained, ({ event }) => event.id).values()]
    .flatMap((group) => {
      const explains = unique(group.map((explanation) => explanation.attribute).filter(Boolean));
      const weakest = group.find(({ confidence }) => confidence === 'medium') ?? group[0];
      return weakest
        ? [toCaller(finding, weakest, explains, describeBasis(weakest.confidence, explains), context)]
        : [];
    })
    .sort(byText(({ time }) => time));

  const open = unique(results.filter(({ found }) => !found).map(({ claim }) => claim.attribute || 'the deletion'));
  if (callers.length && open.length === 0)
    return { status: 'named', note: 'named by the audit log', callers, leads: [] };
  const gap = subject.gap ?? (window?.tooOld ? TOO_OLD : undefined);
  if (callers.length === 0 && gap) return notChecked(gap);

  const used = new Set(explained.map(({ event }) => event.id));
  const others = writes.filter(({ id }) => !used.has(id));
  const leads = others
    .slice(0, MOST_LEADS)
    .map(({ actor, name, time }) => ({ principal: actor?.principal ?? '(not in the log)', event: name, time }));
  const seen = others.length ? `; ${plural(others.length, 'other write')} to this resource` : '';
  const since = window ? ` since ${window.from}` : '';
  const late = window?.mayBeLate ? '; events may be late, so the log will be read again' : '';
  const note = subject.logIsEmpty
    ? `the audit log is empty${since}${late}`
    : `no successful write in the audit log${since} explains ${listSome(open) || 'it'}${seen}${late}`;
  return { status: callers.length ? 'partial' : 'not-found', note, callers, leads };
}

export function withAttribution(finding: Finding, attribution: Attribution): AttributedFinding {
  return { ...finding, caller: attribution.callers[0] ?? null, attribution };
}

export interface AuditEvidence {
  caller: Caller | null;
  /** The write came from the pipeline, or from some other Terraform or OpenTofu run. */
  byApply: boolean;
  note: string;
  checked: boolean;
}

/** Finds who undid a live change, or deleted an orphan, between two plans. */
export function findAuditEvidence(finding: Finding, context: AttributionContext, window: LogWindow): AuditEvidence {
  const subject = subjectOf(finding, context, window);
  const wanted = isLeaving(finding) ? ['confirms'] : ['contradicts', ...(subject.gap ? [] : ['possible'])];
  const own = new Set(finding.attribution?.callers.map(({ event, time }) => `${event} ${time}`));
  const event = subject.writes
    .filter((write) => endOf(write) > later(window.from, -SECOND) && write.time <= window.to)
    .filter(({ name, time }) => !own.has(`${name} ${time}`))
    .findLast((write) => subject.claims.some((claim) => wanted.includes(claim.judge(write))));
  const found = named(event, 'high');
  if (!found) {
    const note = subject.gap
      ? `the audit log was not checked: ${subject.gap}`
      : 'the audit log does not show who did it';
    return { caller: null, byApply: false, note, checked: !subject.gap };
  }
  const caller = toCaller(finding, found, [], 'the call came between the two plans', context);
  const note = `${caller.name} (${caller.kind}) called ${caller.event} at ${caller.time}`;
  return { caller, byApply: isApply(found.event, context.known), note, checked: true };
}
