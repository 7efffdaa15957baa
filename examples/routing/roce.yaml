# yaml-language-server: $schema=../../docs/cluster.schema.json
gpu: H100-SXM
servers: 4
network: {kind: roce, rails: false, servers_per_leaf: 1, oversubscription: 2}
