about: >
  A Flexible set grows, shrinks and follows events, though its VMs' IDs name no set.
  After kubernetes/autoscaler#5334.
settings: {scaling: true}
azure:
  - {do: createSet, set: "shop:flex", capacity: 2, flexible: true, tags: {min: "0", max: "10"}}
  - {do: createSet, set: "shop:other", capacity: 1, flexible: true, tags: {min: "0", max: "10"}}
steps:
  - increase: {pool: flex, delta: 2}
  - wait: 10s
  - join: flex
    expect: {pools: {flex: {phases: {Running: 4}}}, nodes: {flex000003: {annotations: {headcount.dev/pool: "shop:flex"}}}}
  - deleteNodes: {pool: flex, nodes: [flex000000, other000000]}
    expect: {error: {contains: "is not in pool shop:flex"}, calls: {writes: 1}}
  - deleteNodes: {pool: flex, nodes: [flex000000]}
  - wait: 50s
  - deleteNodes: {pool: flex, nodes: [flex000000]}
    expect: {pools: {flex: {targetSize: 3}}, azure: {flex: {instances: 3, deletes: 1}}}
  - deliver: {loss: 1}
  - azure: {do: deleteInstance, set: flex, instance: flex000001, instant: true}
  - deliver: {}
    expect: {pools: {flex: {expectedNodes: 2}, other: {expectedNodes: 1}}}
