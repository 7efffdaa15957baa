# How many spines do 32 GPUs need for an expert-parallel layer, and does the
# congestion controller matter?
#
#   weft sweep examples/sweep/grid.yaml -o study

workload: experts.txt

topology:
  topo: Spectrum-X
  g: 32
  psn: [2, 4, 8] # spines

config-keys:
  CC_MODE: [1, 3] # DCQCN, HPCC

flags:
  repeats: 8 # each with another seed and another hash
