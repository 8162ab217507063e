about: A Node may outstay its VM for a while, and a delete may be slow. Only what lasts is reported.
settings: {scaling: true}
azure:
  - {do: createSet, set: "farm:barn", capacity: 3, tags: {min: "0", max: "5"}}
steps:
  - deleteNodes: {pool: barn, nodes: [barn000000, barn000001]}
  - wait: 1m
    expect: {pools: {barn: {warnings: []}}, nodes: {barn000000: {annotations: {headcount.dev/phase: Gone}}}, kubernetesEvents: {InstanceGone: null}}
  - node: {name: barn000000, delete: true}
  - wait: 6m
    expect: {pools: {barn: {warnings: [The VM of Node barn000001 no longer exists. Delete the Node with kubectl.]}}, kubernetesEvents: {InstanceGone: 1}}
  - node: {name: barn000001, delete: true}
  - azure: {do: slowDeletes, for: 24h}
  - deleteNodes: {pool: barn, nodes: [barn000002]}
  - wait: 14m
    expect: {pools: {barn: {warnings: []}}}
  - wait: 3m
    expect: {pools: {barn: {warnings: [{contains: Instance 2 is still being deleted}]}}, kubernetesEvents: {SlowDelete: 1}}
