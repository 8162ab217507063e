about: >
  Another client writes 8 between our read of 5 and our write. 6 is never written.
  After kubernetes/autoscaler#2581.
settings: {scaling: true}
azure:
  - {do: createSet, set: "shop:web", capacity: 5, tags: {min: "0", max: "20"}}
  - {do: race, capacity: 8}
steps:
  - increase: {pool: web, delta: 1}
    expect:
      azure: {web: {written: [9], scaledIn: 0}}
      pools: {web: {targetSize: 9, history: {contains: "changed outside headcount: the capacity went from 5 to 8"}}}
