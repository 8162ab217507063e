about: >
  Without "label:", min and max are tags to look for. A setting that matches nothing is a notice for as
  long as that lasts, but a group that cannot be listed proves nothing.
settings: {discovery: "scaled=yes,min=1,max=7", bounds: "0:5:barn"}
azure:
  - {do: createSet, set: "farm:barn", capacity: 2, tags: {scaled: "yes"}}
  - {do: failRequests, call: listSets, status: 500, count: -1}
steps:
  - wait: 10m
    expect: {notices: [{reason: NotRead}], kubernetesEvents: {SettingMatchesNothing: null}}
  - azure: {do: clearFaults}
  - wait: 10m
    expect:
      pools: {barn: null}
      notices:
        - {name: HEADCOUNT_BOUNDS, message: {contains: That scale set lacks a tag}}
        - {name: HEADCOUNT_DISCOVERY_TAGS, message: {contains: 'start the setting with "label:"'}}
      kubernetesEvents: {SettingMatchesNothing: 2}
  - azure: {do: setTags, set: barn, tags: {min: "1", max: "7"}}
  - wait: 2m
    expect: {notices: [], pools: {barn: {minSize: 0, maxSize: 5}}}
