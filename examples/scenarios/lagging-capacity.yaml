about: >
  The capacity shows a deleted instance for a while. The minimum holds all the same, and an
  eviction in that time is noticed. After kubernetes/autoscaler#3510 and #4787.
behaviours: [lagging, counted, uncounted, rollback]
settings: {scaling: true}
azure:
  - {do: createSet, set: "shop:web", capacity: 3, spot: Delete, tags: {min: "2", max: "10"}}
steps:
  - deleteNodes: {pool: web, nodes: [web000000, web000001]}
    expect: {error: {contains: below its minimum of 2}, azure: {web: {deletes: 0}}}
  - deleteNodes: {pool: web, nodes: [web000000]}
  - wait: 10s
    expect: {pools: {web: {targetSize: 2, expectedNodes: 2}}}
  - deleteNodes: {pool: web, nodes: [web000001]}
    expect: {error: {contains: below its minimum of 2}}
  - azure: {do: evict, set: web, instance: "2"}
  - node: {name: web000002, ready: false}
    expect: {pools: {web: {targetSize: 1, expectedNodes: 1}}}
  - say: The finished delete is not bought back.
    increase: {pool: web, delta: 1}
    expect: {azure: {web: {written: [2]}}, pools: {web: {targetSize: 2}}}
  - azure: {do: evict, set: web, instance: "1"}
  - say: The set is Updating now, which hides nothing.
    node: {name: web000001, ready: false}
    expect: {pools: {web: {targetSize: 1, expectedNodes: 1}}}
