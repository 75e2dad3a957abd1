import type { CloudRules } from '../cloud-rules.js';
import { field, leavesOf, type Json } from '../json.js';
import { groupBy, unique } from '../lists.js';
import { withoutInstanceKeys } from './addresses.js';
import { DataSources } from './data-sources.js';
import { UNTRACEABLE, type Plan, type ResourceChange } from './plan.js';

/** Past this many, a block's address stands for its instances. */
const MOST_INSTANCES_NAMED = 10;

/** Where `block` would be in the module instance of `address`: with its instance key, and with none. */
function addressesWithKeysOf(address: string, block: string): string[] {
  const [, module = '', key = ''] = /^(.*?)[\w-]+\.[\w-]+(\[(?:\d+|"(?:[^"\\]|\\.)*")\])?$/.exec(address) ?? [];
  const prefix = withoutInstanceKeys(module);
  const placed = block.startsWith(prefix) ? module + block.slice(prefix.length) : block;
  return [placed + key, placed];
}

/** Finds the changing resources that make another resource's value change. */
export class Sources {
  readonly data: DataSources;
  private readonly changing: Map<string, ResourceChange[]>;
  private readonly byOldId = new Map<string, string>();
  private readonly relevant: string[];
  private readonly byAddress: Map<string, ResourceChange>;
  private readonly traced = new Map<string, string[]>();

  constructor(
    private readonly plan: Plan,
    rules: CloudRules,
  ) {
    this.data = new DataSources(plan, rules);
    const changing = plan.resources.filter(({ action }) => action !== 'no-op' && action !== 'delete');
    this.changing = groupBy(changing, ({ address }) => withoutInstanceKeys(address));
    this.byAddress = new Map(changing.map((change) => [change.address, change]));
    const recreated = changing.filter(({ action }) => action === 'create' || action === 'replace');
    const stored = new Map(plan.drift.map((drift) => [drift.address, drift.before]));
    for (const { address, before } of recreated) {
      for (const key of ['id', ...rules.referenceAttributes]) {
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
    return this.instancesFor(address, argument, this.referencesOf(address, argument) ?? []);
  }

  /** The plan's JSON leaves out `replace_triggered_by` and dynamic blocks, so all that the plan reads is a candidate. */
  ofUntraceable(address: string): string[] {
    return this.instancesFor(address, UNTRACEABLE, [UNTRACEABLE]);
  }

  /** Engines before 1.0 give no reason for a delete, so there a block may remain while its instance is gone. */
  isStillDeclared(address: string): boolean {
    return !this.plan.engineVersion?.startsWith('0.') && this.plan.configuration.has(withoutInstanceKeys(address));
  }

  /** References name blocks. Of a block's instances, the one with the reader's own key is the source, if there is one. */
  private instancesFor(address: string, argument: string, references: string[]): string[] {
    const block = withoutInstanceKeys(address);
    const blocks = this.traced.get(`${block} ${argument}`) ?? this.changedAmong(references, new Set([block]));
    this.traced.set(`${block} ${argument}`, blocks);
    return blocks.flatMap((source) => {
      const twins = addressesWithKeysOf(address, source).filter((twin) => this.byAddress.has(twin));
      const instances = this.changing.get(source) ?? [];
      if (twins.length) return twins.slice(0, 1);
      return instances.length > MOST_INSTANCES_NAMED ? [source] : instances.map((instance) => instance.address);
    });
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
    if (changes.every(({ managed }) => managed)) return changes.length ? [reference] : [];
    const read = this.plan.configuration.get(reference);
    return read ? this.changedAmong([...read.dependsOn, ...[...read.arguments.values()].flat()], seen) : [];
  }
}
