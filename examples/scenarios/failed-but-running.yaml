about: >
  Only an instance that never came up is a creation error, which the autoscaler deletes undrained.
  After kubernetes/autoscaler#5767.
settings: {scaling: true}
azure:
  - {do: createSet, set: "shop:web", capacity: 3, tags: {min: "0", max: "10"}}
steps:
  - azure: {do: failInstance, set: web, instance: "0", code: NetworkingInternalOperationError, power: running}
  - azure: {do: failInstance, set: web, instance: "1", noView: true}
  - azure: {do: failInstance, set: web, instance: "2", code: AllocationFailed}
  - wait: 31m
    expect:
      pools:
        web:
          expectedNodes: 3
          phases: {Running: 2, Failed: 1}
          errors: []
          warnings: [{contains: "Instance 0 is running, but"}, {contains: no power state}, {contains: may have run pods}]
      kubernetesEvents: {InstanceFailed: 3}
  - say: Having had a Node is remembered after the Node is gone.
    node: {name: web000002, delete: true}
    expect: {pools: {web: {errors: []}}}
  - say: A fake node that turns out to have a Node is refused.
    deleteNodes: {pool: web, instances: ["0"], fake: true}
    expect: {error: {contains: nobody has drained}, azure: {web: {deletes: 0}}}
