param name string
param location string = resourceGroup().location
param capacity int = 0
param skuName string = 'Standard'
param evictionPolicy string = 'volatile-lru'
param tags object?

resource cache 'Microsoft.Cache/redis@2023-08-01' = {
  name: name
  location: location
  tags: tags
  properties: {
    sku: {
      name: skuName
      family: skuName == 'Premium' ? 'P' : 'C'
      capacity: capacity
    }
    redisConfiguration: {
      'maxmemory-policy': evictionPolicy
    }
  }
}
