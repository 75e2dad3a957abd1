import type { CloudRules } from '../cloud-rules.js';
import { field } from '../json.js';
import { groupBy, unique } from '../lists.js';
import { createdOtherwise, missesApproved, type Code } from '../proof/approved-values.js';
import { hides, type Ignoring } from '../proof/ignoring.js';
import { hasGeneratedId, idsOf, isSameObject, lookupId } from '../proof/object-ids.js';
import { findingKey, mayBeLiveChange, type Finding } from '../report.js';
import { selects, stepsOf } from './address-steps.js';
import { SAME_MEANING, type ComparedAttribute } from './compare.js';
import { differences, type Difference } from './differences.js';
import { differencesBehind, IndexedPlan } from './indexed-plan.js';
import { meaningText, UNKNOWN } from './meaning.js';
import { withoutInstanceKeys, type Plan, type ResourceChange } from './plan.js';

/** What became of a difference that a later plan no longer shows. */
export type FindingOutcome =
  /** Live is now what the code asked for. */
  | 'converged'
  /** Live is as it was, and the code gave way. */
  | 'kept'
  /** Live is now some third value. */
  | 'diverged'
  /** It was to be created or imported, and what is now at its address is not what was planned. */
  | 'remade'
  /** It has left the state, as a destroy would leave it. */
  | 'deleted'
  /** Another object has its address. */
  | 'replaced'
  /** It is still in the state, and no longer in the code. */
  | 'dropped'
  /** The code now says to forget it, and no apply has done so yet. */
  | 'forgetting'
  /** It has left the state with no removed block, and the cloud still has it. */
  | 'released'
  /** It has left the state, and the code says to forget it and not to destroy it. */
  | 'disowned'
  /** It has left the state, though no delete was planned. */
  | 'removed'
  /** It still differs, and a noise rule hides that. */
  | 'muted'
  /** Live is as it was, and `ignore_changes` hides that. */
  | 'ignored'
  /** The same, by an entry that is narrow, gives a reason and expires. */
  | 'excused'
  /** The later what-if did not compare it. */
  | 'unseen'
  /** It was unmanaged, and a state now knows it. */
  | 'imported'
  /** It was undeclared, and turns out to be another state's or the cloud's own. */
  | 'elsewhere'
  /** It is undeclared still, and somebody has recorded that it is managed elsewhere. */
  | 'exempted'
  /** It was unmanaged, and has been deleted. */
  | 'gone'
  /** It was unmanaged, and is no longer in what the watch looks at. */
  | 'unwatched';

export interface LaterPlan {
  plan: Plan;
  /** The blocks and modules that its code forgets without destroying. */
  forgotten: string[];
  codeMoved: boolean;
  /** The findings whose own code gives the values that it gave, although other code has moved. */
  sameCode?: string[];
  ignoring?: Ignoring[];
}

const signature = ({ path, live }: Difference): string => `${path} ${meaningText(live)}`;
const liveId = ({ type, before }: ResourceChange, rules: CloudRules): string =>
  `${type} ${lookupId(idsOf(type, before, rules))}`;

const holdsSameObject = (change: ResourceChange | undefined, other: ResourceChange, rules: CloudRules): boolean =>
  change !== undefined &&
  change.before !== null &&
  isSameObject(idsOf(change.type, change.before, rules), idsOf(other.type, other.before, rules), rules);

/** Live is as it was, and the plan no longer differs there. A value that differs on every plan can only be ignored. */
function outcomeOfSpared({ keys, code }: Difference, { ignoring }: Code): FindingOutcome {
  const entries = code === UNKNOWN ? [] : ignoring.filter((entry) => hides(entry, keys));
  if (entries.length === 0) return 'kept';
  return entries.every(({ isExplained }) => isExplained) ? 'excused' : 'ignored';
}

/** Reads two plans of the default branch for what happened between them. An exit code of 0 cannot tell. */
export class FindingOutcomes {
  private readonly later: IndexedPlan;
  private readonly movedById: Map<string, string>;
  /** By type: those at addresses that the earlier plan did not have, and that did not move there. */
  private readonly newObjects: Map<string, ResourceChange[]>;
  private readonly ignoring: Map<string, Ignoring[]>;

  constructor(
    private readonly earlier: IndexedPlan,
    private readonly next: LaterPlan,
  ) {
    this.later = new IndexedPlan(next.plan, earlier.shown, this.earlier.rules);
    // Ids are not always unique, so one that was already at an address has not moved there.
    const arrivals = [...this.later.changes].filter(
      ([key, change]) =>
        lookupId(idsOf(change.type, change.before, this.earlier.rules)) &&
        !holdsSameObject(earlier.changes.get(key), change, this.earlier.rules),
    );
    this.movedById = new Map(arrivals.map(([key, change]) => [liveId(change, this.earlier.rules), key]));
    const known = new Set([...earlier.changes.values()].map((change) => liveId(change, this.earlier.rules)));
    const made = arrivals.filter(
      ([key, change]) => !earlier.changes.has(key) && !known.has(liveId(change, this.earlier.rules)),
    );
    this.newObjects = groupBy(
      made.map(([, change]) => change),
      ({ type }) => type,
    );
    this.ignoring = groupBy(next.ignoring ?? [], ({ address }) => address);
  }

  /** The fates of the parts of `finding` that `now`, the same resource's finding in the later plan, lacks. */
  of(finding: Finding, now: Finding | undefined): FindingOutcome[] {
    const key = findingKey(finding);
    const before = this.earlier.changes.get(key);
    if (!before) return now ? [] : [this.ofOutput(finding)];
    if (finding.action === 'delete' || finding.action === 'forget') return this.ofLeaver(finding, now, before);

    const isInPlace = holdsSameObject(this.later.changes.get(key), before, this.earlier.rules);
    const laterKey = isInPlace ? key : (this.movedById.get(liveId(before, this.earlier.rules)) ?? key);
    const after = this.later.changes.get(laterKey);
    if (finding.action === 'create') return now?.action === 'create' ? [] : [this.ofCreate(before, after)];
    if (finding.cause === 'state-only') {
      if (now) return [];
      if (!after?.before || laterKey !== key) return ['kept'];
      return [holdsSameObject(after, before, this.earlier.rules) ? 'converged' : 'remade'];
    }
    if (!after) return [this.isForgotten(before) ? 'disowned' : 'removed'];
    if (after.before === null) return ['removed'];
    if (after.action === 'delete' || after.action === 'forget') return ['dropped'];
    if (finding.attributes.length) return this.ofAttributes(finding, now, [before, after], laterKey);
    const isSpared =
      finding.action === 'replace' &&
      hasGeneratedId(after.type, after.before, this.earlier.rules) &&
      holdsSameObject(after, before, this.earlier.rules);
    return now ? [] : [isSpared ? 'kept' : 'converged'];
  }

  private codeOf(before: ResourceChange, after: ResourceChange): Code {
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
    return !made && this.newObjects.get(create.type)?.some(isAsPlanned) ? 'converged' : 'kept';
  }

  /** The same address is not the same object: it may have been destroyed, and declared or made again since. */
  private ofLeaver(finding: Finding, now: Finding | undefined, before: ResourceChange): FindingOutcome[] {
    const atAddress = this.later.changes.get(findingKey(finding));
    const object = holdsSameObject(atAddress, before, this.earlier.rules)
      ? atAddress
      : this.later.changes.get(this.movedById.get(liveId(before, this.earlier.rules)) ?? '');
    if (object && now?.action === finding.action) return [];
    if (object) return [object.action === 'forget' ? 'forgetting' : 'kept'];
    if (!this.isForgotten(before)) return [finding.action === 'delete' ? 'deleted' : 'removed'];
    return [finding.action === 'delete' ? 'disowned' : 'converged'];
  }

  private isForgotten({ address }: ResourceChange): boolean {
    return this.next.forgotten.some((from) => selects(stepsOf(from), stepsOf(address)));
  }

  private ofOutput({ address }: Finding): FindingOutcome {
    const [was, is] = [this.earlier.outputs, this.later.outputs].map((outputs) => outputs.get(address));
    const stored = meaningText(is?.before ?? null);
    if (was?.afterUnknown === false && stored === meaningText(was.after)) return 'converged';
    if (stored === meaningText(was?.before ?? null)) return 'kept';
    return was?.afterUnknown === false ? 'diverged' : 'converged';
  }

  private ofAttributes(
    finding: Finding,
    now: Finding | undefined,
    [before, after]: [ResourceChange, ResourceChange],
    laterKey: string,
  ): FindingOutcome[] {
    const counts = (cause: Finding['cause']): boolean => !mayBeLiveChange(finding.cause) || mayBeLiveChange(cause);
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
        // An earlier release took two spellings of one value for a difference.
        const wasEqual = equivalent.some((entry) => entry.path === path) && !named(stillPlanned, path);
        return wasEqual ? ['converged'] : [];
      }
      const promised = differencesBehind(attribute, old.differences).filter((element) => counts(element.cause));
      const sides = { ...old, live: field(after.before, path) ?? null };
      const left = promised.some(({ note }) => note === SAME_MEANING)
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
