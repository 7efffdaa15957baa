# yaml-language-server: $schema=../../docs/cluster.schema.json
# Four leaves of four hosts, on Ultra Ethernet. Try the routing ecmp, or the transport roce.
servers: 16
gpus_per_server: 1
network: {servers_per_leaf: 4, link_delay: 1us, routing: spray, transport: uet}
