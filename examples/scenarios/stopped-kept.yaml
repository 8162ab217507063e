about: By default a deallocated VM stays, and the pool warns while that keeps it from growing.
settings: {scaling: true}
azure:
  - {do: createSet, set: "shop:spot", capacity: 3, spot: Deallocate, tags: {min: "0", max: "3"}}
steps:
  - azure: {do: evict, set: spot, instance: "0"}
  - node: {name: spot000000, ready: false}
  - wait: 10m
    expect: {azure: {spot: {deletes: 0}}, pools: {spot: {warnings: [{contains: "Instance 0 is stopped"}]}}, kubernetesEvents: {StoppedInstances: 1}}
  - azure: {do: setTags, set: spot, tags: {max: "5"}}
  - deliver: {}
    expect: {pools: {spot: {warnings: []}}}
