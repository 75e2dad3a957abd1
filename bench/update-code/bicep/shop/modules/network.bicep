param env string
param location string
param webRules array
param deployNat bool

var standardRules = [
  {
    name: 'https'
    priority: 100
    source: 'Internet'
    port: '443'
  }
]

resource web 'Microsoft.Network/networkSecurityGroups@2023-09-01' = {
  name: 'nsg-web-${env}'
  location: location
  properties: {
    securityRules: [
      for rule in concat(standardRules, webRules): {
        name: rule.name
        properties: {
          priority: rule.priority
          direction: 'Inbound'
          access: 'Allow'
          protocol: 'Tcp'
          sourceAddressPrefix: rule.source
          sourcePortRange: '*'
          destinationAddressPrefix: '*'
          destinationPortRange: rule.port
        }
      }
    ]
  }
}

resource data 'Microsoft.Network/networkSecurityGroups@2023-09-01' = {
  name: 'nsg-data-${env}'
  location: location
  properties: {
    securityRules: [
      {
        name: 'sql'
        properties: {
          priority: 100
          direction: 'Inbound'
          access: 'Allow'
          protocol: 'Tcp'
          sourceAddressPrefix: '10.0.1.0/24'
          sourcePortRange: '*'
          destinationAddressPrefix: '*'
          destinationPortRange: '1433'
        }
      }
    ]
  }
}

resource routes 'Microsoft.Network/routeTables@2023-09-01' = {
  name: 'rt-${env}'
  location: location
  properties: {
    routes: [
      {
        name: 'default'
        properties: { addressPrefix: '0.0.0.0/0', nextHopType: 'VirtualAppliance', nextHopIpAddress: '10.0.0.4' }
      }
      {
        name: 'legacy'
        properties: { addressPrefix: '172.16.0.0/16', nextHopType: 'VirtualNetworkGateway' }
      }
    ]
  }
}

resource nat 'Microsoft.Network/natGateways@2023-09-01' = if (deployNat) {
  name: 'ng-${env}'
  location: location
  sku: { name: 'Standard' }
}

resource addresses 'Microsoft.Network/publicIPAddresses@2023-09-01' = [
  for i in range(0, 2): {
    name: 'pip-${env}-${i}'
    location: location
    properties: {
      publicIPAllocationMethod: 'Static'
      idleTimeoutInMinutes: 4
    }
  }
]
