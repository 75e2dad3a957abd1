// The build team's tools. There is one environment, and no parameter file.
param location string = resourceGroup().location
param agentCount int = 2

var common = { team: 'build' }
var shares = {
  cache: 100
  artifacts: 500
}

resource agents 'Microsoft.Compute/virtualMachineScaleSets@2023-09-01' = {
  name: 'vmss-agents'
  location: location
  tags: { ...common, role: 'agent' }
  sku: { name: 'Standard_D2s_v5', capacity: agentCount * 2 }
}

resource files 'Microsoft.Storage/storageAccounts@2023-01-01' = {
  name: 'st${uniqueString(resourceGroup().id)}'
  location: location
  tags: common
  kind: 'StorageV2'
  sku: { name: 'Standard_LRS' }
  properties: {
    supportsHttpsTrafficOnly: true
  }
}

resource logs 'Microsoft.Storage/storageAccounts@2023-01-01' = {
  name: 'st${uniqueString(resourceGroup().id, 'logs')}'
  location: location
  tags: common
  kind: 'BlobStorage'
  sku: { name: 'Standard_LRS' }
  properties: {
    accessTier: 'Cool'
  }
}

resource fileService 'Microsoft.Storage/storageAccounts/fileServices@2023-01-01' = {
  parent: files
  name: 'default'
}

resource share 'Microsoft.Storage/storageAccounts/fileServices/shares@2023-01-01' = [
  for entry in items(shares): {
    name: '${files.name}/default/${entry.key}'
    properties: { shareQuota: entry.value }
  }
]
