# The stock cluster-autoscaler on headcount's gRPC server, with mutual TLS. It
# needs the Secrets headcount-grpc and cluster-autoscaler-grpc, each with
# tls.crt, tls.key and ca.crt; the component cert-manager makes them.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - rbac.yaml
  - deployment.yaml
configMapGenerator:
  - name: cluster-autoscaler-cloud
    namespace: headcount
    files: [cloud.yaml]
patches:
  - target: {kind: Deployment, labelSelector: app.kubernetes.io/component=standalone}
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value: {name: HEADCOUNT_SCALING, value: "true"}
  - path: grpc.yaml
