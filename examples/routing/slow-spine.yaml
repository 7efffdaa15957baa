# Which routings avoid a spine that runs at a quarter of the rate?
workload: workload.txt
system: system.txt
network: [infiniband.yaml, uet.yaml]
cluster:
  slow_spines: 1
  routing: [spray, reps, adaptive]
