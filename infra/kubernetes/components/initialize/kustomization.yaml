# Node initialization: the rights, and in standalone the setting.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: ClusterRole, name: headcount-reconciler}
    patch: |
      - op: add
        path: /rules/-
        value:
          apiGroups: [""]
          resources: [nodes/status]
          verbs: [patch]
  - target: {kind: Deployment, labelSelector: app.kubernetes.io/component=standalone}
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value: {name: HEADCOUNT_INITIALIZE_NODES, value: "true"}
