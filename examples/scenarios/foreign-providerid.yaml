about: >
  Ready Nodes carry their distribution's own providerID scheme, so the autoscaler calls their VMs
  unregistered and asks to delete them undrained. After kubernetes/autoscaler#4995.
settings: {scaling: true}
noNodes: true
azure:
  - {do: createSet, set: "farm:barn", capacity: 2, tags: {min: "2", max: "5"}}
steps:
  - node: {name: barn000000, providerID: "rke2://barn000000", ready: true}
  - node: {name: barn000001, providerID: "rke2://barn000001", ready: true}
  - wait: 16m
    expect:
      pools: {barn: {warnings: [{contains: "Nodes barn000000, barn000001 seem to run on VMs of this pool, but have another providerID"}]}}
      nodes: {barn000000: {annotations: {headcount.dev/pool: null}}}
      kubernetesEvents: {ProviderIDMismatch: 1}
  - deleteNodes: {pool: barn, instances: ["0", "1"], fake: true}
    expect: {error: {contains: barn00000}, azure: {barn: {deletes: 0}}}
  - wait: 1m
    expect: {azure: {barn: {instances: 2}}}
