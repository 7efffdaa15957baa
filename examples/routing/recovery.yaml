# Is RoCE slow because DCQCN recovers slowly? RP_TIMER is its period of rate increases, in µs.
workload: workload.txt
system: system.txt
network: roce.yaml
cluster:
  routing: [ecmp, adaptive]
config-keys:
  RP_TIMER: 55
