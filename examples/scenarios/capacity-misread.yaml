about: >
  One reply shows a set of 90 with capacity 0, or with none. The list knows better.
  After kubernetes/autoscaler#9452.
settings: {scaling: true}
azure:
  - {do: createSet, set: "shop:web", capacity: 90, tags: {min: "0", max: "200"}}
steps:
  - azure: {do: setTags, set: web, tags: {team: shop}}
  - azure: {do: misreportCapacity, capacity: 0}
  - say: The disagreement is a warning, and the autoscaler is still told of 90.
    sweep: true
    expect: {pools: {web: {expectedNodes: 90, warnings: ["The capacity is 0, but 90 instances are listed."]}}}
  - azure: {do: misreportCapacity, capacity: 0}
  - increase: {pool: web, delta: 1}
    expect: {azure: {web: {written: [91], scaledIn: 0}}, pools: {web: {warnings: {contains: went by the list}}}}
  - wait: 1m
  - azure: {do: misreportCapacity, count: 2}
  - increase: {pool: web, delta: 1}
    expect: {azure: {web: {written: [91, 92], scaledIn: 0}}}
  - wait: 1m
  - say: A true drop to 0 is accepted.
    azure: {do: resize, set: web, capacity: 0, instant: true}
  - wait: 2m
    expect: {pools: {web: {targetSize: 0, expectedNodes: 0}}}
