@description('The name of the account.')
param name string

@description('The region of the account.')
param location string

@description('The tags of the account.')
param tags object

@description('How the data is replicated.')
param redundancy string

@description('How long deleted blobs are kept, in days.')
param softDeleteDays int = 7

resource account 'Microsoft.Storage/storageAccounts@2023-01-01' = {
  name: name
  location: location
  tags: tags
  kind: 'StorageV2'
  sku: {
    name: 'Standard_${redundancy}'
  }
  properties: {
    accessTier: 'Hot' // most blobs are read daily
    minimumTlsVersion: 'TLS1_2'
    allowBlobPublicAccess: false
  }

  resource blobs 'blobServices' = {
    name: 'default'
    properties: {
      deleteRetentionPolicy: {
        enabled: true
        days: softDeleteDays
      }
    }
  }
}
