# Deleting Nodes whose VM is gone: the right, and in standalone the setting.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: ClusterRole, name: headcount-reconciler}
    patch: |
      - op: add
        path: /rules/-
        value:
          apiGroups: [""]
          resources: [nodes]
          verbs: [delete]
  - target: {kind: Deployment, labelSelector: app.kubernetes.io/component=standalone}
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value: {name: HEADCOUNT_DELETE_GONE_NODES, value: "true"}
