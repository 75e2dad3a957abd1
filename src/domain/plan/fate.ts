import { field } from '../json.js';
import { findingKey, mayBeLiveChange, type Finding } from '../report.js';
import { differences, type Difference } from './differences.js';
import { IndexedPlan } from './indexed-plan.js';
import { meaningText } from './meaning.js';
import type { Plan, ResourceChange } from './plan.js';

/**
 * What became of a difference that a later plan no longer shows. `converged`: live now is what the code asked for.
 * `kept`: live is as it was, and the code or state gave way. `removed`: the resource has left the state.
 */
export type Fate = 'converged' | 'kept' | 'removed';

const signature = ({ path, live }: Difference): string => `${path} ${meaningText(live)}`;
const liveId = ({ type, before }: ResourceChange): string => `${type} ${meaningText(field(before, 'id'))}`;

/** Reads two plans of the default branch for what happened between them. An exit code of 0 cannot tell. */
export class Fates {
  private readonly later: IndexedPlan;
  private readonly laterKeysById: Map<string, string>;

  constructor(
    private readonly earlier: IndexedPlan,
    later: Plan,
  ) {
    this.later = new IndexedPlan(later, earlier.shown);
    this.laterKeysById = new Map([...this.later.changes].map(([key, change]) => [liveId(change), key]));
  }

  /** The fates of the parts of `finding` that `now`, the same resource's finding in the later plan, lacks. */
  of(finding: Finding, now: Finding | undefined): Fate[] {
    const key = findingKey(finding);
    const before = this.earlier.changes.get(key);
    if (!before) return now ? [] : ['converged'];
    const movedTo = field(before.before, 'id') ? this.laterKeysById.get(liveId(before)) : undefined;
    const laterKey = this.later.changes.has(key) ? key : (movedTo ?? key);
    const after = this.later.changes.get(laterKey);

    if (finding.action === 'delete') return now?.action === 'delete' ? [] : [after ? 'kept' : 'removed'];
    if (finding.action === 'create') return now?.action === 'create' ? [] : [after ? 'converged' : 'kept'];
    if (finding.cause === 'state-only') return now ? [] : ['converged'];
    if (!after || after.before === null) return ['removed'];
    if (after.action === 'delete' || after.action === 'forget') return ['kept'];
    if (finding.attributes.length === 0) return now ? [] : ['converged'];
    return this.ofAttributes(finding, now, after, laterKey);
  }

  private ofAttributes(finding: Finding, now: Finding | undefined, after: ResourceChange, laterKey: string): Fate[] {
    const isLive = mayBeLiveChange(finding.cause);
    const compared = this.earlier.attributesOf(findingKey(finding));
    const stillPlanned = this.later.attributesOf(laterKey);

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
}
