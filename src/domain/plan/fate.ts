import { field } from '../json.js';
import { findingKey, mayBeLiveChange, type Finding } from '../report.js';
import { compare } from './compare.js';
import { differences, type Difference } from './differences.js';
import { meaningText } from './meaning.js';
import type { Plan, ResourceChange } from './plan.js';
import { Sources } from './sources.js';

/**
 * What became of a difference that a later plan no longer shows. `converged`: live now is what the code asked for.
 * `kept`: live is as it was, and the code or state gave way. `removed`: the resource has left the state.
 */
export type Fate = 'converged' | 'kept' | 'removed';

const isManaged = ({ managed }: ResourceChange): boolean => managed;
const signature = ({ path, live }: Difference): string => `${path} ${meaningText(live)}`;

/** Reads two plans of the default branch for what happened between them. An exit code of 0 cannot tell. */
export class Fates {
  private readonly changes: Map<string, ResourceChange>;
  private readonly drifts: Map<string, ResourceChange>;
  private readonly laterChanges = new Map<string, ResourceChange>();
  private readonly laterById = new Map<string, ResourceChange>();
  private readonly sources: Sources;

  /** `shown` gives the address as a finding has it, which differs where a key is redacted. */
  constructor(earlier: Plan, later: Plan, shown: (address: string) => string) {
    const keyOf = (change: ResourceChange): string => findingKey({ ...change, address: shown(change.address) });
    const byKey = (changes: ResourceChange[]): Map<string, ResourceChange> =>
      new Map(changes.filter(isManaged).map((change) => [keyOf(change), change]));
    this.changes = byKey(earlier.resources);
    this.drifts = byKey(earlier.drift);
    this.laterChanges = byKey(later.resources);
    for (const change of this.laterChanges.values()) this.laterById.set(this.liveId(change), change);
    this.sources = new Sources(earlier);
  }

  /** The fates of the parts of `finding` that `now`, the same resource's finding in the later plan, lacks. */
  of(finding: Finding, now: Finding | undefined): Fate[] {
    const key = findingKey(finding);
    const before = this.changes.get(key);
    if (!before) return now ? [] : ['converged'];
    const moved = field(before.before, 'id') ? this.laterById.get(this.liveId(before)) : undefined;
    const after = this.laterChanges.get(key) ?? moved;

    if (finding.action === 'delete') return now?.action === 'delete' ? [] : [after ? 'kept' : 'removed'];
    if (finding.action === 'create') return now?.action === 'create' ? [] : [after ? 'converged' : 'kept'];
    if (finding.cause === 'state-only') return now ? [] : ['converged'];
    if (!after || after.before === null) return ['removed'];
    if (after.action === 'delete' || after.action === 'forget') return ['kept'];
    if (finding.attributes.length === 0) return now ? [] : ['converged'];
    return this.ofAttributes(finding, now, before, after);
  }

  private ofAttributes(
    finding: Finding,
    now: Finding | undefined,
    before: ResourceChange,
    after: ResourceChange,
  ): Fate[] {
    const isLive = mayBeLiveChange(finding.cause);
    const context = { sources: this.sources, codeUnchanged: false };
    const compared = compare(before, this.drifts.get(findingKey(finding)), context).attributes;
    const stillPlanned = after.action === 'no-op' ? [] : compare(after, undefined, context).attributes;

    return finding.attributes
      .filter(({ cause }) => !isLive || mayBeLiveChange(cause))
      .flatMap(({ path, cause }): Fate[] => {
        const old = compared.find((attribute) => attribute.path === path);
        if (!old) return [];
        // The attribute's own cause may rest on the last clean check, which the state alone does not show.
        const promised = differences(path, old).filter((one) => cause !== 'mixed' || one.cause !== 'unapplied-code');
        const live = field(after.before, path) ?? null;
        const unchanged = new Set(differences(path, { ...old, live }).map(signature));
        const planned = stillPlanned.find((attribute) => attribute.path === path);
        const pending = new Set(planned ? differences(path, planned).map(signature) : []);
        if (promised.some((one) => unchanged.has(signature(one)) && !pending.has(signature(one)))) return ['kept'];
        const remains = now?.attributes.some((one) => one.path === path && (!isLive || mayBeLiveChange(one.cause)));
        return remains ? [] : ['converged'];
      });
  }

  private liveId(change: ResourceChange): string {
    return `${change.type} ${meaningText(field(change.before, 'id'))}`;
  }
}
