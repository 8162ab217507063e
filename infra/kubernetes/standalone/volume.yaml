apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: headcount
  namespace: headcount
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 1Gi}
