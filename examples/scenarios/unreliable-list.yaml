about: A group's list that lags undoes no newer reading, and one that fails does not leave its pools unread.
azure:
  - {do: createSet, set: "shop:web", capacity: 3}
steps:
  - azure: {do: resize, set: web, capacity: 5, instant: true}
  - deliver: {}
  - azure: {do: misreportCapacity, call: listSets, capacity: 3}
  - sweep: true
    expect: {pools: {web: {targetSize: 5}}}
  - azure: {do: failRequests, call: listSets, status: 500, count: -1}
  - azure: {do: resize, set: web, capacity: 6, instant: true}
  - wait: 4m
    expect: {pools: {web: {targetSize: 6}}, notices: [{kind: Group, reason: NotRead}], kubernetesEvents: {NotRead: 1}}
