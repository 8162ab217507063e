apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata:
      name: aks-gpu-vmss000000
      creationTimestamp: "2026-01-05T09:00:00Z"
    spec:
      providerID: azure:///subscriptions/11111111-2222-3333-4444-555555555555/resourceGroups/mc_shop_prod_westeurope/providers/Microsoft.Compute/virtualMachineScaleSets/aks-gpu-vmss/virtualMachines/0
    status:
      conditions:
        - type: Ready
          status: "True"
  - apiVersion: v1
    kind: Node
    metadata:
      name: aks-gpu-vmss000001
      creationTimestamp: "2026-01-05T09:00:00Z"
    spec:
      providerID: azure:///subscriptions/11111111-2222-3333-4444-555555555555/resourceGroups/mc_shop_prod_westeurope/providers/Microsoft.Compute/virtualMachineScaleSets/aks-gpu-vmss/virtualMachines/1
    status:
      conditions:
        - type: Ready
          status: "Unknown"
