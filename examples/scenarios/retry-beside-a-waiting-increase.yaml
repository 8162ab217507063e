about: >
  An increase waits for the room of a delete that was superseded. Its reads use up the pool's budget
  for background reads, and the delete is sent again all the same.
settings: {scaling: true}
azure:
  - {do: createSet, set: "shop:web", capacity: 4, tags: {min: "0", max: "4"}}
  - {do: displaceDeletes}
steps:
  - deleteNodes: {pool: web, nodes: [web000003]}
  - azure: {do: failRequests, call: delete, status: 409, code: Conflict, count: -1}
  - wait: 30s
  - increase: {pool: web, delta: 1, async: true}
  - wait: 1m
    expect: {azure: {web: {capacity: 4}}, pools: {web: {phases: {Deleting: 1, Pending: 1}}}}
  - azure: {do: clearFaults}
  - wait: 8m
    expect: {nodes: {web000003: {annotations: {headcount.dev/phase: Gone}}}, pools: {web: {phases: {Running: 4}, operations: []}}}
