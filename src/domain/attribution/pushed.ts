import type { Attribution, Caller, Finding } from '../findings/finding.js';
import type { Json } from '../json.js';
import { attribute, type AttributionContext } from './attribute.js';
import type { AuditEvent, ChangeWindow, LogReading } from './audit-log.js';

/** A write that was pushed, kept until the log has it. `record` holds the request, and so may hold secrets. */
export interface KeptWrite extends Pick<AuditEvent, 'id' | 'time' | 'name' | 'actor'> {
  record: Json;
}

/** Ends the basis of a caller whom the log has not confirmed. */
export const ONLY_PUSHED = 'but this rests on a pushed event that the audit log does not show yet';

const callOf = ({ principal, event, time }: Caller): string => `${principal} ${event} ${time}`;

/**
 * Names who made a change while the log is late. `withPushed` is the context's reading together with the pushed writes.
 * Some writes are never pushed, so a caller whom the log does not name has medium confidence, which has the log read
 * again. Once the log is complete, it alone counts.
 */
export function attributeEarly(
  finding: Finding,
  context: AttributionContext,
  window: ChangeWindow,
  withPushed: LogReading | undefined,
): Attribution {
  const logged = attribute(finding, context, window);
  if (!withPushed || !(window.mayBeLate === true || logged.status === 'not-checked')) return logged;
  const early = attribute(finding, { ...context, reading: withPushed }, { ...window, mayBeLate: true });
  const confirmed = new Set(logged.callers.map(callOf));
  const unconfirmed = early.callers.filter((caller) => !confirmed.has(callOf(caller)));
  if (unconfirmed.length === 0) return early;
  // Automation as the caller lowers the risk and changes the advice, which only the log may do.
  if (unconfirmed.some(({ kind }) => kind === 'pipeline' || kind === 'service')) return logged;
  const callers = early.callers.map((caller): Caller =>
    unconfirmed.includes(caller)
      ? { ...caller, confidence: 'medium', basis: `${caller.basis}, ${ONLY_PUSHED}` }
      : caller,
  );
  const note =
    early.status === 'named' ? 'named by a pushed event, until the audit log has been read again' : early.note;
  return { ...early, note, callers };
}
