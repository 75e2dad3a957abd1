import type { CloudRules } from '../cloud-rules.js';
import { findingKey, type AttributeChange, type ComparedFinding } from '../findings/finding.js';
import { field, isObject, leavesOf, type Json } from '../json.js';
import { withoutMuted } from '../noise/mute.js';
import { compare, readingOf, type ComparedAttribute, type Comparison } from './compare.js';
import type { ComparisonIndex } from './comparison.js';
import { differences, type Difference, type Sides } from './differences.js';
import type { OutputChange, Plan, ResourceChange, ResourceSchemas } from './plan.js';
import { Sources } from './sources.js';

/**
 * An attribute's raw differences, less the muted ones, with the causes that its finding gave them. Those may rest on
 * earlier checks, which the plan does not show.
 */
export function differencesBehind({ elements, mutedAt }: AttributeChange, raw: Difference[]): Difference[] {
  const unmuted = withoutMuted(raw, mutedAt);
  if (unmuted.length === elements.length)
    return unmuted.map((difference, index) => ({ ...difference, cause: elements[index]?.cause ?? difference.cause }));
  // The finding is of format 1, which counted two spellings of one value as a difference.
  return raw.flatMap((difference) => {
    const shown = elements.find(({ path }) => path === difference.path);
    if (shown) return [{ ...difference, cause: shown.cause }];
    return mutedAt ? [] : [difference];
  });
}

const topAttribute = (path: string): string => /^[\w-]*/.exec(path)?.[0] ?? '';

/** Leads from a finding back to the raw values that it was made from. */
export class IndexedPlan implements ComparisonIndex {
  readonly changes: Map<string, ResourceChange>;
  /** By `output.NAME`. */
  readonly outputs: Map<string, OutputChange>;
  readonly schemas: ResourceSchemas | undefined;
  readonly configuration: Plan['configuration'];
  private readonly drifts: Map<string, ResourceChange>;
  private readonly sources: Sources;

  /** `shown` gives an address as a finding has it, which differs where a key is redacted. */
  constructor(
    plan: Plan,
    readonly shown: (address: string) => string,
    readonly rules: CloudRules,
  ) {
    const byKey = (changes: ResourceChange[]): Map<string, ResourceChange> =>
      new Map(
        changes
          .filter(({ managed }) => managed)
          .map((change) => [findingKey({ address: shown(change.address), deposed: change.deposed }), change]),
      );
    this.changes = byKey(plan.resources);
    this.drifts = byKey(plan.drift);
    this.outputs = new Map(plan.outputs.map((output) => [`output.${output.name}`, output]));
    this.schemas = plan.schemas;
    this.configuration = plan.configuration;
    this.sources = new Sources(plan, this.rules);
  }

  codeAt(address: string, path: string): Json | undefined {
    return field(this.changes.get(address)?.after, topAttribute(path));
  }

  placeKey(address: string, path: string): string {
    return `${address} ${topAttribute(path)}`;
  }

  attributesOf(key: string): ComparedAttribute[] {
    return this.comparisonOf(key, this.schemas)?.attributes ?? [];
  }

  comparisonOf(key: string, schemas: ResourceSchemas | undefined): Comparison | undefined {
    const change = this.changes.get(key);
    if (!change || change.action === 'no-op') return undefined;
    return compare(change, this.drifts.get(key), {
      rules: this.rules,
      sources: this.sources,
      codeUnchanged: false,
      schemas,
    });
  }

  /** Compares other values of an attribute as this plan's own were. */
  differencesIn(change: ResourceChange, path: string, sides: Sides): Difference[] {
    return differences(path, sides, undefined, readingOf(change, path, this.schemas, this.rules));
  }

  /**
   * The finding with nothing hidden, and with every plain attribute in `identity`. It is for matching against the
   * audit log, where a hidden region or id would let another resource's event through. It is never kept or shown.
   */
  inClear(finding: ComparedFinding): ComparedFinding {
    // A member's finding has its parent's address, and attributes that no change in the plan holds.
    const key = finding.member ? finding.address : findingKey(finding);
    const change = this.changes.get(key);
    const values = change?.before ?? this.drifts.get(key)?.before ?? change?.after;
    const identity = Object.keys(isObject(values) ? values : {}).flatMap((name) => {
      const leaves = leavesOf(field(values, name));
      const text = leaves.some(({ keys }) => keys.length) ? '' : leaves.map(({ value }) => value).join();
      return text ? [[name, text] as const] : [];
    });
    const compared = finding.attributes.length && !finding.member ? this.attributesOf(key) : [];
    const attributes = finding.attributes.map((shown) => {
      const raw = compared.find(({ path }) => path === shown.path);
      if (!raw) return shown;
      const elements = differencesBehind(shown, raw.differences);
      return { ...shown, state: raw.state, live: raw.live, code: raw.code, elements };
    });
    return { ...finding, identity: Object.fromEntries(identity), attributes };
  }
}
