# How much does the routing matter to an all-to-all on a 2:1 fabric?
workload: workload.txt
system: system.txt
network: [infiniband.yaml, roce.yaml, uet.yaml]
cluster:
  routing: [ecmp, spray, reps, adaptive]
