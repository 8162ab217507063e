about: >
  A tainted Node without a providerID is matched by name, through failed look-ups and a VM that is
  not listed yet. After Azure/aks-engine#3495.
settings: {initializeNodes: true, scaling: true}
azure:
  - {do: createSet, set: "shop:web", capacity: 1, zones: ["2"], tags: {min: "0", max: "5"}}
steps:
  - azure: {do: delayListing, for: 20s}
  - azure: {do: resize, set: web, capacity: 2}
  - azure: {do: failRequests, call: getVM, status: 500, count: 2}
  - node: {name: web000001, uninitialized: true}
    expect: {nodes: {web000001: {uninitialized: true, providerID: ""}}}
  - wait: 3m
    expect: {nodes: {web000001: {uninitialized: false, providerID: {contains: web/virtualMachines/1}, annotations: {headcount.dev/pool: "shop:web"}}}}
  - say: One that fits no instance keeps its taint, and is reported.
    node: {name: stranger, uninitialized: true}
  - wait: 6m
    expect: {nodes: {stranger: {uninitialized: true}}, kubernetesEvents: {NodeUninitialized: 1}}
  - say: A throttled look-up holds up no scaling.
    azure: {do: resize, set: web, capacity: 3, instant: true}
  - azure: {do: failRequests, call: getNIC, status: 429, retryAfter: 5m}
  - node: {name: web000002, uninitialized: true}
    expect: {calls: {throttled: 1}}
  - increase: {pool: web, delta: 1}
