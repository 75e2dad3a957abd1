import { growth, upgrade } from '../../../../domain/advice/known-changes.js';
import type { ProviderRules } from '../../../../domain/cloud-rules.js';
import type { Json } from '../../../../domain/json.js';

const ONLINE_TIERS: Json[] = ['Hot', 'Cool', 'Cold'];

export const AZURE_CHANGES: ProviderRules = {
  oneWayChanges: [
    upgrade(
      /^azurerm_kubernetes_cluster(?:_node_pool)?$|^microsoft\.containerservice\/managedclusters(?:\/agentpools)?$/i,
      /^kubernetes_version$|(?:^|\.)orchestrator_version$/,
    ),
    upgrade(
      /^azurerm_(?:(?:postgresql|mysql)_flexible_server|redis_cache)$|^microsoft\.(?:dbfor\w+\/flexibleservers|cache\/redis)$/i,
      /^(?:redis_)?version$/,
    ),
    growth(
      /^azurerm_(?:managed_disk|(?:linux_|windows_)?virtual_machine)$|^microsoft\.compute\/(?:disks|virtualmachines)$/i,
      /(?:^|\.)disk_size_gb$/,
    ),
    growth(
      /^azurerm_(?:postgresql|mysql)_(?:flexible_)?server$|^microsoft\.dbfor\w+\/(?:flexible)?servers$/i,
      /^(?:storage_mb|storage\.(?:storage_)?size_gb|storage_profile\.storage_mb)$/,
    ),
  ],
  harmlessChanges: [
    {
      types: /^azurerm_storage_account$|^microsoft\.storage\/storageaccounts$/i,
      place: /^access_tier$/,
      holds: (live, code) => ONLINE_TIERS.includes(live ?? null) && ONLINE_TIERS.includes(code ?? null),
      what: 'an access tier',
    },
  ],
  scaledCounts: [
    [/^azurerm_kubernetes_cluster(?:_node_pool)?$/, /(?:^|\.)node_count$/],
    [/^azurerm_\w*virtual_machine_scale_set$/, /^(?:instances|sku\.capacity)$/],
    [/^azurerm_service_plan$/, /^worker_count$/],
    [/^microsoft\.containerservice\/managedclusters(?:\/agentpools)?$/i, /^(?:agent_pool_profiles\.)?count$/],
    [/^microsoft\.(?:compute\/virtualmachinescalesets|web\/serverfarms)$/i, /^sku\.capacity$/],
  ],
  secretHolders: [[/^(?:azurerm_key_vault_secret|microsoft\.keyvault\/vaults\/secrets)$/i, /^value$/]],
  userMapPlaces: [/(?:^|\.)app_settings\./],
  reservedTags: [/^(?:hidden-(?:link|related)\b|aks-managed-|ms-resource-usage$|__ms-)/i],
  controllerTags: [/^(?:k8s-azure-|databricks-environment$)/],
};
