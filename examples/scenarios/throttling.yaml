about: >
  Copies of an event coalesce, Retry-After holds, and the last good record is served with its age.
  After Azure/AKS#1413 and kubernetes/autoscaler#2817.
settings: {scaling: true}
azure:
  - {do: createSet, set: "shop:web", capacity: 3, tags: {min: "0", max: "10"}}
  - {do: createSet, set: "shop:db", capacity: 1}
steps:
  - azure: {do: setTags, set: web, tags: {team: a}}
  - deliver: {copies: 500}
    expect: {azure: {web: {lists: 2}}}
  - azure: {do: resize, set: web, capacity: 5, instant: true}
  - azure: {do: failRequests, set: web, call: getSet, status: 429, retryAfter: 50s}
  - deliver: {copies: 500}
    expect: {outcome: handled, calls: {throttled: 1}, pools: {web: {targetSize: 3, warnings: {contains: last good record}}}}
  - increase: {pool: web, delta: 1}
    expect: {error: {contains: asked us to wait}, calls: {writes: 0}}
  - say: The other pool is not held up.
    azure: {do: resize, set: db, capacity: 2, instant: true}
  - deliver: {}
    expect: {pools: {db: {targetSize: 2}}}
  - wait: 49s
    expect: {pools: {web: {targetSize: 3, ageSeconds: 49}}, azure: {web: {lists: 2}}}
  - wait: 2s
    expect: {pools: {web: {targetSize: 5, warnings: []}}}
