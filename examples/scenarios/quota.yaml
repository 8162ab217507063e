about: >
  A write that Azure refuses at once returns that error, changes no size, and is not retried.
  After kubernetes/autoscaler#2607.
settings: {scaling: true}
azure:
  - {do: createSet, set: "shop:web", capacity: 2, tags: {min: "0", max: "20"}}
  - {do: setQuota, freeCores: 14}
steps:
  - increase: {pool: web, delta: 8}
    expect: {error: {contains: OperationNotAllowed}, pools: {web: {targetSize: 2, expectedNodes: 2}}}
  - wait: 10m
    expect: {calls: {writes: 1}, pools: {web: {targetSize: 2, history: {contains: increase by 8 failed}}}}
  - increase: {pool: web, delta: 1}
    expect: {azure: {web: {written: [3]}}}
