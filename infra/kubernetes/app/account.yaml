# A namespace of its own keeps the app's token out of reach of the agent's.
apiVersion: v1
kind: Namespace
metadata:
  name: headcount-app
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: headcount-app
  namespace: headcount-app
