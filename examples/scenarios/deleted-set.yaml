about: >
  Only confirmed absence removes a Node, and then the polling ends.
  After kubernetes/kubernetes#95288 and Azure/AKS#1808.
settings: {deleteGoneNodes: true}
azure:
  - {do: createSet, set: "shop:web", capacity: 2}
steps:
  - wait: 5m
  - azure: {do: deleteSet, set: web}
  - azure: {do: failRequests, status: 403, count: -1}
  - node: {name: web000000, ready: false}
  - wait: 5m
    expect: {pools: {web: {targetSize: 2}}, nodes: {web000000: {shutdown: false}}}
  - azure: {do: clearFaults}
  - say: The Node that is still Ready stays, and is reported.
    wait: 2m
    expect: {pools: {web: null}, nodes: {web000000: null}, notices: [{name: web000001, reason: InstanceGone}]}
  - node: {name: web000001, ready: false}
  - wait: 2m
    expect: {nodes: {web000001: null}, notices: []}
