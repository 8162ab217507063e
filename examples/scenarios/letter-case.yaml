about: >
  The list says MY-RG, the event My-Rg, and one Node has a spelling of its own. They are one pool,
  and the autoscaler gets each Node's spelling. After kubernetes/kubernetes#71994.
noNodes: true
azure:
  - {do: createSet, set: "my-rg:Web", capacity: 2}
  - {do: spellGroup, group: MY-RG}
steps:
  - node:
      name: web000000
      providerID: azure:////subscriptions/00000000-0000-0000-0000-000000000000/resourcegroups/My-RG/providers/microsoft.compute/virtualMachineScaleSets/web/virtualMachines/0
    expect:
      pools:
        web:
          id: my-rg:web
          instances:
            - node: web000000
              providerID: azure:////subscriptions/00000000-0000-0000-0000-000000000000/resourcegroups/My-RG/providers/microsoft.compute/virtualMachineScaleSets/web/virtualMachines/0
            - providerID: azure:///subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/my-rg/providers/Microsoft.Compute/virtualMachineScaleSets/Web/virtualMachines/1
  - azure: {do: resize, set: web, capacity: 3, instant: true}
  - event:
      specversion: "1.0"
      id: one
      source: /subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/My-Rg
      type: Microsoft.Resources.ResourceWriteSuccess
      subject: /subscriptions/00000000-0000-0000-0000-000000000000/resourcegroups/My-Rg/providers/Microsoft.Compute/virtualMachineScaleSets/WEB
    expect: {outcome: handled, pools: {web: {targetSize: 3}}}
