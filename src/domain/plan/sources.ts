import { field, leavesOf, type Json } from '../json.js';
import { groupBy, unique } from '../lists.js';
import { UNTRACEABLE, withoutInstanceKeys, type Plan, type ResourceChange } from './plan.js';

/** Finds the changing resources that make another resource's value change. */
export class Sources {
  private readonly changing: Map<string, ResourceChange[]>;
  private readonly byOldId = new Map<string, string>();
  private readonly relevant: string[];

  constructor(private readonly plan: Plan) {
    const changing = plan.resources.filter(({ action }) => action !== 'no-op' && action !== 'delete');
    this.changing = groupBy(changing, ({ address }) => withoutInstanceKeys(address));
    const recreated = changing.filter(({ action }) => action === 'create' || action === 'replace');
    const stored = new Map(plan.drift.map((drift) => [drift.address, drift.before]));
    for (const { address, before } of recreated) {
      for (const key of ['id', 'arn']) {
        const id = field(before ?? stored.get(address), key);
        if (typeof id === 'string' && id) this.byOldId.set(id, address);
      }
    }
    this.relevant = unique(plan.relevantResources.map(withoutInstanceKeys));
  }

  /** What the code reads for this argument; undefined if the code does not set it. */
  referencesOf(address: string, argument: string): string[] | undefined {
    return this.plan.configuration.get(withoutInstanceKeys(address))?.arguments.get(argument);
  }

  ofArgument(address: string, argument: string, live: Json | undefined): string[] {
    // An old id in the live value names the very instance, even through locals and dynamic blocks.
    const byId = leavesOf(live).flatMap(({ value }) => this.byOldId.get(String(value)) ?? []);
    const exact = unique(byId).filter((source) => source !== address);
    if (exact.length) return exact;
    return this.changedAmong(this.referencesOf(address, argument) ?? [], new Set([withoutInstanceKeys(address)]));
  }

  /** The plan's JSON leaves `replace_triggered_by` out, so every resource that the plan reads is a candidate. */
  ofTrigger(address: string): string[] {
    return this.changedAmong([UNTRACEABLE], new Set([withoutInstanceKeys(address)]));
  }

  private changedAmong(references: string[], seen: Set<string>): string[] {
    const traced = references.filter((reference) => reference !== UNTRACEABLE);
    const found = traced.flatMap((reference) => this.changedAt(reference, seen));
    if (found.length || traced.length === references.length) return found;
    return this.relevant.flatMap((reference) => this.changedAt(reference, seen));
  }

  private changedAt(reference: string, seen: Set<string>): string[] {
    if (seen.has(reference)) return [];
    seen.add(reference);
    const changes = this.changing.get(reference) ?? [];
    if (changes.every(({ managed }) => managed)) return changes.map(({ address }) => address);
    const read = this.plan.configuration.get(reference);
    return read ? this.changedAmong([...read.dependsOn, ...[...read.arguments.values()].flat()], seen) : [];
  }
}
