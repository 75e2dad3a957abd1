targetScope = 'subscription'

param location string

@minLength(3)
param prefix string

@description('False where the apps are not offered yet.')
param deployAppsEnabled bool = true

@minValue(30)
param logRetentionDays int = 30

@secure()
@description('Its URL holds a key.')
param alertWebhook string = ''

resource group 'Microsoft.Resources/resourceGroups@2022-09-01' = {
  name: 'rg-${prefix}'
  location: location
}

module platform 'modules/platform.bicep' = {
  name: 'platform'
  scope: group
  params: {
    location: location
    prefix: prefix
    retention: logRetentionDays
    alertWebhook: alertWebhook
  }
}

// This module takes another module's output, so what-if skips it. Every report says so.
module apps 'modules/apps.bicep' = if (deployAppsEnabled) {
  name: 'apps'
  scope: group
  params: {
    location: location
    workspaceId: platform.outputs.workspaceId
  }
}
