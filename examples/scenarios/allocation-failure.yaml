about: >
  An allocation failure shows within the autoscaler's ten-second loop, with no event, whether Azure
  lists a Failed instance or nothing at all. After kubernetes/autoscaler#8323.
behaviours: [rollback, counted, uncounted, lagging]
settings: {scaling: true}
azure:
  - {do: createSet, set: "shop:gpu", capacity: 1, tags: {min: "0", max: "10"}}
  - {do: failCreates, code: OverconstrainedAllocationRequest}
steps:
  - increase: {pool: gpu, delta: 2}
    expect: {pools: {gpu: {targetSize: 3, expectedNodes: 3, phases: {Pending: 2}}}}
  - wait: 8s
    expect:
      pools: {gpu: {expectedNodes: 3, errors: [OutOfResources/OverconstrainedAllocationRequest, OutOfResources/OverconstrainedAllocationRequest]}}
  - say: The failures stay until the autoscaler deletes them, which touches no healthy VM.
    wait: 40m
    expect: {pools: {gpu: {expectedNodes: 3}}}
  - deleteNodes: {pool: gpu, failed: true}
    expect: {pools: {gpu: {expectedNodes: 1}}}
  - wait: 2m
    expect: {pools: {gpu: {targetSize: 1, expectedNodes: 1, warnings: []}}, azure: {gpu: {instances: 1}}}
