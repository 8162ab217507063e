# What the agent and standalone share: a restricted pod that watches the cluster.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - rbac.yaml
  - deployment.yaml
configMapGenerator:
  - name: headcount
    namespace: headcount
    literals:
      - HEADCOUNT_LISTEN=:8080
