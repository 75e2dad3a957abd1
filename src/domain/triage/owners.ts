import { matchesPattern } from '../globs.js';

export interface WorkingWeek {
  timeZone: string;
  /** 1 is Monday. */
  days: number[];
  /** The end of the working day; without one, midnight. */
  closesAt?: { hour: number; minute: number };
}

export interface Ownership {
  owner: string;
  ownerRules: { address: string; owner: string }[];
}

export const EVERY_DAY: WorkingWeek = { timeZone: 'UTC', days: [1, 2, 3, 4, 5, 6, 7] };

/** How long a case may stay open: some working days after the current one, or some milliseconds by the clock. */
export type Allowance = { workingDays: number } | { within: number };

export const TODAY: Allowance = { workingDays: 0 };

export function ownerOf(address: string, { owner, ownerRules }: Ownership): string {
  return ownerRules.find((rule) => matchesPattern(rule.address, address))?.owner ?? owner;
}
