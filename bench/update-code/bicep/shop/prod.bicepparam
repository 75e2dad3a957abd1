using 'main.bicep'

param env = 'prod'
param planSku = 'S1'

// Ask the data team before changing these.
param storageAccounts = [
  { name: 'media', redundancy: 'ZRS' }
  { name: 'orders', redundancy: 'ZRS' }
  { name: 'exports', redundancy: 'LRS' }
  { name: 'audit', redundancy: 'GRS' }
]

param queues = [
  {
    name: 'placed'
    maxDeliveries: 5
  }
  {
    name: 'shipped'
  }
  {
    name: 'refunded' // no longer used
  }
]

param webRules = [
  {
    name: 'office'
    priority: 200
    source: '198.51.100.0/24'
    port: '8443'
  }
]

param sqlPassword = readEnvironmentVariable('SQL_PASSWORD')
