apiVersion: v1
kind: ServiceAccount
metadata:
  name: headcount
  namespace: headcount
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: headcount-watcher
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch]
  # To learn when these kinds appear.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames:
      - machines.cluster.x-k8s.io
      - kubeletconfigs.machineconfiguration.openshift.io
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: headcount-watcher
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: headcount-watcher}
subjects:
  - {kind: ServiceAccount, namespace: headcount, name: headcount}
