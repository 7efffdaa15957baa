# How much of that is the luck of the hash?
workload: workload.txt
system: system.txt
network: infiniband.yaml
cluster:
  routing: [ecmp, adaptive]
flags:
  hash-seed: [1, 2, 3, 4, 5]
