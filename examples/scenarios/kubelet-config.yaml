about: The guarded KubeletConfig gets the empty suffix only while that is safe, and a later duplicate is reported.
settings: {kubeletConfig: dynamic-node}
objects:
  - apiVersion: machineconfiguration.openshift.io/v1
    kind: MachineConfigPool
    metadata: {name: worker, labels: {machineconfiguration.openshift.io/mco-built-in: ""}}
steps:
  - say: It is new, alone and has no suffix.
    object:
      apiVersion: machineconfiguration.openshift.io/v1
      kind: KubeletConfig
      metadata: {name: dynamic-node}
      spec: &builtIn
        machineConfigPoolSelector: {matchLabels: {machineconfiguration.openshift.io/mco-built-in: ""}}
    expect: {changes: 1, notices: []}
  - sweep: true
    expect: {changes: 0}
  - say: Someone gives another config the same suffix.
    object:
      apiVersion: machineconfiguration.openshift.io/v1
      kind: KubeletConfig
      metadata: {name: max-pods, annotations: {machineconfiguration.openshift.io/mc-name-suffix: ""}}
      spec: *builtIn
    expect: {changes: 0, notices: {contains: max-pods}}
  - say: An existing suffix is never changed.
    object:
      apiVersion: machineconfiguration.openshift.io/v1
      kind: KubeletConfig
      metadata: {name: dynamic-node, annotations: {machineconfiguration.openshift.io/mc-name-suffix: "1"}}
      spec: *builtIn
    expect: {changes: 0, notices: [{name: dynamic-node}]}
