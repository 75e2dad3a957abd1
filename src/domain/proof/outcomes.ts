import { findingKey, isLeaving, mayBeLiveChange, type ComparedFinding } from '../findings/finding.js';
import type { FindingOutcome } from '../findings/outcome.js';
import { field } from '../json.js';
import { groupBy, unique } from '../lists.js';
import { parseAddress, selects, withoutInstanceKeys } from '../plan/addresses.js';
import type { ComparedAttribute } from '../plan/compare.js';
import { differences, type Difference } from '../plan/differences.js';
import { differencesBehind, IndexedPlan } from '../plan/indexed-plan.js';
import { meaningText, UNKNOWN } from '../plan/meaning.js';
import type { Plan, ResourceChange } from '../plan/plan.js';
import { createdOtherwise, hides, missesApproved, type Ignoring, type ResourceCode } from './approved-values.js';
import { hasGeneratedId, idsOf, lookupId } from './object-ids.js';
import { indexPlannedObjects, type ObjectIndex, type PlannedObject } from './object-index.js';

export interface LaterPlan {
  plan: Plan;
  /** The blocks and modules that the later code forgets without destroying. */
  forgotten: string[];
  codeMoved: boolean;
  /** The keys of the findings whose own code is unchanged, although other code has changed. */
  sameCode?: string[];
  ignoring?: Ignoring[];
}

const signature = ({ path, live }: Difference): string => `${path} ${meaningText(live)}`;

/** Live is as it was, and the plan no longer differs there. A value that differs on every plan can only be ignored. */
function outcomeOfSpared({ keys, code }: Difference, { ignoring }: ResourceCode): FindingOutcome {
  const entries = code === UNKNOWN ? [] : ignoring.filter((entry) => hides(entry, keys));
  if (entries.length === 0) return 'kept';
  return entries.every(({ isExplained }) => isExplained) ? 'excused' : 'ignored';
}

/** Reads two plans of the default branch for what happened between them. An exit code of 0 cannot tell. */
export class FindingOutcomes {
  private readonly later: IndexedPlan;
  private readonly objects: ObjectIndex<PlannedObject>;
  /** The later plan's objects that were not at their addresses in the earlier plan. */
  private readonly arrivals: ObjectIndex<PlannedObject>;
  /** By type: the objects whose addresses and ids the earlier plan did not have. */
  private readonly newObjects: Map<string, PlannedObject[]>;
  private readonly ignoring: Map<string, Ignoring[]>;

  constructor(
    private readonly earlier: IndexedPlan,
    private readonly next: LaterPlan,
  ) {
    this.later = new IndexedPlan(next.plan, earlier.shown, earlier.rules);
    const earlierObjects = indexPlannedObjects(earlier);
    this.objects = indexPlannedObjects(this.later);
    this.arrivals = this.objects.arrivalsSince(earlierObjects.objects);
    const isNew = (object: PlannedObject): boolean =>
      lookupId(object.ids) !== '' && !earlier.changes.has(object.key) && earlierObjects.namesakes(object).length === 0;
    this.newObjects = groupBy(this.arrivals.objects.filter(isNew), ({ type }) => type);
    this.ignoring = groupBy(next.ignoring ?? [], ({ address }) => address);
  }

  /** The outcomes of the parts of `finding` that `now`, the same resource's finding in the later plan, lacks. */
  of(finding: ComparedFinding, now: ComparedFinding | undefined): FindingOutcome[] {
    const key = findingKey(finding);
    const before = this.earlier.changes.get(key);
    if (!before) return now ? [] : [this.ofOutput(finding)];
    const wanted = { key, type: before.type, ids: idsOf(before.type, before.before, this.earlier.rules) };
    const same = this.objects.findInPlace(wanted) ?? this.arrivals.find(wanted);
    if (isLeaving(finding)) return this.ofLeaving(finding, now, before, same?.change);

    // An apply may have replaced the object and moved it as well. Then only its name leads to the new address.
    const laterKey = (same ?? this.arrivals.namesakes(wanted)[0])?.key ?? key;
    const after = this.later.changes.get(laterKey);
    if (finding.action === 'create') return now?.action === 'create' ? [] : [this.ofCreate(before, after)];
    if (finding.cause === 'state-only') {
      if (now) return [];
      if (!after?.before || laterKey !== key) return ['kept'];
      return [same ? 'converged' : 'remade'];
    }
    if (!after) return [this.isForgotten(before) ? 'disowned' : 'removed'];
    if (after.before === null) return ['removed'];
    if (after.action === 'delete' || after.action === 'forget') return ['dropped'];
    if (finding.attributes.length) return this.ofAttributes(finding, now, [before, after], laterKey);
    const isSpared =
      finding.action === 'replace' &&
      hasGeneratedId(after.type, after.before, this.earlier.rules) &&
      same !== undefined;
    return now ? [] : [isSpared ? 'kept' : 'converged'];
  }

  private codeOf(before: ResourceChange, after: ResourceChange): ResourceCode {
    const { plan, codeMoved, sameCode = [] } = this.next;
    const hasMoved = codeMoved && !sameCode.includes(this.earlier.shown(before.address));
    const block = withoutInstanceKeys(after.address);
    const earlier = this.earlier.configuration.get(withoutInstanceKeys(before.address));
    return { earlier, later: plan.configuration.get(block), hasMoved, ignoring: this.ignoring.get(block) ?? [] };
  }

  private ofCreate(create: ResourceChange, made: ResourceChange | undefined): FindingOutcome {
    const isAsPlanned = (object: ResourceChange): boolean =>
      createdOtherwise(this.earlier, create, object, this.codeOf(create, object)).length === 0;
    if (made?.before) return isAsPlanned(made) ? 'converged' : 'remade';
    // Its block may have been renamed before the apply.
    return !made && this.newObjects.get(create.type)?.some(({ change }) => isAsPlanned(change)) ? 'converged' : 'kept';
  }

  /** `object` is the same object in the later plan. Another object at its address, or with its name, does not count. */
  private ofLeaving(
    finding: ComparedFinding,
    now: ComparedFinding | undefined,
    before: ResourceChange,
    object: ResourceChange | undefined,
  ): FindingOutcome[] {
    if (object && now?.action === finding.action) return [];
    if (object) return [object.action === 'forget' ? 'forgetting' : 'kept'];
    if (!this.isForgotten(before)) return [finding.action === 'delete' ? 'deleted' : 'removed'];
    return [finding.action === 'delete' ? 'disowned' : 'converged'];
  }

  private isForgotten({ address }: ResourceChange): boolean {
    return this.next.forgotten.some((from) => selects(parseAddress(from), parseAddress(address)));
  }

  private ofOutput({ address }: ComparedFinding): FindingOutcome {
    const [was, is] = [this.earlier.outputs, this.later.outputs].map((outputs) => outputs.get(address));
    const stored = meaningText(is?.before ?? null);
    if (was?.afterUnknown === false && stored === meaningText(was.after)) return 'converged';
    if (stored === meaningText(was?.before ?? null)) return 'kept';
    return was?.afterUnknown === false ? 'diverged' : 'converged';
  }

  private ofAttributes(
    finding: ComparedFinding,
    now: ComparedFinding | undefined,
    [before, after]: [ResourceChange, ResourceChange],
    laterKey: string,
  ): FindingOutcome[] {
    const counts = (cause: ComparedFinding['cause']): boolean =>
      !mayBeLiveChange(finding.cause) || mayBeLiveChange(cause);
    const { schemas } = this.earlier;
    const code = this.codeOf(before, after);
    const { attributes: compared = [], equivalent = [] } =
      this.earlier.comparisonOf(findingKey(finding), schemas) ?? {};
    // A schema decides how elements pair up, so both plans are read with the earlier one's, or both with none.
    const stillPlanned = this.later.comparisonOf(laterKey, schemas)?.attributes ?? [];
    const named = (list: ComparedAttribute[], path: string): ComparedAttribute | undefined =>
      list.find((attribute) => attribute.path === path);

    return finding.attributes.flatMap((attribute): FindingOutcome[] => {
      const { path, cause } = attribute;
      const old = named(compared, path);
      if (!counts(cause)) return [];
      if (!old) {
        // Format 1 took two spellings of one value for a difference.
        const wasEqual = equivalent.some((entry) => entry.path === path) && !named(stillPlanned, path);
        return wasEqual ? ['converged'] : [];
      }
      const promised = differencesBehind(attribute, old.differences).filter((element) => counts(element.cause));
      const sides = { ...old, live: field(after.before, path) ?? null };
      const left = promised.some(({ sameMeaning }) => sameMeaning)
        ? differences(path, sides)
        : this.earlier.differencesIn(before, path, sides);
      const unchanged = new Set(left.map(signature));
      const pending = new Set(named(stillPlanned, path)?.differences.map(signature));
      const spared = promised.filter(
        (difference) => unchanged.has(signature(difference)) && !pending.has(signature(difference)),
      );
      if (spared.length) {
        const moved = promised.filter((difference) => !unchanged.has(signature(difference)));
        const ofMoved: FindingOutcome = missesApproved(moved, left, code) ? 'diverged' : 'converged';
        return [
          ...unique(spared.map((difference) => outcomeOfSpared(difference, code))),
          ...(moved.length ? [ofMoved] : []),
        ];
      }
      if (now?.attributes.some((change) => change.path === path && counts(change.cause))) return [];
      const planned = new Set(named(stillPlanned, path)?.differences.map((difference) => difference.path));
      const isHidden = laterKey === findingKey(finding) && !now?.attributes.some((change) => change.path === path);
      if (isHidden && promised.some((difference) => planned.has(difference.path))) return ['muted'];
      return [missesApproved(promised, left, code) ? 'diverged' : 'converged'];
    });
  }
}
