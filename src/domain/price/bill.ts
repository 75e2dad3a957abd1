import { field, keysOf, leavesOf, type Json } from '../json.js';
import { exactText, meaningText, UNKNOWN, withUnknowns } from '../plan/meaning.js';
import type { ComparedResource } from '../plan/plan.js';
import { masksAt } from '../secrets/masks.js';
import type { Redactor } from '../secrets/redactor.js';
import type { Side } from './cost.js';
import { NotPriced, type PriceList, type RegionHints } from './price-list.js';
import { isMetered, type Charge, type Tariff } from './tariff.js';
import { Values } from './values.js';

export interface BillItem extends Record<Side, Charge[]> {
  /** The same on both sides, so it is no part of the difference. */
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
  // The forgotten object goes on running, so the new one is all of the difference.
  return change.action === 'replace-and-forget' ? null : change.before;
}

function changedAttributes(change: ComparedResource): string[] {
  const [live, code] = [rawSide(change, 'live'), rawSide(change, 'code')];
  const text = (values: Json, name: string): string => meaningText(field(values, name) || null);
  return keysOf(live, code).filter((name) => text(live, name) !== text(code, name));
}

export function changesOnlyTags(change: ComparedResource): boolean {
  return change.action === 'update' && changedAttributes(change).every((name) => /^tags(?:_all)?$/.test(name));
}

/** With no redactor it reads secrets too; such charges are for comparing, and are never sent or shown. */
class ChargeReader {
  readonly assumed = new Set<string>();

  constructor(
    private readonly change: ComparedResource,
    private readonly context: BillContext,
    private readonly redactor?: Redactor,
  ) {}

  read(name: string, item: Tariff['items'][string], side: Side): Charge[] {
    const values = this.valuesOf(this.change, side);
    if (!values) return [];
    try {
      const region = this.context.list.regionOf(this.change.type, values, this.surroundings());
      return item(values, region).filter(
        (charge) => !isMetered(charge) || charge.quantity === null || charge.quantity > 0,
      );
    } catch (error) {
      if (error instanceof NotPriced) return [{ name, unpriced: error.message }];
      throw error;
    }
  }

  private surroundings(): RegionHints {
    const find = (type: string, id: string): Values | undefined => {
      const all = [...this.context.resources.values()];
      const found = all.find((change) => change.type === type && field(change.before, 'id') === id);
      return found && this.valuesOf(found, 'live');
    };
    return { live: this.valuesOf(this.change, 'live'), find };
  }

  private valuesOf(change: ComparedResource, side: Side): Values | undefined {
    const { redactor, assumed } = this;
    const raw = rawSide(change, side);
    const masks = [change.beforeSensitive ?? false, change.afterSensitive ?? false];
    const isSecret = (value: Json, keys: string[]): boolean =>
      redactor !== undefined && exactText(redactor.value(value, masksAt(masks, keys))) !== exactText(value);
    return raw === null ? undefined : new Values(raw, { isSecret, assumed });
  }
}

/** Two charges that could not be read may hide a difference. */
function areSame(live: Charge[], code: Charge[]): boolean {
  const text = (charges: Charge[]): string =>
    JSON.stringify(charges, (_key, value: unknown) => (value instanceof RegExp ? value.source : value));
  return live.every((charge) => !('unpriced' in charge)) && text(live) === text(code);
}

function unpricedChanges(change: ComparedResource, { alsoBilled = [] }: Tariff): BillItem[] {
  const [live, code] = [rawSide(change, 'live'), rawSide(change, 'code')];
  if (live === null || code === null) return [];
  const isKnown = (name: string): boolean => leavesOf(field(code, name)).every(({ value }) => value !== UNKNOWN);
  return changedAttributes(change)
    .filter((name) => alsoBilled.includes(name) && isKnown(name))
    .map((name) => {
      const charges = [{ name, unpriced: 'it can move the bill, and has no price rule' }];
      return { same: false, live: charges, code: charges };
    });
}

export function billOf(change: ComparedResource, tariff: Tariff, context: BillContext): Bill {
  const [clear, shown] = [new ChargeReader(change, context), new ChargeReader(change, context, context.redactor)];
  const items = Object.entries(tariff.items).map(([name, item]) => ({
    same: areSame(clear.read(name, item, 'live'), clear.read(name, item, 'code')),
    live: shown.read(name, item, 'live'),
    code: shown.read(name, item, 'code'),
  }));
  return { items: [...items, ...unpricedChanges(change, tariff)], assumed: [...shown.assumed] };
}
