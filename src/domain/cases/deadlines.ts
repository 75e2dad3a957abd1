import { DAY, earliest, later, type Instant } from '../time.js';
import { isOpen, type Case } from './case.js';
import { withdrawalRetries } from './cleanup.js';
import { voidApproval } from './gone-findings.js';
import { endOverrides, nextExpiry } from './overrides.js';
import { unpublished } from './publishing.js';
import { isPaused, record, type EnvironmentState } from './state.js';

/**
 * When the next check may start: one that was asked for, or the one that ends a grace period. A pause delays either.
 */
export function nextCheckAt(state: EnvironmentState, now: Instant): Instant | undefined {
  // A failed check leaves the grace period as it was, and must not be repeated in a loop.
  const graceEnd =
    state.grace && state.grace.endsAt > (state.lastCheck?.startedAt ?? '') ? state.grace.endsAt : undefined;
  const dueAt = state.request ? (state.request.postponed?.until ?? now) : graceEnd;
  if (dueAt === undefined) return undefined;
  return state.pause && isPaused(state, now) && state.pause.until > dueAt ? state.pause.until : dueAt;
}

function notYetMissed(state: EnvironmentState): Case[] {
  return state.cases.filter((driftCase) => isOpen(driftCase) && driftCase.missedDueAt !== driftCase.dueAt);
}

function stillMissed(state: EnvironmentState): Case[] {
  return state.cases.filter((driftCase) => isOpen(driftCase) && driftCase.missedDueAt === driftCase.dueAt);
}

const reminderAt = ({ remindedAt, dueAt }: Case): Instant => later(remindedAt ?? dueAt, DAY);

/** The earliest time at which the workflow has something to do without being sent a message. */
export function nextWorkAt(state: EnvironmentState, now: Instant): Instant | undefined {
  return earliest([
    nextCheckAt(state, now),
    state.lookAgainAt,
    nextExpiry(state),
    ...notYetMissed(state).map(({ dueAt }) => dueAt),
    ...stillMissed(state).map(reminderAt),
    ...unpublished(state).map(({ publication }) => publication?.retryAt),
    ...withdrawalRetries(state),
    // A fix that a pause has held back is planned when the pause ends.
    isPaused(state, now) ? state.pause?.until : undefined,
  ]);
}

/** A missed due time raises an alert, and then one a day. It never decides anything. */
export function flagOverdue(state: EnvironmentState, now: Instant): void {
  for (const driftCase of notYetMissed(state).filter(({ dueAt }) => dueAt <= now)) {
    driftCase.missedDueAt = driftCase.dueAt;
    driftCase.remindedAt = now;
    record(state, {
      at: now,
      type: 'overdue',
      case: driftCase.id,
      text: `${driftCase.owner} had until ${driftCase.dueAt}`,
      alert: true,
    });
  }
  for (const driftCase of stillMissed(state).filter((other) => reminderAt(other) <= now)) {
    driftCase.remindedAt = now;
    record(state, {
      at: now,
      type: 'reminder',
      case: driftCase.id,
      text: `${driftCase.owner} had until ${driftCase.dueAt}`,
      alert: true,
    });
  }
}

/** Ends the overrides that have expired. Their cases then wait for a decision again, and are overdue. */
export function expireOverrides(state: EnvironmentState, now: Instant): void {
  for (const driftCase of state.cases) {
    if (!state.overrides.some((own) => own.case === driftCase.id && own.expiresAt !== null && own.expiresAt <= now))
      continue;
    endOverrides(state, driftCase.id, 'it has expired', now);
    if (driftCase.approval?.path === 'override') voidApproval(state, driftCase, 'the override has expired', now);
  }
}
