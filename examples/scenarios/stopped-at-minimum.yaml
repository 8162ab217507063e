about: >
  The autoscaler counts a deallocated VM toward the minimum, and would drain a healthy Node that
  headcount then refuses to delete. It is told first.
settings: {scaling: true}
azure:
  - {do: createSet, set: "farm:barn", capacity: 4, tags: {min: "2", max: "5"}}
steps:
  - azure: {do: deallocate, set: barn, instance: "3"}
  - say: Three work, so one may go. The autoscaler's minimum allows no more.
    node: {name: barn000003, ready: false}
    expect: {pools: {barn: {minSize: 2, scaleDownFloor: 3, warnings: []}}, nodes: {barn000000: {annotations: {cluster-autoscaler.kubernetes.io/scale-down-disabled: null}}}}
  - deleteNodes: {pool: barn, nodes: [barn000002]}
    expect: {pools: {barn: {expectedNodes: 3, scaleDownFloor: 3}}}
  - say: Once the two that are left are annotated, it is free to remove the stopped one.
    wait: 2m
    expect:
      pools: {barn: {scaleDownFloor: null, warnings: [{contains: "Instance 3 is stopped or failed"}]}}
      nodes: {barn000000: {annotations: {cluster-autoscaler.kubernetes.io/scale-down-disabled: "true"}}, barn000001: {annotations: {cluster-autoscaler.kubernetes.io/scale-down-disabled: "true"}}, barn000003: {annotations: {cluster-autoscaler.kubernetes.io/scale-down-disabled: null}}}
      kubernetesEvents: {AtMinimum: 1}
  - deleteNodes: {pool: barn, nodes: [barn000003]}
  - wait: 1m
    expect: {pools: {barn: {warnings: []}}, nodes: {barn000000: {annotations: {cluster-autoscaler.kubernetes.io/scale-down-disabled: null}}}}
  - say: Nobody can drain a VM that never registers, so it does not hold the minimum up.
    increase: {pool: barn, delta: 1}
  - azure: {do: deallocate, set: barn, instance: "1"}
  - node: {name: barn000001, ready: false}
  - wait: 20m
    expect: {pools: {barn: {phases: {Running: 2, Stopped: 1}, scaleDownFloor: null}}}
