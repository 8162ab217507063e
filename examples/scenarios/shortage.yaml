about: >
  Four pools share a size and a zone that is sold out. After one failure none of them is offered,
  and a fifth is. The memory stops no delete, and ends with time or with a success.
settings: {scaling: true}
azure:
  - {do: createSet, set: "shop:a", capacity: 1, zones: ["1"], tags: {min: "0", max: "20"}}
  - {do: createSet, set: "shop:b", capacity: 2, zones: ["1"], tags: {min: "0", max: "20"}}
  - {do: createSet, set: "shop:c", capacity: 0, zones: ["1"], tags: {min: "0", max: "20"}}
  - {do: createSet, set: "other:d", capacity: 0, zones: ["1"], tags: {min: "0", max: "20"}}
  - {do: createSet, set: "shop:e", capacity: 0, zones: ["2"], tags: {min: "0", max: "20"}}
  - {do: createSet, set: "shop:wide", capacity: 0, zones: ["1", "2"], tags: {min: "0", max: "20"}}
  - {do: createSet, set: "shop:spot", capacity: 0, spot: Delete, zones: ["1"], tags: {min: "0", max: "20"}}
  - {do: sellOut, size: Standard_D4s_v5, zones: ["1"], spot: false}
steps:
  - increase: {pool: a, delta: 2}
  - wait: 10s
    expect:
      pools:
        a: {expectedNodes: 3, reachableSize: 3, scaleUpError: {code: ZonalAllocationFailed}, warnings: {contains: last scale-up failed}}
        b: {reachableSize: 2, limitedBy: {reason: Shortage, message: {contains: "shop:a"}}}
        c: {reachableSize: 0}
        d: {reachableSize: 0}
        e: {reachableSize: 20, warnings: []}
        wide: {reachableSize: 20}
        spot: {reachableSize: 20}
      kubernetesEvents: {ScaleUpFailed: 1}
  - deleteNodes: {pool: a, failed: true}
    expect: {pools: {a: {expectedNodes: 1, reachableSize: 1}}}
  - increase: {pool: e, delta: 2}
  - deleteNodes: {pool: b, nodes: [b000001]}
    expect: {pools: {b: {expectedNodes: 1, reachableSize: 1, scaleDownFloor: null}}}
  - say: A success in another zone proves nothing.
    wait: 2m
    expect: {pools: {e: {phases: {Running: 2}}, c: {reachableSize: 0}}}
  - wait: 1m
    expect: {pools: {a: {reachableSize: 20, scaleUpError: {class: OutOfResources}}, c: {reachableSize: 20, warnings: []}}}
  - increase: {pool: c, delta: 1}
  - wait: 10s
    expect: {pools: {d: {reachableSize: 0}}}
  - azure: {do: clearFaults}
  - increase: {pool: a, delta: 2}
  - wait: 20s
    expect: {pools: {a: {scaleUpError: null, warnings: []}, d: {reachableSize: 20}}}
