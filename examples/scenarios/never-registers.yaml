about: >
  New VMs come up, but no Node registers, and the autoscaler gives up on them. Azure reports no error,
  yet the scale-up has failed. Only a new Node ends that, since the next VM may fare no better.
settings: {scaling: true}
azure:
  - {do: createSet, set: "shop:web", capacity: 1, tags: {min: "0", max: "20"}}
steps:
  - increase: {pool: web, delta: 1}
  - wait: 15m
  - deleteNodes: {pool: web, instances: ["1"], fake: true}
  - wait: 5m
    expect:
      pools: {web: {reachableSize: 20, scaleUpError: {code: NodeNotRegistered}, warnings: [{contains: last scale-up failed}]}}
      kubernetesEvents: {ScaleUpFailed: 1}
  - increase: {pool: web, delta: 1}
  - wait: 2m
    expect: {pools: {web: {phases: {Running: 2}, scaleUpError: {code: NodeNotRegistered}}}}
  - join: web
    expect: {pools: {web: {scaleUpError: null, warnings: []}}}
