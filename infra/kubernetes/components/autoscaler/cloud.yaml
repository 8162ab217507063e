address: headcount.headcount.svc:8086
cert: /etc/grpc/tls.crt
key: /etc/grpc/tls.key
cacert: /etc/grpc/ca.crt
# headcount answers a write within 25 s. The default of 5 s would call a slow scale-up a failure.
grpc_timeout: 30s
