// The topic that headcount publishes to.
param name string
param location string
param principalId string

resource topic 'Microsoft.EventGrid/topics@2022-06-15' = {
  name: '${name}-${uniqueString(resourceGroup().id)}'
  location: location
  properties: { inputSchema: 'CloudEventSchemaV1_0', disableLocalAuth: true }
}

var dataSender = 'd5a91429-5739-47e2-a06b-3470a27159e7'

resource assignment 'Microsoft.Authorization/roleAssignments@2022-04-01' = {
  name: guid(topic.id, dataSender, principalId)
  scope: topic
  properties: {
    roleDefinitionId: subscriptionResourceId('Microsoft.Authorization/roleDefinitions', dataSender)
    principalId: principalId
    principalType: 'ServicePrincipal'
  }
}

output endpoint string = topic.properties.endpoint
