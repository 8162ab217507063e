apiVersion: apps/v1
kind: Deployment
metadata:
  name: headcount
  namespace: headcount
spec:
  template:
    spec:
      containers:
        - name: headcount
          env:
            - {name: HEADCOUNT_GRPC_LISTEN, value: ":8086"}
            - {name: HEADCOUNT_GRPC_CERT, value: /etc/grpc/tls.crt}
            - {name: HEADCOUNT_GRPC_KEY, value: /etc/grpc/tls.key}
            - {name: HEADCOUNT_GRPC_CLIENT_CA, value: /etc/grpc/ca.crt}
          ports:
            - {name: grpc, containerPort: 8086}
          volumeMounts:
            - {name: grpc, mountPath: /etc/grpc, readOnly: true}
      volumes:
        - name: grpc
          secret: {secretName: headcount-grpc}
---
apiVersion: v1
kind: Service
metadata:
  name: headcount
  namespace: headcount
spec:
  ports:
    - {name: grpc, port: 8086, targetPort: grpc}
