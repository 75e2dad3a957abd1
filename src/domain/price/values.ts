import { field, type Json } from '../json.js';
import { isEmpty, UNKNOWN } from '../plan/meaning.js';

/** Says why something has no price. The message completes "not priced: …". */
export class NotPriced extends Error {
  override name = 'NotPriced';
}

export interface Reading {
  isSecret(value: Json, keys: string[]): boolean;
  /** Collects the attributes that were taken to have their defaults. */
  assumed: Set<string>;
}

/** One side of a resource, as a tariff may read it. A secret or unknown value throws `NotPriced`. */
export class Values {
  constructor(
    private readonly raw: Json,
    private readonly reading: Reading,
    private readonly keys: string[] = [],
    private readonly assumesDefaults = false,
  ) {}

  /** For settings that a provider leaves unknown whenever the code omits them. */
  get orDefault(): Values {
    return new Values(this.raw, this.reading, this.keys, true);
  }

  text(name: string): string {
    return this.optionalText(name) ?? this.missing(name);
  }

  optionalText(name: string): string | undefined {
    const value = this.plain(name);
    return typeof value === 'string' ? value : undefined;
  }

  number(name: string): number {
    return this.optionalNumber(name) ?? this.missing(name);
  }

  /** Providers write 0 for a size that is not set. */
  size(name: string): number {
    return this.number(name) || this.missing(name);
  }

  optionalNumber(name: string): number | undefined {
    const value = this.plain(name);
    return typeof value === 'number' ? value : undefined;
  }

  flag(name: string): boolean {
    return this.plain(name) === true;
  }

  block(name: string): Values {
    return this.blocks(name)[0] ?? this.missing(name);
  }

  blocks(name: string): Values[] {
    const blocks = this.known(name);
    return (Array.isArray(blocks) ? blocks : []).map((block) => new Values(block, this.reading, [...this.keys, name]));
  }

  has(name: string): boolean {
    const value = field(this.raw, name);
    return value !== UNKNOWN && !isEmpty(value);
  }

  private plain(name: string): Json | undefined {
    const value = this.known(name);
    if (value !== undefined && this.reading.isSecret(value, [...this.keys, name])) {
      throw new NotPriced(`${this.path(name)} is sensitive`);
    }
    return value;
  }

  private known(name: string): Json | undefined {
    const value = this.raw === UNKNOWN ? UNKNOWN : field(this.raw, name);
    if (value !== UNKNOWN) return isEmpty(value) ? undefined : value;
    if (!this.assumesDefaults) throw new NotPriced(`${this.path(name)} is known only after an apply`);
    this.reading.assumed.add(this.path(name));
    return undefined;
  }

  private missing(name: string): never {
    throw new NotPriced(`${this.path(name)} is not in the plan`);
  }

  private path(name: string): string {
    return [...this.keys, name].join('.');
  }
}
