// Package examples embeds the inputs that "weft example" writes.
package examples

import "embed"

// GPT128Topology holds the flags of "weft topo" that make the example's cluster.
const GPT128Topology = "-topo Spectrum-X -g 128"

// GPT128Workload is one training step of a GPT on 128 GPUs.
//
//go:embed gpt-128/workload.txt
var GPT128Workload string

// GPT128Config is a network configuration with comments.
//
//go:embed gpt-128/network.conf
var GPT128Config string

// Files holds the inputs of the other examples, under their paths in this folder.
//
//go:embed job/job.yaml cluster/cluster.yaml several-jobs traffic
var Files embed.FS
