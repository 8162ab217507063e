apiVersion: apps/v1
kind: Deployment
metadata:
  name: headcount
  namespace: headcount
  labels:
    app.kubernetes.io/component: standalone
spec:
  strategy:
    type: Recreate # one process at a time holds the ledger file
    rollingUpdate: null
  template:
    metadata:
      labels:
        azure.workload.identity/use: "true"
    spec:
      containers:
        - name: headcount
          args: [serve]
          env:
            - {name: HEADCOUNT_STORE, value: /var/lib/headcount/ledger.db}
          volumeMounts:
            - {name: ledger, mountPath: /var/lib/headcount}
      volumes:
        - name: ledger
          persistentVolumeClaim: {claimName: headcount}
