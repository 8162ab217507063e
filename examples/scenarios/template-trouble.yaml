about: >
  An empty pool without a template cannot grow, and the cluster is told. A warning about
  a restricted size ends within hours of the restriction, though the set has not changed.
settings: {scaling: true}
azure:
  - {do: createSet, set: "shop:mixed", capacity: 0, size: Mix, flexible: true, tags: {min: "0", max: "5"}}
  - {do: addSKU, size: Standard_NC6s_v3, restricted: true}
  - {do: createSet, set: "shop:gpu", capacity: 0, size: Standard_NC6s_v3, tags: {min: "0", max: "5"}}
steps:
  - wait: 20m
    expect:
      pools: {mixed: {warnings: [{contains: cannot scale from zero}]}, gpu: {limitedBy: {reason: Restricted}}}
      kubernetesEvents: {NoTemplate: 1}
  - azure: {do: addSKU, size: Standard_NC6s_v3}
  - wait: 2h
    expect: {pools: {gpu: {reachableSize: 5, warnings: []}}, kubernetesEvents: {NoTemplate: 1}}
