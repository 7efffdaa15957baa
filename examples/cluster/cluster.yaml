# yaml-language-server: $schema=../../docs/cluster.schema.json
gpu: H100-SXM
servers: 4
nic: 400Gbps
network: {kind: roce, oversubscription: 2, routing: adaptive}
