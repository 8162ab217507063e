about: A Machine fails while provisioning. The autoscaler is told at once, and deleting it lowers replicas once.
settings: {scaling: true}
objects:
  - apiVersion: cluster.x-k8s.io/v1beta2
    kind: MachineDeployment
    metadata:
      name: web
      namespace: shop
      annotations:
        cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size: "0"
        cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: "5"
        cluster.x-k8s.io/autoscaling-options-scaledownunneededtime: 20m
        capacity.cluster-autoscaler.kubernetes.io/cpu: "4"
        capacity.cluster-autoscaler.kubernetes.io/memory: 16Gi
    spec: {replicas: 1}
  - apiVersion: cluster.x-k8s.io/v1beta2
    kind: Machine
    metadata: {name: web-a, namespace: shop, labels: {cluster.x-k8s.io/deployment-name: web}}
    spec: {providerID: "example://web-a"}
    status: {nodeRef: {name: web-a}}
  - {apiVersion: v1, kind: Node, metadata: {name: web-a}, spec: {providerID: "example://web-a"}}
steps:
  - say: The MachineDeployment is a pool, and its option has reached its Node.
    expect:
      pools: {web: {targetSize: 1, template: {capacity: {memory: 16Gi}}}}
      nodes: {web-a: {annotations: {headcount.dev/autoscaling-options-scaledownunneededtime: 20m0s}}}
  - increase: {pool: web, delta: 1}
    expect: {pools: {web: {targetSize: 2, phases: {Pending: 1}}}}
  - say: The new Machine fails. That is a creation error, and lowers nothing.
    object:
      apiVersion: cluster.x-k8s.io/v1beta2
      kind: Machine
      metadata: {name: web-b, namespace: shop, labels: {cluster.x-k8s.io/deployment-name: web}}
      status: {deprecated: {v1beta1: {failureReason: CreateError, failureMessage: The zone has no capacity.}}}
    expect: {pools: {web: {targetSize: 2, expectedNodes: 2, errors: [Other/ProvisioningFailed]}}}
  - say: The autoscaler deletes it, while the machine controller is down.
    deleteNodes: {pool: web, failed: true}
  - wait: 10m
    expect: {pools: {web: {targetSize: 1, observedCapacity: 1, phases: {Running: 1, Deleting: 1}}}}
  - say: Asking again lowers nothing.
    deleteNodes: {pool: web, instances: [web-b], fake: true}
  - say: The controller is back, and removes the Machine.
    object:
      apiVersion: cluster.x-k8s.io/v1beta2
      kind: Machine
      metadata: {name: web-b, namespace: shop, labels: {cluster.x-k8s.io/deployment-name: web}, deletionTimestamp: "2026-01-05T10:10:00Z", finalizers: []}
    expect: {pools: {web: {targetSize: 1, observedCapacity: 1, phases: {Running: 1, Deleting: 0}}}}
