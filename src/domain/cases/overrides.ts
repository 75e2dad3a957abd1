import { settingText } from '../findings/parameters.js';
import type { Override } from '../findings/report.js';
import { isSecretName } from '../secrets/patterns.js';
import { DAY, earliest, instant, later, type Instant } from '../time.js';
import type { Approval, Case } from './case.js';
import { record, type EnvironmentState } from './state.js';

const USUAL_DAYS = 7;
const LONGEST_DAYS = 90;

/** The value of each parameter, as text. */
export type Values = Record<string, string>;

const haveSameName = (first: { name: string }, second: { name: string }): boolean =>
  first.name.toLowerCase() === second.name.toLowerCase();

/** An override lasts to the end of its last day, in UTC. */
const expiryTime = ({ expires, at }: Pick<Approval, 'expires' | 'at'>): Instant =>
  expires ? later(instant(expires), DAY) : later(at, USUAL_DAYS * DAY);

/** The overrides that a check or a preview which starts now is given. */
export function standingOverrides({ overrides }: EnvironmentState, now: Instant): Override[] {
  return overrides.filter(({ expiresAt }) => expiresAt !== null && expiresAt > now);
}

/** Keeps the last override of each parameter. */
export function lastOfEach(overrides: Override[]): Override[] {
  return overrides.filter((override) => overrides.findLast((other) => haveSameName(override, other)) === override);
}

export function nextExpiry({ overrides }: EnvironmentState): Instant | undefined {
  return earliest(overrides.map(({ expiresAt }) => expiresAt));
}

export function valuesRefusal(set: Values): string | undefined {
  const secret = Object.keys(set).find(isSecretName);
  return secret && `${secret} is named like a secret, and an override is shown in every report`;
}

export function overrideRefusal(state: EnvironmentState, driftCase: Case, approval: Approval): string | undefined {
  const { set = {}, at } = approval;
  if (Object.keys(set).length === 0) return 'override needs the value of a parameter: give "set"';
  if (expiryTime(approval) > later(at, (LONGEST_DAYS + 1) * DAY))
    return `an override lasts at most ${LONGEST_DAYS} days; a value that stays belongs in the parameters`;
  const clash = standingOverrides(state, at).find((other) =>
    Object.entries(set).some(
      ([name, value]) => other.case !== driftCase.id && haveSameName(other, { name }) && other.value !== value,
    ),
  );
  return clash ? `case ${clash.case ?? ''} has the override ${settingText(clash)}` : valuesRefusal(set);
}

/** A case's overrides stay in force when the real fix is approved, and end with the case. */
export function beginOverrides(state: EnvironmentState, driftCase: Case, approval: Approval): void {
  const { set = {}, reason, actor, signedIn } = approval;
  const expiresAt = expiryTime(approval);
  state.overrides = [
    ...state.overrides.filter((other) => other.case !== driftCase.id),
    ...Object.entries(set).map(([name, value]) => ({
      name,
      value,
      reason,
      actor,
      signedIn,
      expiresAt,
      case: driftCase.id,
    })),
  ];
  driftCase.dueAt = expiresAt;
  state.request ??= { manual: true };
}

export function overrideOnce(
  state: EnvironmentState,
  set: Values,
  by: Pick<Override, 'actor' | 'signedIn' | 'reason'>,
  now: Instant,
): void {
  const added = Object.entries(set).map(([name, value]) => ({ name, value, ...by, expiresAt: null }));
  state.overrides = [...state.overrides, ...added];
  const text = `${added.map(settingText).join(', ')}, for one run: ${by.reason}`;
  record(state, { at: now, type: 'override', actor: by.actor, signedIn: by.signedIn, text });
}

/** Also asks for a check, because the last report was made with these overrides. */
export function endOverrides(state: EnvironmentState, id: string, why: string, now: Instant): void {
  const ended = state.overrides.filter((override) => override.case === id);
  if (ended.length === 0) return;
  state.overrides = state.overrides.filter((override) => !ended.includes(override));
  state.request ??= { manual: true };
  record(state, { at: now, type: 'override-ended', case: id, text: `${ended.map(settingText).join(', ')}: ${why}` });
}

/**
 * The overrides for the check that starts now. An override for one check is used up, and wins over any other of its
 * parameter.
 */
export function takeOverrides(state: EnvironmentState, now: Instant): Override[] {
  const standing = standingOverrides(state, now);
  const all = [...standing, ...state.overrides.filter(({ expiresAt }) => expiresAt === null)];
  state.overrides = standing;
  return lastOfEach(all);
}
