import { matchesAny, type CloudRules } from '../cloud-rules.js';
import { field, keysOf, leavesOf, type Json } from '../json.js';
import { exactText, meaningText, UNKNOWN, withUnknowns } from '../plan/meaning.js';
import type { ComparedResource } from '../plan/plan.js';
import { masksAt } from '../secrets/masks.js';
import type { Redactor } from '../secrets/redactor.js';
import type { Side } from './cost.js';
import { isMetered, type Charge, type PriceList, type RegionHints, type Tariff } from './price-list.js';
import { NotPriced, Values } from './values.js';

export interface BillItem extends Record<Side, Charge[]> {
  /** The item is billed alike on both sides, so it adds nothing to the difference. */
  same: boolean;
}

export interface Bill {
  items: BillItem[];
  /** The attributes that were taken to have their defaults. */
  assumed: string[];
}

export interface BillContext {
  list: PriceList;
  redactor: Redactor;
  resources: ReadonlyMap<string, ComparedResource>;
}

function rawSide(change: ComparedResource, side: Side): Json {
  if (side === 'code') return withUnknowns(change.after, change.afterUnknown);
  // The forgotten object goes on running, so the whole cost of the new object is added.
  return change.action === 'replace-and-forget' ? null : change.before;
}

function changedAttributes(change: ComparedResource): string[] {
  const live = rawSide(change, 'live');
  const code = rawSide(change, 'code');
  const text = (values: Json, name: string): string => meaningText(field(values, name) || null);
  return keysOf(live, code).filter((name) => text(live, name) !== text(code, name));
}

export function changesOnlyTags(change: ComparedResource): boolean {
  return change.action === 'update' && changedAttributes(change).every((name) => /^tags(?:_all)?$/.test(name));
}

/** Without a redactor, the reader uses secret values too. Such charges are only compared, and never sent or shown. */
class ChargeReader {
  readonly assumed = new Set<string>();

  constructor(
    private readonly change: ComparedResource,
    private readonly context: BillContext,
    private readonly redactor?: Redactor,
  ) {}

  read(name: string, item: Tariff['items'][string], side: Side): Charge[] {
    const values = this.readSide(this.change, side);
    if (!values) return [];
    try {
      const region = this.context.list.regionOf(this.change.type, values, this.regionHints());
      return item(values, region).filter(
        (charge) => !isMetered(charge) || charge.quantity === null || charge.quantity > 0,
      );
    } catch (error) {
      if (error instanceof NotPriced) return [{ name, unpriced: error.message }];
      throw error;
    }
  }

  private regionHints(): RegionHints {
    const find = (type: string, id: string): Values | undefined => {
      const all = [...this.context.resources.values()];
      const found = all.find((change) => change.type === type && field(change.before, 'id') === id);
      return found && this.readSide(found, 'live');
    };
    return { live: this.readSide(this.change, 'live'), find };
  }

  private readSide(change: ComparedResource, side: Side): Values | undefined {
    const { redactor, assumed } = this;
    const raw = rawSide(change, side);
    const masks = [change.beforeSensitive ?? false, change.afterSensitive ?? false];
    const isSecret = (value: Json, keys: string[]): boolean =>
      redactor !== undefined && exactText(redactor.value(value, masksAt(masks, keys))) !== exactText(value);
    return raw === null ? undefined : new Values(raw, { isSecret, assumed });
  }
}

/** Charges that could not be read never count as the same, since they may hide a difference. */
function areSame(live: Charge[], code: Charge[]): boolean {
  const text = (charges: Charge[]): string =>
    JSON.stringify(charges, (_key, value: unknown) => (value instanceof RegExp ? value.source : value));
  return live.every((charge) => !('unpriced' in charge)) && text(live) === text(code);
}

function unpricedChanges(change: ComparedResource, { alsoBilled = [] }: Tariff): BillItem[] {
  const live = rawSide(change, 'live');
  const code = rawSide(change, 'code');
  if (live === null || code === null) return [];
  const isKnown = (name: string): boolean => leavesOf(field(code, name)).every(({ value }) => value !== UNKNOWN);
  return changedAttributes(change)
    .filter((name) => alsoBilled.includes(name) && isKnown(name))
    .map((name) => {
      const charges = [{ name, unpriced: 'it can move the bill, and has no price rule' }];
      return { same: false, live: charges, code: charges };
    });
}

export function readBill(change: ComparedResource, tariff: Tariff, context: BillContext): Bill {
  const clear = new ChargeReader(change, context);
  const shown = new ChargeReader(change, context, context.redactor);
  const items = Object.entries(tariff.items).map(([name, item]) => ({
    same: areSame(clear.read(name, item, 'live'), clear.read(name, item, 'code')),
    live: shown.read(name, item, 'live'),
    code: shown.read(name, item, 'code'),
  }));
  return { items: [...items, ...unpricedChanges(change, tariff)], assumed: [...shown.assumed] };
}

const sizesIn = (values: Json, rules: CloudRules): string[] =>
  leavesOf(values)
    .filter(
      ({ keys, value }) =>
        value !== '' && keys[0] !== 'tags' && keys.some((key) => matchesAny(rules.sizeAttributes, key)),
    )
    .map(({ keys, value }) => `${keys.join('.')}=${String(value)}`.toLowerCase());

/** Whether a cloud resource's size or SKU differs between live and the code, which costs money whatever its type. */
export function differsInSize({ type, before, after }: ComparedResource, rules: CloudRules): boolean {
  if (!matchesAny(rules.billedTypes, type)) return false;
  const live = sizesIn(before, rules);
  // The live side also has what the service fills in, such as a SKU's tier.
  return after === null ? live.length > 0 : sizesIn(after, rules).some((size) => !live.includes(size));
}
