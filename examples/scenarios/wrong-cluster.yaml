about: >
  The kubeconfig is another cluster's, so no VM seems to have a Node and the autoscaler calls them all
  unregistered. Those that were running before headcount came are not deleted.
settings: {scaling: true}
behaviours: [counted, rollback]
noNodes: true
azure:
  - {do: createSet, set: "farm:barn", capacity: 2, tags: {min: "0", max: "5"}}
  - {do: failInstance, set: barn, instance: "1", code: NetworkingInternalOperationError, power: running}
steps:
  - increase: {pool: barn, delta: 1}
  - wait: 16m
    expect: {pools: {barn: {errors: []}}}
  - deleteNodes: {pool: barn, instances: ["0"], fake: true}
    expect: {error: {contains: look at the cluster that these VMs belong to}, azure: {barn: {deletes: 0}}}
  - wait: 1m
    expect: {pools: {barn: {warnings: {contains: "Instances 0, 1 are running, but no instance of the pool has a Node"}}}, kubernetesEvents: {NoNodes: 1}}
  - say: A VM that headcount saw arrive, and never saw register, may go.
    deleteNodes: {pool: barn, instances: ["2"], fake: true}
  - say: One Node shows that this is the right cluster.
    node: {name: barn000001, providerID: "azure:///subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/farm/providers/Microsoft.Compute/virtualMachineScaleSets/barn/virtualMachines/1"}
  - deleteNodes: {pool: barn, instances: ["0"], fake: true}
    expect: {azure: {barn: {deletes: 2}}, pools: {barn: {warnings: [{contains: its last operation failed}]}}}
  - say: A VM that came later is as safe once it has had a Node, should the kubeconfig change.
    increase: {pool: barn, delta: 1}
  - wait: 1m
  - join: barn
  - node: {name: barn000001, delete: true}
  - node: {name: barn000003, delete: true}
  - deleteNodes: {pool: barn, instances: ["3"], fake: true}
    expect: {error: {contains: no instance of pool}}
