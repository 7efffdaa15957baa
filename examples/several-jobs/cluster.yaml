# yaml-language-server: $schema=../../docs/cluster.schema.json
# Two leaves of four servers, with a quarter as much bandwidth between them as below.
gpu: H100-SXM
servers: 8
network: {kind: roce, rails: false, servers_per_leaf: 4, oversubscription: 4}
