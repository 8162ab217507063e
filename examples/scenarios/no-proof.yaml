about: While the cluster cannot be read, nothing is reported or deleted as a creation error.
behaviours: [counted, uncounted, lagging]
settings: {scaling: true}
azure:
  - {do: createSet, set: "shop:web", capacity: 1, tags: {min: "0", max: "10"}}
  - {do: failCreates, code: OSProvisioningTimedOut}
steps:
  - clusterDown: true
  - increase: {pool: web, delta: 1}
  - wait: 20s
    expect: {pools: {web: {phases: {Failed: 1}, errors: [], warnings: {contains: cluster could not be read}}}}
  - deleteNodes: {pool: web, instances: ["1"], fake: true}
    expect: {error: {contains: no proof}, azure: {web: {deletes: 0}}}
  - clusterDown: false
  - wait: 1m
    expect: {pools: {web: {errors: [Other/OSProvisioningTimedOut], problems: [{reason: InstanceFailed}]}}}
