using 'main.bicep'

param env = 'dev'
param planSku = 'B1'
param storageAccounts = [
  { name: 'media', redundancy: 'LRS' }
  { name: 'orders', redundancy: 'LRS' }
]
param queues = [{ name: 'placed' }, { name: 'shipped' }]
param sqlPassword = readEnvironmentVariable('SQL_PASSWORD')
