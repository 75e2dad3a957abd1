import { meter, type Charge, type Tariff } from '../../../../domain/price/price-list.js';
import { NotPriced, type Values } from '../../../../domain/price/values.js';
import { anywhereIn } from './regions.js';

export const DEFENDER_TYPE = 'azurerm_security_center_subscription_pricing';

/** `product` follows "Microsoft Defender". */
type PlanMeter = [product: string, meterName: string | RegExp, per: string];

const SUBSCRIPTION = 'subscription';

const apiPlan = (plan: number): [string, PlanMeter[]] => [
  `P${plan}`,
  [['for APIs', new RegExp(`^(?!.*(?:overage|trial|free)).*\\b(?:Plan |P)${plan}\\b`, 'i'), SUBSCRIPTION]],
];

/** The meters by resource type and subplan. The first subplan is the default. */
const PLANS: Record<string, Record<string, PlanMeter[]>> = {
  AI: { '': [['for AI Services', 'Standard Tokens', 'token']] },
  Api: Object.fromEntries([1, 2, 3, 4, 5].map(apiPlan)),
  AppServices: { '': [['for App Service', 'Standard Node', 'instance']] },
  Arm: {
    PerSubscription: [['for Resource Manager', 'Per node Std Node', SUBSCRIPTION]],
    PerApiCall: [['for Resource Manager', /^Standard (?:API Calls|Events)$/, 'API call']],
  },
  CloudPosture: { '': [['CSPM', 'Standard Node', 'billable resource']] },
  ContainerRegistry: { '': [['for Container Registries', 'Standard Images', 'image']] },
  Containers: { '': [['for Containers', 'Standard vCore vCore Pack', 'vCore']] },
  CosmosDbs: { '': [['for Azure Cosmos DB', 'Standard 100 RU/s', '100 RU/s']] },
  Dns: { '': [['for DNS', 'Standard Queries', 'lookup']] },
  KeyVaults: {
    PerKeyVault: [['for Key Vault', 'Per node Std Node', 'vault']],
    PerTransaction: [['for Key Vault', 'Standard Transactions', 'transaction']],
  },
  KubernetesService: { '': [['for Kubernetes', 'Standard Cores', 'vCore']] },
  OpenSourceRelationalDatabases: {
    '': [
      ['for PostgreSQL', 'Standard Node', 'server'],
      ['for MySQL', 'Standard Node', 'server'],
      ['for MariaDB', 'Standard Instance', 'server'],
    ],
  },
  SqlServers: { '': [['for SQL', 'Standard Node', 'server']] },
  SqlServerVirtualMachines: {
    '': [
      ['for SQL', 'Standard Instance', 'instance'],
      ['for SQL', 'Standard vCore', 'vCore outside Azure'],
    ],
  },
  StorageAccounts: {
    DefenderForStorageV2: [['for Storage', 'Standard Node', 'storage account']],
    PerStorageAccount: [['for Storage', 'Standard Node', 'storage account']],
    PerTransaction: [['for Storage', 'Standard Transactions', 'transaction']],
  },
  VirtualMachines: {
    P2: [['for Servers', 'Standard P2 Node', 'server']],
    P1: [['for Servers', 'Standard P1 Node', 'server']],
  },
};

function named<T>(table: Record<string, T>, name: string): [string, T] | undefined {
  return Object.entries(table).find(([key]) => key.toLowerCase() === name.toLowerCase());
}

function plan(values: Values, zone: string): Charge[] {
  const tier = values.text('tier');
  if (tier.toLowerCase() === 'free') return [{ name: 'Defender plan', free: 'Free tier' }];
  const type = values.optionalText('resource_type') ?? 'VirtualMachines';
  const given = values.optionalText('subplan');
  const subplans = named(PLANS, type)?.[1] ?? {};
  const [subplan, meters] = (given ? named(subplans, given) : Object.entries(subplans)[0]) ?? [];
  if (!meters) throw new NotPriced(`the Defender plan ${[type, given].join(' ').trim()} has no price rule`);
  return meters.map(([product, meterName, per]) => ({
    name: `Defender ${product}, ${tier}${subplan ? ` ${subplan}` : ''}`,
    // The query has no service name, because the two retired plans are listed under a different service.
    meter: meter(
      { productName: `Microsoft Defender ${product}` },
      ...anywhereIn(zone).map((place) => ({ ...place, meterName })),
    ),
    quantity: per === SUBSCRIPTION ? 1 : null,
    per,
    ...(subplan && !given && { assumes: `subplan ${subplan}` }),
  }));
}

export const DEFENDER_TARIFF: Tariff = { items: { 'Defender plan': plan }, alsoBilled: ['extension'] };
