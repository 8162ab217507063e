# Has cert-manager issue the certificates of the component autoscaler.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - certificates.yaml
