about: >
  Evictions lower the capacity by themselves. They are noticed by a health event, by a Node event,
  or with no event at all. After kubernetes/autoscaler#7373 and Azure/AKS#3463.
azure:
  - {do: createSet, set: "shop:spot", capacity: 9, spot: Delete, tags: {min: "0", max: "20"}}
steps:
  - say: With a health event.
    azure: {do: evict, set: spot, instance: "0", notify: true}
  - azure: {do: evict, set: spot, instance: "1", notify: true}
  - deliver: {}
    expect: {outcome: handled, pools: {spot: {targetSize: 7, expectedNodes: 7}}}
  - say: With only a Node event.
    azure: {do: evict, set: spot, instance: "2"}
  - node: {name: spot000002, ready: false}
    expect: {pools: {spot: {targetSize: 6}}, nodes: {spot000002: {annotations: {headcount.dev/phase: Gone}}}}
  - say: With no event.
    azure: {do: evict, set: spot, instance: "3"}
  - wait: 1m
    expect: {pools: {spot: {targetSize: 5, expectedNodes: 5}}}
  - say: A notice of preemption starts rechecks, which catch the VM going ten seconds later.
    node: {name: spot000004, preempted: true}
    expect: {pools: {spot: {warnings: {contains: spot000004 is about to be preempted}}}}
  - wait: 10s
  - azure: {do: evict, set: spot, instance: "4"}
  - wait: 15s
    expect: {pools: {spot: {targetSize: 4}}}
