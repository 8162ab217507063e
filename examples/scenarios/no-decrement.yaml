about: In one batch, only the healthy instance counts the size down. Azure's next reading does the rest.
behaviours: [counted, lagging]
settings: {scaling: true}
azure:
  - {do: createSet, set: "shop:web", capacity: 5, tags: {min: "0", max: "10"}}
steps:
  - azure: {do: failInstance, set: web, instance: "0"}
  - node: {name: web000001, delete: true}
    expect: {pools: {web: {targetSize: 5, phases: {Failed: 1}}}}
  - deleteNodes: {pool: web, instances: ["1"], fake: true}
    expect: {pools: {web: {targetSize: 5, expectedNodes: 4}}}
  - wait: 2m
  - deleteNodes: {pool: web, nodes: [web000000, web000002]}
    expect: {pools: {web: {targetSize: 3, observedCapacity: 4, expectedNodes: 2}}}
  - wait: 2m
    expect: {pools: {web: {targetSize: 2, observedCapacity: 2}}}
