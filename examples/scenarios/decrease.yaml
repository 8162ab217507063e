about: Decrease gives up only capacity that has no instance, and what it gave up does not come back.
settings: {scaling: true}
azure:
  - {do: createSet, set: "shop:web", capacity: 2, tags: {min: "0", max: "10"}}
  - {do: delayListing, for: 1h}
steps:
  - decrease: {pool: web, delta: 1}
    expect: {error: {contains: no capacity without an instance}}
  - increase: {pool: web, delta: 2}
  - wait: 15m
    expect: {pools: {web: {expectedNodes: 4, phases: {Pending: 2}}}}
  - decrease: {pool: web, delta: 3}
    expect: {pools: {web: {expectedNodes: 2}}, azure: {web: {written: [4], instances: 4}}}
  - wait: 35m
    expect: {pools: {web: {expectedNodes: 2, warnings: {contains: nothing lists or waits for}}}}
  - say: If the instances turn up after all, they count.
    wait: 45m
    expect: {pools: {web: {expectedNodes: 4, warnings: []}}}
  - say: Capacity that was given up does not lock the pool at its maximum.
    azure: {do: delayListing, for: 1h}
  - increase: {pool: web, delta: 6}
  - wait: 15m
  - decrease: {pool: web, delta: 6}
  - increase: {pool: web, delta: 1}
    expect: {pools: {web: {expectedNodes: 5}}, azure: {web: {written: [4, 10, 10], scaledIn: 0}}}
