about: >
  Deletes that fail never wear the size down, so a later increase cannot shrink the set.
  After kubernetes/autoscaler#7432.
settings: {scaling: true}
azure:
  - {do: createSet, set: "shop:web", capacity: 10, tags: {min: "0", max: "20"}}
  - {do: failDeletes, count: 3}
steps:
  - say: An accepted delete counts down at once, and only once.
    deleteNodes: {pool: web, nodes: [web000000, web000001]}
    expect: {pools: {web: {targetSize: 8, expectedNodes: 8}}}
  - deleteNodes: {pool: web, nodes: [web000000, web000001]}
    expect: {pools: {web: {targetSize: 8}}, azure: {web: {deletes: 1}}}
  - say: Its failure undoes that.
    wait: 15s
    expect: {pools: {web: {targetSize: 10, phases: {Running: 10}, history: {contains: "delete of instance 0, 1 failed"}}}}
  - deleteNodes: {pool: web, nodes: [web000000, web000001]}
  - wait: 15s
  - deleteNodes: {pool: web, nodes: [web000000, web000001]}
  - wait: 15s
    expect: {pools: {web: {targetSize: 10}}, azure: {web: {deletes: 3}}}
  - increase: {pool: web, delta: 1}
    expect: {azure: {web: {written: [11], scaledIn: 0}}}
