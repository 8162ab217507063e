about: Azure lets an explicit delete take an instance that is protected from scale-in. headcount does not. After Azure/AKS#3509.
settings: {scaling: true}
azure:
  - {do: createSet, set: "farm:barn", capacity: 3, tags: {min: "0", max: "5"}}
steps:
  - azure: {do: protect, set: barn, instance: "1"}
  - say: The minimum keeps its Node until the annotation is seen to be there.
    deliver: {}
    expect: {pools: {barn: {scaleDownFloor: 3}}}
  - sweep: true
    expect:
      pools: {barn: {scaleDownFloor: null, warnings: [{contains: Instance 1 is protected}]}}
      nodes: {barn000001: {annotations: {cluster-autoscaler.kubernetes.io/scale-down-disabled: "true"}}, barn000000: {annotations: {cluster-autoscaler.kubernetes.io/scale-down-disabled: null}}}
      kubernetesEvents: {InstanceProtected: 1}
  - deleteNodes: {pool: barn, nodes: [barn000000, barn000001]}
    expect: {error: {contains: protectionPolicy}, azure: {barn: {deletes: 0}}}
  - say: Where someone else holds the annotation, only the minimum can keep the Node.
    node: {name: barn000001, annotations: {cluster-autoscaler.kubernetes.io/scale-down-disabled: "false"}}
    expect: {pools: {barn: {scaleDownFloor: 3}}}
  - azure: {do: unprotect, set: barn, instance: "1"}
  - deleteNodes: {pool: barn, nodes: [barn000001]}
    expect: {pools: {barn: {scaleDownFloor: null, warnings: []}}}
