import {
  createEmptyPipeline,
  createPipelineRequest,
  decompressResponsePolicy,
  type HttpClient,
  retryPolicy,
  type RetryStrategy,
} from '@azure/core-rest-pipeline';
import { z } from 'zod';
import { embeddedJson } from '../../../../domain/json.js';
import type { PriceQuery, Rate } from '../../../../domain/price/price-list.js';
import { NotPriced } from '../../../../domain/price/values.js';
import { SECOND } from '../../../../domain/time.js';

const API_VERSION = '2023-01-01-preview';
const MOST_PAGES = 20;
const REQUEST_TIMEOUT = 10 * SECOND;
const LONGEST_WAIT = 5 * SECOND;

const RetailPage = z.object({
  NextPageLink: z.string().nullish(),
  Items: z.array(
    z.object({
      currencyCode: z.string(),
      type: z.string(),
      retailPrice: z.number().nonnegative(),
      tierMinimumUnits: z.number(),
      unitOfMeasure: z.string(),
      effectiveStartDate: z.string().nullish(),
      effectiveEndDate: z.string().nullish(),
      armRegionName: z.string(),
      productName: z.string(),
      skuName: z.string(),
      meterName: z.string(),
    }),
  ),
});

export function readRetailPage(body: unknown, now = Date.now()): { rates: Rate[]; next: string | undefined } {
  const { data: page } = RetailPage.safeParse(body);
  if (!page) throw new Error('its answer is not a page of prices');
  const rates = page.Items.filter(({ type, currencyCode }) => type === 'Consumption' && currencyCode === 'USD')
    .filter(
      (item) => !(Date.parse(item.effectiveStartDate ?? '') > now || Date.parse(item.effectiveEndDate ?? '') < now),
    )
    .map(({ armRegionName, productName, skuName, meterName, unitOfMeasure, tierMinimumUnits, retailPrice }) => ({
      attributes: { armRegionName, productName, skuName, meterName },
      unit: unitOfMeasure,
      from: tierMinimumUnits,
      price: retailPrice,
    }));
  return { rates, next: page.NextPageLink || undefined };
}

/** The library's own strategies skip a 429 without Retry-After, and wait out any that has one. */
const retryBriefly: RetryStrategy = {
  name: 'retryBriefly',
  retry({ response, retryCount }) {
    const isTransient = response !== undefined && (response.status === 429 || response.status >= 500);
    const wait = Number(response?.headers.get('retry-after')) * SECOND || 250 * 2 ** retryCount;
    return isTransient && wait <= LONGEST_WAIT ? { retryAfterInMs: wait } : { skipStrategy: true };
  },
};

function filterOf(query: PriceQuery): string {
  return Object.entries({ ...query, priceType: 'Consumption' })
    .map(([name, value]) => `${name} eq '${value.replaceAll("'", "''")}'`)
    .join(' and ');
}

/** A client of the Retail Prices API. It follows neither a redirect nor a page link to another origin. */
export class RetailPricesApi {
  private readonly pipeline = createEmptyPipeline();

  constructor(
    private readonly url: string,
    private readonly client: HttpClient,
  ) {
    this.pipeline.addPolicy(decompressResponsePolicy());
    this.pipeline.addPolicy(retryPolicy([retryBriefly], { maxRetries: 2 }), { phase: 'Retry' });
  }

  async rates(query: PriceQuery, signal: AbortSignal): Promise<Rate[]> {
    let url = new URL(this.url);
    const { origin } = url;
    url.searchParams.set('api-version', API_VERSION);
    url.search += `&$filter=${encodeURIComponent(filterOf(query))}`;
    const rates: Rate[] = [];
    for (let pages = 0; pages < MOST_PAGES; pages++) {
      const page = readRetailPage(await this.get(url, signal));
      rates.push(...page.rates);
      if (!page.next) return rates;
      url = new URL(page.next, url);
      if (url.origin !== origin) throw new Error('its next page is on another host');
    }
    throw new NotPriced(`more than ${MOST_PAGES} pages of prices match`);
  }

  private async get(url: URL, signal: AbortSignal): Promise<unknown> {
    // The library's own timeout leaves its timer running after a refused connection.
    const timeout = AbortSignal.timeout(REQUEST_TIMEOUT);
    const request = createPipelineRequest({
      url: url.href,
      abortSignal: AbortSignal.any([signal, timeout]),
      allowInsecureConnection: url.protocol === 'http:',
    });
    const { status, bodyAsText } = await this.pipeline.sendRequest(this.client, request).catch((error: unknown) => {
      throw timeout.aborted ? new Error('it did not answer in time') : error;
    });
    if (status === 400) throw new NotPriced('Azure Retail Prices refused the query');
    if (status !== 200) throw new Error(status === 429 ? 'it kept throttling the lookups' : `HTTP ${status}`);
    return embeddedJson(bodyAsText);
  }
}
