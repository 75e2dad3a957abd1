import type { Caller, CallerKind, ComparedFinding } from '../findings/finding.js';
import { matchesPattern } from '../globs.js';
import type { Json, JsonObject } from '../json.js';
import { DAY, type Instant } from '../time.js';

export interface Actor {
  principal: string;
  name: string;
  /** The kind that the log itself shows. Only the configuration can say that an actor is the pipeline. */
  kind: Exclude<CallerKind, 'pipeline'>;
  /** Everything that a pattern in the configuration may match. */
  aliases: string[];
  via?: string;
  sourceIdentity?: string;
  identityType?: Caller['identityType'];
}

export interface AuditEvent {
  id: string;
  time: Instant;
  /** Set if the log records the end of an operation separately from its start. */
  endedAt?: Instant;
  name: string;
  /** Null where the log does not say who called. */
  actor: Actor | null;
  successfulWrite: boolean;
  /**
   * The log does not show how the operation ended. Such an event names nobody, and blocks naming the caller of an
   * earlier event.
   */
  unfinished?: boolean;
  /** The log does not show whether it came before or after the other events of its second. */
  unordered?: boolean;
  /** Made by Terraform or OpenTofu. */
  byEngine: boolean;
  record: JsonObject;
}

/**
 * How an event relates to a claim. `confirms`: the event wrote the live value. `possible`: it wrote that attribute, but
 * the log withholds the value. `doubtful`: it probably did not write the attribute, but may have; it names nobody, and
 * blocks naming the caller of an earlier event. `contradicts`: it wrote another value, so no earlier event can explain
 * what is live.
 */
export type Judgement = 'confirms' | 'possible' | 'doubtful' | 'contradicts' | 'unrelated';

/** One thing about a live change that some event has to explain. */
export interface Claim {
  attribute: string;
  /** Whether a call that changes something else may resend this value unchanged. */
  resent: boolean;
  judge(event: AuditEvent): Judgement;
}

export interface Subject {
  /** The writes to this resource that did not fail, newest first. */
  writes: AuditEvent[];
  claims: Claim[];
  /** Why the log may hold writes that were not read. */
  gap?: string;
  /**
   * The log may lack writes from this time on. For a change that was seen later, `why` is a gap, and only the writes
   * since this time count.
   */
  pending?: { from: Instant; why: string };
  /** The log was read, and holds nothing about any resource. */
  logIsEmpty?: boolean;
}

export interface LogWindow {
  from: Instant;
  to: Instant;
}

/** When a change was made, as far as the plans show. */
export interface ChangeWindow extends LogWindow {
  /** The log may not have delivered every write in the window yet. */
  mayBeLate?: boolean;
  /** The window starts before the oldest event that the log keeps. */
  tooOld?: boolean;
}

export interface ReadingWindow extends LogWindow {
  /** When the last of the changes was seen. No later write can explain one. */
  seenBy?: Instant;
}

export const NOT_KEPT = '(not kept)';

/** The clouds' audit logs keep 90 days, and refuse a request for more. */
export const LONGEST_LOOK_BACK = 89 * DAY;

export const TOO_OLD = 'the log is too old: the change may have been made before the 90 days that it keeps';

/** What one reading of a cloud's log holds about each finding. */
export interface LogReading {
  /** Each request contains the whole resource, including parts that no plan has seen. */
  sendsWholeResources?: true;
  subjectOf(finding: ComparedFinding): Subject;
  /** The same reading, with the records of pushed writes added. Left out by a cloud that pushes none. */
  including?(records: Json[]): LogReading;
  /** The part of an event that is kept as evidence, with what the caller sent passed through `mapRequest`. */
  evidenceOf(event: AuditEvent, mapRequest: (request: Json) => Json): JsonObject;
}

export interface AuditLog {
  covers(finding: ComparedFinding): boolean;
  /** Never throws: what could not be read becomes a subject's `gap`. */
  read(findings: ComparedFinding[], window: ReadingWindow, signal?: AbortSignal): Promise<LogReading>;
  recentWrites(window: LogWindow, signal?: AbortSignal): Promise<AuditEvent[]>;
}

export interface KnownPrincipals {
  pipeline: string[];
  service: string[];
  person: string[];
}

export const NO_KNOWN_PRINCIPALS: KnownPrincipals = { pipeline: [], service: [], person: [] };

export function kindOfActor(actor: Actor, known: KnownPrincipals): CallerKind {
  const matches = (pattern: string): boolean =>
    actor.aliases.some((alias) => matchesPattern(pattern.toLowerCase(), alias.toLowerCase()));
  return (['pipeline', 'service', 'person'] as const).find((kind) => known[kind].some(matches)) ?? actor.kind;
}
