about: >
  The quota has room for 5 of the 8 VMs that are needed. The pool says so beforehand, a partial request takes
  the 5, and a pool that shares the quota has lost them at once. A higher quota shows by the next sweep.
settings: {scaling: true}
azure:
  - {do: createSet, set: "shop:web", capacity: 2, tags: {min: "0", max: "20"}}
  - {do: createSet, set: "shop:batch", capacity: 1, size: Standard_D8s_v5, tags: {min: "0", max: "20"}}
  - {do: createSet, set: "shop:old", capacity: 1, size: Standard_D4s_v3, tags: {min: "0", max: "20"}}
  - {do: createSet, set: "shop:spot", capacity: 1, spot: Delete, tags: {min: "0", max: "20"}}
  - {do: setQuota, quota: standardDSv5Family, freeCores: 22}
  - {do: delayUsage, for: 2m}
steps:
  - expect:
      pools:
        web: {maxSize: 20, reachableSize: 7, limitedBy: {reason: Quota}, warnings: [], notes: {contains: can grow to 7}}
        batch: {reachableSize: 3}
        old: {reachableSize: 20, limitedBy: null}
        spot: {reachableSize: 20}
  - increase: {pool: web, delta: 8, partial: true, key: a}
    expect:
      azure: {web: {written: [7]}}
      calls: {writes: 1}
      pools:
        web: {targetSize: 7, reachableSize: 7, warnings: [{contains: The pool cannot grow}]}
        batch: {reachableSize: 1}
  - say: A repeat adds nothing, and a new request finds no room without asking Azure.
    increase: {pool: web, delta: 8, partial: true, key: a}
  - increase: {pool: batch, delta: 1, partial: true}
    expect: {error: {contains: QuotaExceeded}, calls: {writes: 1}}
  - say: Azure's usage does not show the new VMs yet.
    wait: 65s
    expect: {pools: {web: {reachableSize: 7}, batch: {reachableSize: 1}}, kubernetesEvents: {ScaleUpLimited: 2}}
  - join: web
    expect: {pools: {web: {timeToReady: {count: 5, within: {"60": 0, "90": 5}}}}}
  - wait: 1h
    expect: {pools: {web: {reachableSize: 7}}, kubernetesEvents: {ScaleUpLimited: 2}}
  - azure: {do: setQuota, quota: standardDSv5Family, freeCores: 400}
  - wait: 1m
    expect: {pools: {web: {reachableSize: 20, limitedBy: null, warnings: [], notes: null}, batch: {warnings: []}}}
  - increase: {pool: web, delta: 3}
    expect: {azure: {web: {written: [7, 10], scaledIn: 0}}}
