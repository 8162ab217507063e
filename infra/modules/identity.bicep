// User-assigned, so that its roles exist before the app first starts.
param name string
param location string

@description('If set, the ServiceAccount headcount/headcount of this issuer may act as the identity.')
param issuerUrl string = ''

resource identity 'Microsoft.ManagedIdentity/userAssignedIdentities@2023-01-31' = {
  name: name
  location: location

  resource federation 'federatedIdentityCredentials' = if (!empty(issuerUrl)) {
    name: 'cluster'
    properties: {
      issuer: issuerUrl
      subject: 'system:serviceaccount:headcount:headcount'
      audiences: ['api://AzureADTokenExchange']
    }
  }
}

output id string = identity.id
output clientId string = identity.properties.clientId
output principalId string = identity.properties.principalId
