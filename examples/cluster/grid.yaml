# What does a cheaper fabric cost in time, and how much of that does PXN spare?
workload: ../sweep/experts.txt
network: cluster.yaml
cluster:
  network:
    oversubscription: [1, 2, 4]
  nccl:
    env: {NCCL_PXN_DISABLE: [0, 1]}
