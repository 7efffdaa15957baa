jobs:
  - {name: llama, workload: llama.yaml, servers: {count: 4, placement: spread}}
  - {name: experts, workload: experts.txt, servers: {count: 4, placement: spread}, start: 5ms}
