about: During a rollout, lower replicas could cost a Machine that nobody drained. The delete is refused until it is over.
settings: {scaling: true}
objects:
  - apiVersion: cluster.x-k8s.io/v1beta1
    kind: MachineDeployment
    metadata:
      name: web
      annotations:
        cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size: "0"
        cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: "5"
    spec: {replicas: 1}
  - apiVersion: cluster.x-k8s.io/v1beta1
    kind: Machine
    metadata: {name: old, labels: {cluster.x-k8s.io/deployment-name: web, cluster.x-k8s.io/set-name: web-1}}
    spec: {providerID: "example://old"}
    status: {nodeRef: {name: old}}
  - apiVersion: cluster.x-k8s.io/v1beta1
    kind: Machine
    metadata: {name: new, labels: {cluster.x-k8s.io/deployment-name: web, cluster.x-k8s.io/set-name: web-2}}
    spec: {providerID: "example://new"}
    status: {nodeRef: {name: new}}
  - {apiVersion: v1, kind: Node, metadata: {name: old}, spec: {providerID: "example://old"}}
  - {apiVersion: v1, kind: Node, metadata: {name: new}, spec: {providerID: "example://new"}}
steps:
  - deleteNodes: {pool: web, nodes: [new]}
    expect:
      error: {contains: "rolling out over MachineSets web-1, web-2"}
      pools: {web: {targetSize: 1, phases: {Running: 2}}}
  - say: The rollout ends by deleting the old Machine.
    object:
      apiVersion: cluster.x-k8s.io/v1beta1
      kind: Machine
      metadata: {name: old, labels: {cluster.x-k8s.io/deployment-name: web, cluster.x-k8s.io/set-name: web-1}, deletionTimestamp: "2026-01-05T10:00:00Z"}
      spec: {providerID: "example://old"}
      status: {nodeRef: {name: old}}
    expect: {nodes: {old: {annotations: {headcount.dev/phase: Deleting}}}}
  - deleteNodes: {pool: web, nodes: [new]}
    expect: {pools: {web: {targetSize: 0, phases: {Deleting: 2}}}}
  - wait: 1m
    expect: {pools: {web: {targetSize: 0, observedCapacity: 0}}}
