about: Two evicted VMs cannot be deleted. Trying again is no new eviction, so the pool is soon offered again.
settings: {scaling: true}
azure:
  - {do: createSet, set: "shop:spot", capacity: 3, spot: Deallocate, tags: {min: "0", max: "10", k8s.io_cluster-autoscaler_node-template_autoscaling-options_stoppedinstances: replace}}
  - {do: failDeletes, set: spot, count: -1}
steps:
  - azure: {do: evict, set: spot, instance: "0"}
  - azure: {do: evict, set: spot, instance: "1"}
  - node: {name: spot000000, ready: false}
  - node: {name: spot000001, ready: false}
  - wait: 30s
    expect: {pools: {spot: {limitedBy: {reason: Shortage}}}}
  - wait: 10m
    expect: {azure: {spot: {instances: 3}}, pools: {spot: {reachableSize: 10}}}
  - say: Once they fill the maximum, the warning does not advise the option that the pool has already.
    azure: {do: setTags, set: spot, tags: {max: "3"}}
  - azure: {do: protect, set: spot, instance: "0"}
  - azure: {do: protect, set: spot, instance: "1"}
  - wait: 3m
    expect: {pools: {spot: {warnings: {contains: "stoppedinstances is set to replace, but"}}}}
