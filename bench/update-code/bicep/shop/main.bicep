targetScope = 'subscription'

import { alertDefaults } from 'shared.bicep'

@description('The short name of the environment.')
@allowed(['dev', 'prod'])
param env string

@description('Where everything is deployed.')
param location string = 'eastus2'

@description('How long logs are kept, in days.')
@minValue(30)
@maxValue(730)
param logRetentionDays int = 30

@description('The storage accounts of the shop.')
param storageAccounts array

@description('The queues of the order pipeline.')
param queues queue[]

@description('The rules of the web tier, besides the standard ones.')
param webRules array = []

@description('The size of the App Service plan.')
@allowed([
  'B1'
  'S1'
])
param planSku string

@description('Whether the vault can be reached from the internet.')
param vaultIsPublic bool = false

@description('Tags for the resource group alone.')
param groupTags object = {}

@description('Whether a NAT gateway is deployed.')
param deployNat bool = true

@secure()
@description('The password of the SQL administrator.')
param sqlPassword string

type queue = {
  name: string
  maxDeliveries: int?
}

var isProd = env == 'prod'
var tags = {
  environment: env
  workload: 'shop'
  'cost-center': '4711' // agreed with finance
}

resource group 'Microsoft.Resources/resourceGroups@2023-07-01' = {
  name: 'rg-shop-${env}'
  location: location
  tags: union(tags, groupTags)
}

module monitoring 'modules/monitoring.bicep' = {
  name: 'monitoring'
  scope: group
  params: {
    env: env
    location: location
    tags: tags
    retentionInDays: logRetentionDays
    alertSeverity: alertDefaults.severity
  }
}

module storage 'modules/storage.bicep' = [
  for account in storageAccounts: {
    name: 'storage-${account.name}'
    scope: group
    params: {
      name: 'st${account.name}${env}${take(uniqueString(group.id), 4)}'
      location: location
      tags: tags
      redundancy: account.redundancy
    }
  }
]

module network 'modules/network.bicep' = {
  name: 'network'
  scope: group
  params: {
    env: env
    location: location
    webRules: webRules
    deployNat: deployNat
  }
}

module app 'modules/app.bicep' = {
  name: 'app'
  scope: group
  params: {
    env: env
    location: location
    tags: tags
    planSku: planSku
    queues: queues
    vaultIsPublic: vaultIsPublic
    sqlPassword: sqlPassword
    databaseSku: isProd ? 'S3' : 'Basic'
  }
}

module sessions 'br:registry.example.com/bicep/redis:1.2.0' = {
  name: 'sessions'
  scope: group
  params: {
    name: 'redis-sessions-${env}'
    location: location
    capacity: 1
  }
}

module catalog 'br:registry.example.com/bicep/redis:1.2.0' = {
  name: 'catalog'
  scope: group
  params: {
    name: 'redis-catalog-${env}'
    location: location
    capacity: 1
  }
}
