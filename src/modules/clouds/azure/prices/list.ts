import { hash } from 'node:crypto';
import type {
  PriceCache,
  PriceList,
  PriceQuery,
  Rate,
  RegionHints,
  Tariff,
} from '../../../../domain/price/price-list.js';
import { NotPriced, type Values } from '../../../../domain/price/values.js';
import { httpClientFor } from '../clients.js';
import { RetailPricesApi } from './api.js';
import { inTariffTerms, isPricedArmType } from './arm-types.js';
import { DATABASE_TARIFFS } from './databases.js';
import { DEFENDER_TARIFF, DEFENDER_TYPE } from './defender.js';
import { MACHINE_TARIFFS } from './machines.js';
import { zoneOf } from './regions.js';
import { NETWORK_TARIFFS, REGISTRY_TARIFF } from './services.js';
import { SQL_DATABASE_TARIFF } from './sql.js';

export interface AzurePriceSettings {
  url: string;
  cloud: 'public' | 'usgovernment' | 'china';
}

const TARIFFS: Record<string, Tariff> = {
  ...MACHINE_TARIFFS,
  ...DATABASE_TARIFFS,
  ...NETWORK_TARIFFS,
  azurerm_mssql_database: SQL_DATABASE_TARIFF,
  azurerm_container_registry: REGISTRY_TARIFF,
  [DEFENDER_TYPE]: DEFENDER_TARIFF,
};

const FREE_TYPES = [
  /^azurerm_(?:resource_group|subnet|virtual_network|network_interface|route|route_table|availability_set)$/,
  /^azurerm_(?:network_security_(?:group|rule)|application_security_group|mssql_server)$/,
  /^azurerm_(?:role_\w+|user_assigned_identity|federated_identity_credential|key_vault_access_policy)$/,
  /^azurerm_(?:management_(?:lock|group)|policy_(?:set_)?definition|resource_provider_registration)$/,
  /_(?:association|policy_assignment|policy_exemption|firewall_rule|data_disk_attachment)$/,
];

export class AzurePriceList implements PriceList {
  readonly name = 'Azure Retail Prices';
  readonly inTariffTerms = inTariffTerms;
  private readonly api: RetailPricesApi;

  constructor(
    private readonly settings: AzurePriceSettings,
    readonly cache: PriceCache,
    env: NodeJS.ProcessEnv,
  ) {
    this.api = new RetailPricesApi(settings.url, httpClientFor(env));
  }

  bills(type: string): boolean {
    return type.startsWith('azurerm_') ? !FREE_TYPES.some((pattern) => pattern.test(type)) : isPricedArmType(type);
  }

  tariffOf(type: string): Tariff | undefined {
    return TARIFFS[type];
  }

  regionOf(type: string, values: Values, regionHints: RegionHints): string {
    const { cloud } = this.settings;
    if (cloud === 'china') throw new NotPriced(`${this.name} does not list Azure China`);
    if (type === DEFENDER_TYPE) return zoneOf(cloud);
    const placed =
      type === 'azurerm_mssql_database' ? regionHints.find('azurerm_mssql_server', values.text('server_id')) : values;
    if (!placed) throw new NotPriced('its server, which has the location, is not in this root');
    return placed.text('location').toLowerCase().replaceAll(' ', '');
  }

  cacheKey(query: PriceQuery): string {
    return `azure-${hash('sha256', JSON.stringify([this.settings.url, query]))}`;
  }

  fetch(query: PriceQuery, signal: AbortSignal): Promise<Rate[]> {
    return this.api.rates(query, signal);
  }
}
