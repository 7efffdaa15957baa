// Package cluster reads the cluster file, which describes servers and their fabric
// in a few keys, and wires it into a topology. docs/clusters.md is its reference.
//
// The types of this file are the one list of the keys. The reader, sweeps and the
// JSON Schema all follow their tags.
package cluster

import (
	"io"
	"regexp"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/gpu"
	"github.com/weftsim/weft/internal/textfile"
	"github.com/weftsim/weft/internal/yamlfile"
	"github.com/weftsim/weft/netmodel"
)

// Cluster is the content of a cluster file, with the defaults filled in.
type Cluster struct {
	Keys
	// Device is the preset with the file's figures. It has no Name if the file names no GPU.
	Device gpu.GPU
	Shape  Shape

	env collectives.NCCLEnv
	source
}

// Keys holds the keys at the top of the file.
type Keys struct {
	GPU           GPUKeys         `json:"gpu,omitempty" jsonschema:"A preset, or a mapping that names one and overrides its figures. Only a traffic matrix on servers of one GPU runs without."`
	Servers       int             `json:"servers" range:"1 131072" jsonschema:"The number of servers."`
	GPUsPerServer int             `json:"gpus_per_server,omitempty" range:"1 1024" jsonschema:"Default: the preset's."`
	NVLinkDomain  int             `json:"nvlink_domain,omitempty" range:"1 4096" jsonschema:"The consecutive GPUs that NVLink joins. Default: one server's, and 72 for GB200."`
	NICsPerServer int             `json:"nics_per_server,omitempty" range:"1 1024" jsonschema:"Default: one for each GPU. Fewer are shared by neighbouring GPUs; more are used together."`
	NIC           netmodel.Rate   `json:"nic,omitempty" jsonschema:"The rate of a NIC and of every cable between switches. Default: 400Gbps."`
	Network       NetworkKeys     `json:"network,omitempty" jsonschema:"The fabric between the servers."`
	NCCL          NCCLKeys        `json:"nccl,omitempty" jsonschema:"NCCL's settings."`
	Calibration   CalibrationKeys `json:"calibration,omitempty" jsonschema:"Factors on the constants of NCCL's model, as weft calibrate writes them. Default: 1."`
}

// GPUKeys holds the keys under gpu. A name alone stands for the first.
type GPUKeys struct {
	Preset          presetName    `json:"preset" jsonschema:"The GPU whose figures the other keys replace."`
	NVLink          netmodel.Rate `json:"nvlink,omitempty" jsonschema:"One GPU's NVLink rate in one direction, such as 450GB/s."`
	TFLOPS          float64       `json:"tflops,omitempty" range:"1 1000000" jsonschema:"The dense bf16 peak."`
	Memory          byteCount     `json:"memory,omitempty" range:"1048576 1125899906842624" jsonschema:"A size such as 80GiB."`
	MemoryBandwidth netmodel.Rate `json:"memory_bandwidth,omitempty" jsonschema:"A rate such as 3350GB/s."`
}

// NetworkKeys holds the keys under network.
type NetworkKeys struct {
	Kind             string      `json:"kind,omitempty" words:"infiniband roce efa" jsonschema:"Chooses the defaults of routing and congestion. Default: infiniband."`
	Rails            bool        `json:"rails,omitempty" jsonschema:"Each NIC position has its own leaves; false puts a server's NICs on one leaf. Default: true."`
	ServersPerLeaf   int         `json:"servers_per_leaf,omitempty" range:"1 16384" jsonschema:"Default: as many as fill 32 ports."`
	Tiers            int         `json:"tiers,omitempty" range:"1 3" jsonschema:"Default: the fewest that join all NICs with up to 64 leaves under one set of spines."`
	LeavesPerPod     int         `json:"leaves_per_pod,omitempty" range:"1 16384" jsonschema:"With three tiers. Default: 32."`
	Oversubscription ratios      `json:"oversubscription,omitempty" jsonschema:"Links down for each link up at a leaf, as 2 or 2:1, or a list of that and the same at a pod's spine. Default: 1."`
	LinkDelay        engine.Time `json:"link_delay,omitempty" jsonschema:"One way, on every cable. Default: 500ns."`
	MTU              byteCount   `json:"mtu,omitempty" range:"64 65000" jsonschema:"The payload of a full packet. Default: 4096."`
	Routing          string      `json:"routing,omitempty" words:"ecmp spray reps adaptive" jsonschema:"Default: adaptive for infiniband, ecmp for roce, spray for efa."`
	Transport        string      `json:"transport,omitempty" words:"roce uet" jsonschema:"uet is Ultra Ethernet. Default: roce."`
	Congestion       string      `json:"congestion,omitempty" words:"none dcqcn hpcc timely dctcp hpcc-pint pint" jsonschema:"The controller of the transport roce. Default: none for infiniband, otherwise dcqcn."`
	SlowSpines       int         `json:"slow_spines,omitempty" range:"0 16384" jsonschema:"With two tiers, so many spines run at a quarter of the rate. Default: 0."`
}

// NCCLKeys holds the keys under nccl.
type NCCLKeys struct {
	Env     map[string]string `json:"env,omitempty" jsonschema:"NCCL's variables, by name."`
	Version string            `json:"version,omitempty" jsonschema:"Only recorded."`
}

type (
	presetName string
	byteCount  int64
	// ratios holds links down for each link up, at a leaf and then at a pod's spine.
	ratios []float64
)

// source says where a file states its keys.
type source struct {
	file  string
	lines map[string]int // by path, such as network.tiers
}

// States reports whether the file has a key, given by its path, such as network.mtu.
func (s source) States(path string) bool { return s.lines[path] > 0 }

// line returns the line of the first of the keys that the file states, or 0.
func (s source) line(paths ...string) int {
	for _, path := range paths {
		if s.States(path) {
			return s.lines[path]
		}
	}
	return 0
}

// Read reads a cluster file, called name in messages. The error lists every problem
// found, one to a line.
func Read(name string, r io.Reader) (c *Cluster, warnings []string, err error) {
	root, err := yamlfile.Read(name, r)
	if err != nil {
		return nil, nil, err
	}
	keys, d := decode(name, root)
	c = &Cluster{Keys: keys, source: source{name, d.Lines}}
	if !d.Failed() {
		complete(c, &d.Report)
	}
	if d.Failed() {
		return nil, d.Warnings(), d.Err()
	}
	return c, d.Warnings(), nil
}

var (
	// Any of several keys will do, so that a file without its servers is told of that.
	clusterKey = regexp.MustCompile(`(?i)(^|[\s{,"'])(servers|gpu|nic|(gpus|nics)[_-]per[_-]server)["']?\s*:`)
	sweepKey   = regexp.MustCompile(`(?i)(^|[\s{,"'])(workload|job)["']?\s*:`)
)

// Recognise reports whether a file that begins with these bytes is a cluster file.
func Recognise(head []byte) bool {
	text := textfile.Outline(head)
	isTopology := text != "" && '0' <= text[0] && text[0] <= '9'
	return !isTopology && clusterKey.MatchString(text) && !sweepKey.MatchString(text)
}

// RequireGPU refuses a cluster without a GPU, which only a traffic matrix can use.
func (c *Cluster) RequireGPU() error {
	if c.Device.Name != "" {
		return nil
	}
	return &textfile.Problem{File: c.file, Cause: "found no gpu key, expected one such as gpu: H100-SXM; only a traffic matrix runs without"}
}
