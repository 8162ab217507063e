apiVersion: v1
kind: Namespace
metadata:
  name: headcount
  labels:
    pod-security.kubernetes.io/enforce: restricted
