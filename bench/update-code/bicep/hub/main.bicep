/*
  The hub of one environment. The pipeline deploys it with the matching *.parameters.json.
*/
param environmentName string
param location string = resourceGroup().location
param addressSpace array
param subnets array
param dnsZones array
param tags object
param gateway object = {
  sku: 'VpnGw1'
  enableBgp: false
}
param registryOverrides object = {}

var sizes = {
  prod: {
    bastionUnits: 4
    firewallTier: 'Premium'
  }
  test: {
    bastionUnits: 2
    firewallTier: 'Standard'
  }
}
var size = sizes[environmentName == 'prod' ? 'prod' : 'test']
var registryDefaults = {
  adminUserEnabled: false
  zoneRedundancy: 'Disabled'
}
var backup = loadJsonContent('config/backup.json')

resource vnet 'Microsoft.Network/virtualNetworks@2023-09-01' = {
  name: 'vnet-hub-${environmentName}'
  location: location
  tags: tags
  properties: {
    addressSpace: {
      addressPrefixes: addressSpace
    }
  }
}

@batchSize(1)
resource subnet 'Microsoft.Network/virtualNetworks/subnets@2023-09-01' = [for item in subnets: {
  name: '${vnet.name}/${item.name}'
  properties: {
    addressPrefix: item.prefix
    privateEndpointNetworkPolicies: contains(item, 'policies') ? item.policies : 'Enabled'
  }
}]

resource bastion 'Microsoft.Network/bastionHosts@2023-09-01' = {
  name: 'bas-${environmentName}'
  location: location
  properties: {
    scaleUnits: size.bastionUnits
  }
}

resource vpn 'Microsoft.Network/virtualNetworkGateways@2023-09-01' = {
  name: 'vgw-${environmentName}'
  location: location
  properties: {
    gatewayType: 'Vpn'
    sku: {
      name: gateway.sku
      tier: gateway.sku
    }
    enableBgp: gateway.enableBgp
  }
}

resource registry 'Microsoft.ContainerRegistry/registries@2023-07-01' = {
  name: toLower('crHub${environmentName}')
  location: location
  sku: {
    name: 'Premium'
  }
  properties: union(registryDefaults, registryOverrides)
}

resource policy 'Microsoft.Network/firewallPolicies@2023-09-01' = {
  name: 'afwp-${environmentName}'
  location: location
  properties: {
    sku: {
      tier: size.firewallTier
    }
    #disable-next-line BCP036
    threatIntelMode: 'Alert'
    dnsSettings: {
      servers: [
        '10.0.0.10'
        '10.0.0.11'
      ]
    }
  }
}

resource ipGroup 'Microsoft.Network/ipGroups@2023-09-01' = {
  name: 'ipg-partners-${environmentName}'
  location: location
  properties: {
    ipAddresses: [
      '203.0.113.0/28'
    ]
  }
}

resource identity 'Microsoft.ManagedIdentity/userAssignedIdentities@2023-01-31' = {
  name: 'id-hub-${environmentName}'
  location: location
}

resource ddos 'Microsoft.Network/ddosProtectionPlans@2023-09-01' = {
  name: 'ddos-${environmentName}'
  location: location
}

resource backups 'Microsoft.DataProtection/backupVaults@2023-05-01' = {
  name: 'bv-${environmentName}'
  location: location
  properties: {
    storageSettings: backup.storage
    securitySettings: {
      softDeleteSettings: {
        retentionDurationInDays: backup.softDeleteDays
      }
    }
  }
}

module zones 'modules/zone.bicep' = [for (zone, i) in dnsZones: {
  name: 'zone-${i}'
  params: {
    zoneName: zone
    vnetId: vnet.id
  }
}]
