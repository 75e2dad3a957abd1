param name string
param location string
param sku string

@secure()
param password string

resource server 'Microsoft.Sql/servers@2021-11-01' = {
  name: name
  location: location
  properties: {
    administratorLogin: 'shop'
    administratorLoginPassword: password
  }
}

resource orders 'Microsoft.Sql/servers/databases@2021-11-01' = {
  parent: server
  name: 'orders'
  location: location
  sku: { name: sku }
}

resource office 'Microsoft.Sql/servers/firewallRules@2021-11-01' = {
  parent: server
  name: 'office'
  properties: {
    startIpAddress: '198.51.100.1'
    endIpAddress: '198.51.100.20'
  }
}
