address: headcount.headcount.svc:8086
cert: /etc/grpc/tls.crt
key: /etc/grpc/tls.key
cacert: /etc/grpc/ca.crt
# A request may wait 20 s for its turn and its reads, and then writes. At the default of 5 s a slow scale-up would count as failed.
grpc_timeout: 60s
