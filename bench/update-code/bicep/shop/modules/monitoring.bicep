param env string
param location string
param tags object
param retentionInDays int
param alertSeverity int

resource logs 'Microsoft.OperationalInsights/workspaces@2022-10-01' = {
  name: 'log-shop-${env}'
  location: location
  tags: tags
  properties: {
    retentionInDays: retentionInDays
    sku: { name: 'PerGB2018' }
  }
}

resource insights 'Microsoft.Insights/components@2020-02-02' = {
  name: 'appi-shop-${env}'
  location: location
  tags: tags
  kind: 'web'
  properties: {
    Application_Type: 'web'
    WorkspaceResourceId: logs.id
  }
}

resource errors 'Microsoft.Insights/scheduledQueryRules@2022-06-15' = {
  name: 'errors-${env}'
  location: location
  properties: {
    description: 'Too many errors'
    severity: alertSeverity
    enabled: true
    scopes: [logs.id]
  }
}

resource latency 'Microsoft.Insights/scheduledQueryRules@2022-06-15' = {
  name: 'latency-${env}'
  location: location
  properties: {
    description: 'Slow pages'
    severity: alertSeverity
    enabled: true
    scopes: [logs.id]
  }
}
