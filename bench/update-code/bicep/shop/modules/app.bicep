param env string
param location string
param tags object
param planSku string
param queues array
param vaultIsPublic bool
param databaseSku string

@secure()
param sqlPassword string

resource plan 'Microsoft.Web/serverfarms@2023-01-01' = {
  name: 'asp-shop-${env}'
  location: location
  tags: tags
  sku: { name: planSku }
}

resource bus 'Microsoft.ServiceBus/namespaces@2021-11-01' = {
  name: 'sb-shop-${env}'
  location: location
  tags: tags
  sku: { name: 'Standard' }
}

resource busQueues 'Microsoft.ServiceBus/namespaces/queues@2021-11-01' = [
  for queue in queues: {
    parent: bus
    name: queue.name
    properties: {
      maxDeliveryCount: queue.?maxDeliveries ?? 10
      lockDuration: 'PT1M'
    }
  }
]

resource vault 'Microsoft.KeyVault/vaults@2023-07-01' = {
  name: 'kv-shop-${env}'
  location: location
  properties: {
    tenantId: subscription().tenantId
    sku: { family: 'A', name: 'standard' }
    publicNetworkAccess: vaultIsPublic ? 'Enabled' : 'Disabled'
  }
}

module database 'database.bicep' = {
  name: 'database'
  params: {
    name: 'sql-shop-${env}'
    location: location
    password: sqlPassword
    sku: databaseSku
  }
}
