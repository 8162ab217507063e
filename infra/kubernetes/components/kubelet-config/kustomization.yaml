# The rights for the KubeletConfig guard, which HEADCOUNT_KUBELET_CONFIG switches on.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: ClusterRole, name: headcount-watcher}
    patch: |
      - op: add
        path: /rules/-
        value:
          apiGroups: [machineconfiguration.openshift.io]
          resources: [kubeletconfigs]
          verbs: [list, watch]
  - target: {kind: ClusterRole, name: headcount-reconciler}
    patch: |
      - op: add
        path: /rules/-
        value:
          apiGroups: [machineconfiguration.openshift.io]
          resources: [kubeletconfigs]
          verbs: [list, patch]
      - op: add
        path: /rules/-
        value:
          apiGroups: [machineconfiguration.openshift.io]
          resources: [machineconfigpools]
          verbs: [list]
