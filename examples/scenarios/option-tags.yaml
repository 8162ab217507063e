about: >
  Each pool's option tags reach its Nodes, follow every edit, and touch nothing else.
  After Azure/AKS#1866 and kubernetes/kubernetes#40686.
azure:
  - do: createSet
    set: shop:web
    capacity: 1
    tags: {k8s.io_cluster-autoscaler_node-template_autoscaling-options_scaledownutilizationthreshold: "0.150"}
  - do: createSet
    set: shop:batch
    capacity: 1
    tags: {K8S.IO_CLUSTER-AUTOSCALER_NODE-TEMPLATE_AUTOSCALING-OPTIONS_ScaleDownUtilizationThreshold: " .4 "}
steps:
  - expect:
      nodes:
        web000000: {annotations: {headcount.dev/autoscaling-options-scaledownutilizationthreshold: "0.15"}}
        batch000000: {annotations: {headcount.dev/autoscaling-options-scaledownutilizationthreshold: "0.4"}}
  - say: A bad value is left out with a warning. A clash holds back no other key.
    node: {name: web000000, annotations: {cluster-autoscaler.kubernetes.io/scale-down-disabled: "false", example.com/owner: shop}}
  - azure:
      do: setTags
      set: web
      tagsAPI: true
      tags:
        k8s.io_cluster-autoscaler_node-template_autoscaling-options_scaledownutilizationthreshold: half
        k8s.io_cluster-autoscaler_node-template_autoscaling-options_scaledowndisabled: "TRUE"
  - deliver: {}
    expect:
      pools: {web: {warnings: [{contains: not a number from 0 to 1}, {contains: Someone else has set the annotation}]}}
      kubernetesEvents: {InvalidOptionTag: 1, AnnotationClash: 1}
      nodes:
        web000000:
          annotations:
            headcount.dev/autoscaling-options-scaledownutilizationthreshold: null
            headcount.dev/autoscaling-options-scaledowndisabled: "true"
            cluster-autoscaler.kubernetes.io/scale-down-disabled: "false"
  - say: A new Node gets them too, and one that loses an annotation gets it back.
    azure: {do: resize, set: web, capacity: 2, instant: true}
  - join: web
    expect: {nodes: {web000001: {annotations: {cluster-autoscaler.kubernetes.io/scale-down-disabled: "true"}}}}
  - node: {name: web000001, annotations: {headcount.dev/pool: null}}
    expect: {nodes: {web000001: {annotations: {headcount.dev/pool: "shop:web"}}}}
  - say: A removed tag takes its annotations with it, even if its event is lost.
    azure: {do: removeTags, set: web, keys: [k8s.io_cluster-autoscaler_node-template_autoscaling-options_scaledowndisabled]}
  - sweep: true
    expect:
      nodes:
        web000000: {annotations: {cluster-autoscaler.kubernetes.io/scale-down-disabled: "false", example.com/owner: shop}}
        web000001: {annotations: {cluster-autoscaler.kubernetes.io/scale-down-disabled: null}}
  - sweep: true
    expect: {changes: 0}
