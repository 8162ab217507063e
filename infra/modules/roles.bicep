// Every right that headcount has on Azure Compute.

@export()
@description('Actions on the groups that hold the scale sets.')
func poolActions(scaling bool, initializeNodes bool, extraScalingActions string[]) string[] =>
  concat(
    [
      'Microsoft.Compute/virtualMachineScaleSets/read'
      'Microsoft.Compute/virtualMachineScaleSets/virtualMachines/read'
      'Microsoft.Compute/virtualMachineScaleSets/virtualMachines/instanceView/read'
      // The members of Flexible sets are plain VMs.
      'Microsoft.Compute/virtualMachines/read'
      'Microsoft.Compute/virtualMachines/instanceView/read'
    ],
    initializeNodes
      ? [
          'Microsoft.Compute/virtualMachineScaleSets/networkInterfaces/read'
          'Microsoft.Compute/virtualMachineScaleSets/virtualMachines/networkInterfaces/read'
          'Microsoft.Network/networkInterfaces/read'
        ]
      : [],
    scaling
      ? [
          'Microsoft.Compute/virtualMachineScaleSets/write'
          // Deletes instances. Deleting the set is .../delete, which is never granted.
          'Microsoft.Compute/virtualMachineScaleSets/delete/action'
          ...extraScalingActions
        ]
      : []
  )

@export()
@description('Actions that scaling needs on the subscription, since they belong to no group.')
var subscriptionActions = [
  'Microsoft.Compute/locations/operations/read'
  'Microsoft.Compute/skus/read'
]
