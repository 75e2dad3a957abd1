import { matchesAny, type CloudRules } from '../cloud-rules.js';
import { leavesOf, type Json } from '../json.js';
import { unique } from '../lists.js';
import { withoutInstanceKeys } from './addresses.js';
import type { Sides } from './differences.js';
import { UNTRACEABLE, type Plan } from './plan.js';

export const DATA_ADDRESS = /^(?:module\.[\w-]+\.)*data\.([\w-]+)\./;

/** A shorter text is too often a part of another, or equal to it, by chance. */
const SHORTEST_TELLING_TEXT = 5;

const textsOf = (value: Json | undefined): string[] => leavesOf(value).map((leaf) => String(leaf.value));

const isPartOf = (part: string, whole: string): boolean =>
  part === whole || (part.length >= SHORTEST_TELLING_TEXT && whole.includes(part));

/** Finds the data sources whose result may have changed a value while the code stood still. */
export class DataSources {
  private relevant: string[] | undefined;
  private readonly results = new Map<string, string[] | undefined>();

  constructor(
    private readonly plan: Plan,
    private readonly rules: CloudRules,
  ) {}

  /** `references` are the argument's, `whole` its planned value, and `sides` those of the element that differs. */
  behind(references: string[], whole: Json, sides: Sides): string[] {
    if (references.length === 0) return [];
    const read = unique(this.readBy(references, new Set()));
    const named = read.filter((address) => address !== UNTRACEABLE && this.couldGive(address, whole, sides));
    if (named.length || !read.includes(UNTRACEABLE)) return named;

    // A local hides what it reads, so only the very value can point at a data source.
    this.relevant ??= unique(this.readBy(this.plan.relevantResources.map(withoutInstanceKeys), new Set()));
    const { code } = sides;
    if (typeof code !== 'string' || code.length < SHORTEST_TELLING_TEXT) return [];
    return this.relevant.filter((address) => this.resultOf(address)?.includes(code));
  }

  private readBy(references: string[], seen: Set<string>): string[] {
    return references.flatMap((reference) => {
      if (reference === UNTRACEABLE) return [reference];
      const type = DATA_ADDRESS.exec(reference)?.[1];
      if (type === undefined || matchesAny(this.rules.constantDataSources, type) || seen.has(reference)) return [];
      seen.add(reference);
      if (!matchesAny(this.rules.derivedDataSources, type)) return [reference];
      return this.readBy([...(this.plan.configuration.get(reference)?.arguments.values() ?? [])].flat(), seen);
    });
  }

  /** An argument may read a data source for one part, and have its other parts written out. */
  private couldGive(address: string, whole: Json, { live, code }: Sides): boolean {
    const result = this.resultOf(address);
    if (!result) return true;
    const old = textsOf(live);
    const planned = textsOf(code);
    if (planned.length === 0) {
      const given = new Set(result);
      return Array.isArray(whole) && whole.length > 0 && textsOf(whole).every((text) => given.has(text));
    }
    const gives = (given: string, texts: string[]): boolean =>
      texts.some((text) => isPartOf(given, text) || isPartOf(text, given));
    return result.some((given) => gives(given, planned) && !old.some((text) => isPartOf(given, text)));
  }

  /** Undefined if the plan does not hold it. */
  private resultOf(address: string): string[] | undefined {
    if (!this.results.has(address)) {
      const values = this.plan.dataResults?.get(address);
      this.results.set(address, values && unique(textsOf(values)));
    }
    return this.results.get(address);
  }
}
