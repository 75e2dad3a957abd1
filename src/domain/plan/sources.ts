import type { CloudRules } from '../cloud-rules.js';
import { field, leavesOf, type Json } from '../json.js';
import { groupBy, unique } from '../lists.js';
import { withoutInstanceKeys } from './addresses.js';
import { DATA_ADDRESS, DataSources } from './data-sources.js';
import { argumentNode, UNTRACEABLE, type Plan, type ResourceChange } from './plan.js';

/** Past this many, a block's address stands for its instances. */
const MOST_INSTANCES_NAMED = 10;

/** Past this many sources, the rest are only counted. Otherwise a report could grow with the square of its findings. */
const MOST_SOURCES = 20;

export interface SourceList {
  named: string[];
  /** How many were left out, at least. */
  others: number;
}

export const NO_SOURCES: SourceList = { named: [], others: 0 };

/** Blocks or their instances. `isBlind` says that a part of the way could not be followed. */
interface Traced extends SourceList {
  isBlind: boolean;
}

const BLIND: Traced = { ...NO_SOURCES, isBlind: true };
const NOTHING: Traced = { ...NO_SOURCES, isBlind: false };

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
  private readonly drifted: Set<string>;
  private relevant: Traced | undefined;
  private readonly byAddress: Map<string, ResourceChange>;
  private readonly tracedInPlan = new Map<string, Traced>();
  private readonly tracedInCode = new Map<string, Traced>();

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
    this.drifted = new Set(plan.drift.flatMap(({ address }) => [address, withoutInstanceKeys(address)]));
  }

  /** What the code reads for this argument; undefined if the code does not set it. */
  referencesOf(address: string, argument: string): string[] | undefined {
    return this.plan.configuration.get(withoutInstanceKeys(address))?.arguments.get(argument);
  }

  ofArgument(address: string, argument: string, live: Json | undefined): SourceList {
    // An old id in the live value names the very instance, even through locals and dynamic blocks.
    const byId = leavesOf(live).flatMap(({ value }) => this.byOldId.get(String(value)) ?? []);
    const exact = unique(byId).filter((source) => source !== address);
    if (exact.length) return this.join([{ named: exact, others: 0 }]);
    return this.instancesFor(address, argument, this.referencesOf(address, argument) ?? []);
  }

  /** For `replace_triggered_by` and dynamic blocks, which the plan's JSON leaves out. */
  ofUntraceable(address: string, argument: string): SourceList {
    return this.instancesFor(address, argument, [UNTRACEABLE]);
  }

  /** Engines before 1.0 give no reason for a delete, so there a block may remain while its instance is gone. */
  isStillDeclared(address: string): boolean {
    return !this.plan.engineVersion?.startsWith('0.') && this.plan.configuration.has(withoutInstanceKeys(address));
  }

  /** One list of several. If it has to be cut, it keeps the resources that were changed outside the code. */
  join(lists: SourceList[]): SourceList {
    const all = unique(lists.flatMap(({ named }) => named));
    const total = lists.reduce((most, { named, others }) => Math.max(most, named.length + others), all.length);
    if (all.length > MOST_SOURCES) all.sort((a, b) => Number(this.drifted.has(b)) - Number(this.drifted.has(a)));
    const named = all.slice(0, MOST_SOURCES);
    return { named, others: total - named.length };
  }

  /** References name blocks. Of a block's instances, the one with the reader's own key is the source, if there is one. */
  private instancesFor(address: string, argument: string, references: string[]): SourceList {
    const block = withoutInstanceKeys(address);
    const { named: blocks, others } = this.blocksBehind(argumentNode(block, argument), references);
    const named = blocks
      .filter((source) => source !== block)
      .flatMap((source) => {
        const twins = addressesWithKeysOf(address, source).filter((twin) => this.byAddress.has(twin));
        const instances = this.changing.get(source) ?? [];
        if (twins.length) return twins.slice(0, 1);
        return instances.length > MOST_INSTANCES_NAMED ? [source] : instances.map((instance) => instance.address);
      });
    return this.join([{ named, others }]);
  }

  /** Where the plan's JSON loses the way, the code shows it. Without the code, all that the plan reads is a candidate. */
  private blocksBehind(node: string, references: string[]): SourceList {
    const inPlan = this.joinTraced(references.map((reference) => this.traceInPlan(reference)));
    if (!inPlan.isBlind) return inPlan;
    const inCode = this.plan.references?.has(node) ? this.traceInCode(node) : BLIND;
    const found = this.join([inPlan, inCode]);
    if (found.named.length || !inCode.isBlind) return found;
    const read = (): string[] => unique(this.plan.relevantResources.map(withoutInstanceKeys));
    return (this.relevant ??= this.joinTraced(read().map((reference) => this.traceInPlan(reference))));
  }

  private traceInPlan(reference: string): Traced {
    return this.trace(reference, this.tracedInPlan, () => {
      const read = this.changing.has(reference) ? this.plan.configuration.get(reference) : undefined;
      const references = read ? [...read.dependsOn, ...[...read.arguments.values()].flat()] : [];
      return references.map((next) => this.traceInPlan(next));
    });
  }

  private traceInCode(node: string): Traced {
    return this.trace(node, this.tracedInCode, () => {
      const isReadAlready = DATA_ADDRESS.test(node) && !this.changing.has(node);
      return isReadAlready ? [] : (this.plan.references?.get(node) ?? []).map((next) => this.traceInCode(next));
    });
  }

  /** A managed resource that changes is a source. Anything else passes on what it reads, which is worked out once. */
  private trace(node: string, known: Map<string, Traced>, read: () => Traced[]): Traced {
    if (node === UNTRACEABLE) return BLIND;
    if (this.changing.get(node)?.[0]?.managed) return { ...NOTHING, named: [node] };
    if (!known.has(node)) {
      // Set first, so that references which go round in a circle end here.
      known.set(node, NOTHING);
      known.set(node, this.joinTraced(read()));
    }
    return known.get(node) ?? NOTHING;
  }

  private joinTraced(lists: Traced[]): Traced {
    return { ...this.join(lists), isBlind: lists.some(({ isBlind }) => isBlind) };
  }
}
