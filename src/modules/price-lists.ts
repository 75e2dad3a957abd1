import type { PriceCache, PriceList } from '../domain/price/price-list.js';
import { cloudNameOf } from './clouds/azure/endpoints.js';
import { AzurePriceList } from './clouds/azure/prices/list.js';
import type { Variables } from '../infra/process/environment.js';

const NO_CACHE: PriceCache = { read: () => Promise.resolve(undefined), write: () => Promise.resolve() };

/** The price lists for these types, for a command that has no configuration and no store. */
export async function priceListsFor(types: string[], azureUrl: string, env: Variables): Promise<PriceList[]> {
  const azure = new AzurePriceList({ url: azureUrl, cloud: cloudNameOf(env) ?? 'public' }, NO_CACHE);
  if (!types.some((type) => type.startsWith('aws_'))) return [azure];
  const [{ AwsClients }, { AwsPriceList }] = await Promise.all([
    import('./clouds/aws/clients.js'),
    import('./clouds/aws/prices/list.js'),
  ]);
  return [azure, new AwsPriceList(new AwsClients({ regions: [] }, env), NO_CACHE)];
}
