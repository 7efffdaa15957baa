workload: jobs.yaml
network: cluster.yaml
placement: [packed, spread, random]
