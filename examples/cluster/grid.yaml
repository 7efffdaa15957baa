# What does a cheaper fabric cost in time?
workload: ../sweep/experts.txt
network: cluster.yaml
cluster:
  network:
    oversubscription: [1, 2, 4]
    routing: [ecmp, adaptive]
