# yaml-language-server: $schema=../../docs/cluster.schema.json
# Sixteen racks of 18 servers, each rack one NVLink domain, on three tiers.
gpu: GB200
servers: 288
nics_per_server: 8
network:
  tiers: 3
  servers_per_leaf: 18
  leaves_per_pod: 16
  oversubscription: [1, "4:1"]
