about: Only sets with the discovery tags are tracked, and only some of those may be scaled.
settings: {scaling: true, deleteGoneNodes: true, discoveryTags: {cluster: shop}}
azure:
  - {do: createSet, set: "shop:web", capacity: 1, tags: {Cluster: shop, min: "0", max: "5"}}
  - {do: createSet, set: "shop:unbounded", capacity: 1, tags: {cluster: shop}}
  - {do: createSet, set: "shop:aks", capacity: 1, tags: {cluster: shop, min: "0", max: "5", aks-managed-poolName: aks}}
  - {do: createSet, set: "shop:foreign", capacity: 1, tags: {min: "0", max: "5"}}
steps:
  - azure: {do: resize, set: foreign, capacity: 2, instant: true}
  - deliver: {}
    expect: {pools: {foreign: null}, azure: {foreign: {lists: 0}}, nodes: {foreign000000: {annotations: {headcount.dev/pool: null}}}}
  - increase: {pool: "shop:foreign", delta: 1}
    expect: {error: {contains: there is no pool}}
  - increase: {pool: unbounded, delta: 1}
    expect: {error: {contains: not offered for scaling}}
  - increase: {pool: aks, delta: 1}
    expect: {error: {contains: scaled by AKS}}
  - deleteNodes: {pool: web, nodes: [foreign000000]}
    expect: {error: {contains: is not in pool}, calls: {writes: 0}}
  - say: A new set is found by its event.
    azure: {do: createSet, set: "shop:new", capacity: 2, tags: {cluster: shop}}
  - deliver: {}
    expect: {pools: {new: {targetSize: 2}}}
  - say: A set that loses its tag is let go, and is not taken for gone.
    node: {name: web000000, ready: false}
  - azure: {do: removeTags, set: web, keys: [Cluster]}
  - wait: 10m
    expect: {pools: {web: null}, nodes: {web000000: {annotations: {headcount.dev/pool: null}}}}
