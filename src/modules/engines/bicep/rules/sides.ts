import type { Finding } from '../../../../domain/findings/finding.js';
import type { Report } from '../../../../domain/findings/report.js';
import { valuesAt, withAnyIndex } from '../../../../domain/json-paths.js';
import { leavesOf, type Leaf } from '../../../../domain/json.js';
import type { RawComparison } from '../../../../domain/plan/comparison.js';
import { exactText } from '../../../../domain/plan/meaning.js';
import type { KeyedHash } from '../../../../domain/secrets/redactor.js';
import type { ChangeType, Delta, WhatIfChange } from '../../../clouds/azure/what-if.js';
import { analyseComparison, isWhatIfComparison } from './comparison.js';
import { EQUAL_BY_MEANING } from './equal.js';

/** Positions shift when a list changes, so two what-ifs are compared no deeper than a path's first list. */
const stablePath = (path: string): string => withAnyIndex(path).replace(/[.[]\*.*/s, '');

/** What one what-if saw of each resource, by a finding's address, to be compared with another what-if. */
export class Sides {
  readonly report: Report | undefined;
  readonly addresses: string[] = [];
  private readonly changes = new Map<string, WhatIfChange>();
  private readonly drifted: Map<string, WhatIfChange>;

  /** Another engine's comparison has seen none of these resources. */
  constructor(comparison: RawComparison, keyedHash: KeyedHash) {
    const analysis = isWhatIfComparison(comparison) ? analyseComparison(comparison, keyedHash) : undefined;
    this.report = analysis?.report;
    this.drifted = new Map([...(analysis?.changes ?? [])].map(([address, change]) => [address.toLowerCase(), change]));
    for (const change of (isWhatIfComparison(comparison) && comparison.whatIf.changes) || []) {
      const address = analysis?.shown(change.id) ?? '';
      const key = address.toLowerCase();
      if (!this.changes.has(key)) this.addresses.push(address);
      if (change.kind !== 'Ignore' || !this.changes.has(key)) this.changes.set(key, change);
    }
  }

  kindOf(address: string): ChangeType | undefined {
    return this.changes.get(address.toLowerCase())?.kind;
  }

  /** One side's value as text, with its secrets in clear. It is equal in two what-ifs if that side has not changed. */
  valueOf(side: 'before' | 'after', address: string, path: string): string {
    return exactText(valuesAt(this.changes.get(address.toLowerCase())?.[side], stablePath(path)));
  }

  /** All of one side's values, with their secrets in clear. */
  leavesOf(side: 'before' | 'after', address: string): Leaf[] {
    return leavesOf(this.changes.get(address.toLowerCase())?.[side]);
  }

  /** The raw deltas behind a finding's attributes, in their order. */
  driftOf({ address }: Pick<Finding, 'address'>): Delta[] {
    return this.drifted.get(address.toLowerCase())?.deltas ?? [];
  }

  /** Whether the report lists this part of a resource among those that it leaves out in that way. */
  leavesOut(list: 'suppressed' | 'notCompared', address: string, path: string): boolean {
    const isAround = (outer: string, inner: string): boolean => `${inner}.`.startsWith(`${outer}.`);
    return (this.report?.[list] ?? []).some(
      (entry) =>
        entry.address.toLowerCase() === address.toLowerCase() &&
        !entry.reason.startsWith(EQUAL_BY_MEANING) &&
        isAround(withAnyIndex(entry.path), withAnyIndex(path)),
    );
  }
}
