import type { Variables } from '../../infra/process/environment.js';
import { UserError } from '../../domain/errors.js';
import { guard, type GuardRequest } from '../../operator/guard.js';
import { guardLines } from '../../report/guard.js';
import { print, type CommonOptions } from '../output.js';
import { azurePrices } from '../../modules/clouds/azure/settings.js';

interface GuardOptions
  extends CommonOptions, Pick<GuardRequest, 'path' | 'inventory' | 'code' | 'base' | 'acceptCost'> {
  allow?: string[];
  prices?: boolean;
  azurePricesUrl?: string;
}

/** The SDKs are loaded only when prices are asked for. */
async function pricing(azurePricesUrl: string | undefined): Promise<GuardRequest['price']> {
  const [{ withCosts }, { priceListsFor }, { ConfigFile }] = await Promise.all([
    import('../../services/triage/pricing.js'),
    import('../../modules/price-lists.js'),
    import('../../config/schema.js'),
  ]);
  const { data: settings } = ConfigFile.shape.prices.safeParse({ azureUrl: azurePricesUrl });
  if (!settings) throw new UserError('--azure-prices-url must be an http or https URL.');
  return async (findings, { index, redactor }) => {
    const types = findings.map(({ type }) => type);
    const lists = await priceListsFor(types, azurePrices.read(settings).azureUrl, process.env as Variables);
    return withCosts(findings, index, redactor, lists, new AbortController().signal);
  };
}

export async function guardCommand(file: string, options: GuardOptions): Promise<void> {
  const { path, inventory, allow = [], code, base, acceptCost } = options;
  const price = options.prices ? await pricing(options.azurePricesUrl) : undefined;
  const result = await guard({ file, path, inventory, allow, code, base, price, acceptCost });
  print(options, result, guardLines);
  process.exitCode = result.verdict === 'passed' ? 0 : 2;
}
