import { isObject, mapFields, type Json, type JsonObject } from '../json.js';
import { byText, groupBy, unique } from '../lists.js';
import { isLeaving, type Attribution, type Caller, type Finding } from '../report.js';
import { exactText } from '../plan/meaning.js';
import { SENSITIVE, type Redactor } from '../secrets/redactor.js';
import { listSome, plural } from '../text.js';
import { later, MINUTE, SECOND } from '../time.js';
import type { Actor, AuditEvent, Claim, LogReading, LogWindow, Subject } from './audit-log.js';
import { kindOfActor, type KnownPrincipals } from './principals.js';

/** Clocks differ, and some APIs show a write only after a while. */
export const CLOCK_MARGIN = MINUTE;
const MOST_LEADS = 5;

export interface AttributionContext {
  reading: LogReading;
  known: KnownPrincipals;
  redactor: Redactor;
  /** Events are matched against raw values. Only what comes out is redacted. */
  inClear: (finding: Finding) => Finding;
}

type NamedEvent = AuditEvent & { actor: Actor };

interface Explanation {
  event: NamedEvent;
  confidence: Caller['confidence'];
}

function isApply(event: AuditEvent, known: KnownPrincipals): boolean {
  return event.byEngine || (event.actor !== null && kindOfActor(event.actor, known) === 'pipeline');
}

function named(event: AuditEvent | undefined, confidence: Caller['confidence']): Explanation | null {
  return event?.actor ? { event: { ...event, actor: event.actor }, confidence } : null;
}

function explain(claim: Claim, writes: AuditEvent[], known: KnownPrincipals, window?: LogWindow): Explanation | null {
  const confirming: AuditEvent[] = [];
  const possible: AuditEvent[] = [];
  for (const event of writes) {
    const judgement = claim.judge(event);
    if (judgement === 'contradicts') break;
    if (judgement === 'confirms') {
      confirming.push(event);
      if (!claim.resent) break;
    } else if (judgement === 'possible') {
      // An apply wrote what the state holds. Taking it for the hand edit that is not in the log yet would be a wrong name.
      if (isApply(event, known)) break;
      // The log keeps whole seconds.
      if (!window || event.time > later(window.from, -SECOND)) possible.push(event);
    }
  }
  // The first of a run made the change; the later ones only sent it again.
  if (confirming.length) return named(confirming.at(-1), 'high');
  return unique(possible.map(({ actor }) => actor?.principal)).length === 1 ? named(possible[0], 'medium') : null;
}

/** A write to a resource that holds a secret may carry a value of it that no plan has seen, and so none marks. */
function evidenceFor(event: AuditEvent, finding: Finding, { reading, redactor }: AttributionContext): JsonObject {
  const holdsSecret = finding.attributes.some(({ live, code }) => exactText([live, code]).includes(SENSITIVE));
  const names = Object.values(finding.identity);
  const request = (value: Json): Json => {
    if (Array.isArray(value)) return value.map(request);
    if (isObject(value)) return mapFields(value, request);
    return holdsSecret && typeof value === 'string' && !names.includes(value) ? SENSITIVE : value;
  };
  return redactor.value(reading.evidenceOf(event, request)) as JsonObject;
}

function callerOf(
  finding: Finding,
  { event, confidence }: Explanation,
  explains: string[],
  basis: string,
  context: AttributionContext,
): Caller {
  const { principal, name, via, sourceIdentity } = event.actor;
  const evidence = evidenceFor(event, finding, context);
  const kind = kindOfActor(event.actor, context.known);
  return {
    principal,
    name,
    kind,
    event: event.name,
    time: event.time,
    confidence,
    basis,
    explains,
    via,
    sourceIdentity,
    evidence,
  };
}

function basisOf(confidence: Caller['confidence'], explains: string[]): string {
  if (explains.length === 0) return 'the call deleted this resource';
  return confidence === 'high'
    ? `the call carries the live value of ${listSome(explains)}`
    : `the call writes ${listSome(explains)} and nobody else's does, but the log does not show the value`;
}

function subjectOf(finding: Finding, { reading, inClear, redactor }: AttributionContext): Subject {
  const subject = reading.subjectOf(inClear(finding));
  return { ...subject, gap: subject.gap && redactor.text(subject.gap) };
}

function within(writes: AuditEvent[], window: LogWindow | undefined): AuditEvent[] {
  if (!window) return writes;
  const from = later(window.from, -CLOCK_MARGIN);
  return writes.filter(({ time }) => time >= from && time <= window.to);
}

export function notChecked(reason: string): Attribution {
  return { status: 'not-checked', note: `not checked: ${reason}`, callers: [], leads: [] };
}

/** Names who made a live change, or says why it cannot. A write that only touches the resource names nobody. */
export function attribute(finding: Finding, context: AttributionContext, window?: LogWindow): Attribution {
  const subject = subjectOf(finding, context);
  const writes = within(subject.writes, window);
  const results = subject.claims.map((claim) => ({ claim, found: explain(claim, writes, context.known, window) }));
  const explained = results.flatMap(({ claim, found }) => (found ? [{ ...found, attribute: claim.attribute }] : []));

  const callers = [...groupBy(explained, ({ event }) => event.id).values()]
    .flatMap((group) => {
      const explains = unique(group.map((one) => one.attribute).filter(Boolean));
      const weakest = group.find(({ confidence }) => confidence === 'medium') ?? group[0];
      return weakest ? [callerOf(finding, weakest, explains, basisOf(weakest.confidence, explains), context)] : [];
    })
    .sort(byText(({ time }) => time));

  const open = unique(results.filter(({ found }) => !found).map(({ claim }) => claim.attribute || 'the deletion'));
  if (callers.length && open.length === 0)
    return { status: 'named', note: 'named by the audit log', callers, leads: [] };
  if (callers.length === 0 && subject.gap) return notChecked(subject.gap);

  const used = new Set(explained.map(({ event }) => event.id));
  const others = writes.filter(({ id }) => !used.has(id));
  const leads = others
    .slice(0, MOST_LEADS)
    .map(({ actor, name, time }) => ({ principal: actor?.principal ?? '(not in the log)', event: name, time }));
  const seen = others.length ? `; ${plural(others.length, 'other write')} to this resource` : '';
  const note = `no successful write in the audit log${window ? ` since ${window.from}` : ''} explains ${listSome(open) || 'it'}${seen}`;
  return { status: callers.length ? 'partial' : 'not-found', note, callers, leads };
}

export function withAttribution(finding: Finding, attribution: Attribution): Finding {
  return { ...finding, caller: attribution.callers[0] ?? null, attribution };
}

export interface Witness {
  caller: Caller | null;
  /** The write came from the pipeline, or from some other Terraform or OpenTofu run. */
  byApply: boolean;
  note: string;
  checked: boolean;
}

/** Who undid a live change, or deleted an orphan, between two plans. */
export function findWitness(finding: Finding, context: AttributionContext, window: LogWindow): Witness {
  const subject = subjectOf(finding, context);
  const wanted = isLeaving(finding) ? ['confirms'] : ['contradicts', 'possible'];
  const own = new Set(finding.attribution?.callers.map(({ event, time }) => `${event} ${time}`));
  const event = subject.writes
    .filter(({ name, time }) => time > later(window.from, -SECOND) && time <= window.to && !own.has(`${name} ${time}`))
    .findLast((write) => subject.claims.some((claim) => wanted.includes(claim.judge(write))));
  const found = named(event, 'high');
  if (!found) {
    const note = subject.gap
      ? `the audit log was not checked: ${subject.gap}`
      : 'the audit log does not show who did it';
    return { caller: null, byApply: false, note, checked: !subject.gap };
  }
  const caller = callerOf(finding, found, [], 'the call came between the two plans', context);
  const note = `${caller.name} (${caller.kind}) called ${caller.event} at ${caller.time}`;
  return { caller, byApply: isApply(found.event, context.known), note, checked: true };
}
