about: Each page of a large set costs a call. Scale-ups in a row still meet no 429, and a throttled list recovers.
behaviours: [counted]
settings: {scaling: true}
noNodes: true
azure:
  - {do: createSet, set: "shop:web", capacity: 900, tags: {min: "0", max: "1000"}}
steps:
  - wait: 5m
  - increase: {pool: web, delta: 1}
  - wait: 10s
  - increase: {pool: web, delta: 1}
  - wait: 5m
    expect: {calls: {throttled: 0}, pools: {web: {phases: {Running: 902}, operations: []}}}
  - azure: {do: failRequests, call: listVMs, page: 9, status: 429, retryAfter: 6s}
  - azure: {do: resize, set: web, capacity: 903, instant: true}
  - wait: 5m
    expect: {calls: {throttled: 1}, pools: {web: {phases: {Running: 903}, warnings: []}}}
