about: >
  The minimum protects healthy instances only, and deleting a failed one counts nothing down.
  After Azure/AKS#5488.
settings: {scaling: true}
azure:
  - {do: createSet, set: "shop:web", capacity: 2, tags: {min: "3", max: "10"}}
  - {do: failCreates, code: AllocationFailed}
steps:
  - increase: {pool: web, delta: 1}
  - wait: 10s
    expect: {pools: {web: {expectedNodes: 3, errors: [OutOfResources/AllocationFailed]}}}
  - deleteNodes: {pool: web, failed: true}
    expect: {pools: {web: {expectedNodes: 2, phases: {Running: 2}}}}
  - wait: 10s
    expect: {pools: {web: {expectedNodes: 2}}}
  - increase: {pool: web, delta: 1}
  - wait: 2m
    expect: {pools: {web: {targetSize: 3, phases: {Running: 3, Failed: 0}}}, azure: {web: {instances: 3}}}
