about: A new VM gets the instance ID of one that was just deleted. Its vmId shows that it is another, and it inherits nothing.
behaviours: [counted, uncounted, lagging]
settings: {scaling: true}
azure:
  - {do: createSet, set: "farm:barn", capacity: 3, numbering: reuse, tags: {min: "0", max: "5"}}
steps:
  - deleteNodes: {pool: barn, nodes: [barn000002]}
  - say: headcount hears nothing from Azure while the VM goes and its successor fails.
    azure: {do: failRequests, status: 503, count: -1}
  - wait: 5s
  - azure: {do: failCreates, code: AllocationFailed}
  - azure: {do: resize, set: barn, capacity: 3, instant: true}
  - azure: {do: clearFaults}
  - say: The old Node is still there, and could be the new VM.
    wait: 30s
    expect: {pools: {barn: {phases: {Running: 2, Failed: 1, Deleting: 0}, errors: [], operations: []}}}
  - node: {name: barn000002, delete: true}
    expect: {pools: {barn: {errors: [OutOfResources/AllocationFailed]}}}
  - wait: 10m
    expect: {pools: {barn: {expectedNodes: 3, problems: [{reason: InstanceFailed}]}}, azure: {barn: {deletes: 1}}}
