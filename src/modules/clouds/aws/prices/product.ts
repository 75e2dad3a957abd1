import { z } from 'zod';
import { embeddedJson } from '../../../../domain/json.js';
import type { Rate } from '../../../../domain/price/price-list.js';

const Dimension = z.object({
  unit: z.string(),
  beginRange: z.coerce.number().default(0),
  pricePerUnit: z.object({ USD: z.coerce.number().nonnegative().optional() }),
});

const Product = z.object({
  product: z.object({ attributes: z.record(z.string(), z.string()) }),
  terms: z.object({
    OnDemand: z.record(z.string(), z.object({ priceDimensions: z.record(z.string(), Dimension) })).default({}),
  }),
});

/** The on-demand tiers of one entry of `PriceList`, which is JSON text. */
export function ratesOfProduct(text: string): Rate[] {
  const { data } = Product.safeParse(embeddedJson(text));
  if (!data) throw new Error('its answer is not a list of products');
  const { attributes } = data.product;
  return Object.values(data.terms.OnDemand)
    .flatMap(({ priceDimensions }) => Object.values(priceDimensions))
    .flatMap(({ unit, beginRange, pricePerUnit: { USD } }) =>
      USD === undefined ? [] : [{ attributes, unit, from: beginRange, price: USD }],
    );
}

/** A usage type starts with a code for its region, except in us-east-1, where it may not. */
export function usageType(name: string): RegExp {
  return new RegExp(`^(?:[A-Z]{2,4}\\d*-)?${name.replaceAll('.', '\\.')}$`);
}
