package cluster

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/weftsim/weft/internal/census"
	"github.com/weftsim/weft/internal/fabricfile"
	"github.com/weftsim/weft/internal/seeded"
	"github.com/weftsim/weft/netmodel"
)

const everyKey = `
gpu: {preset: GB200, nvlink: 800GB/s, tflops: 2000, memory: 192GiB, memory_bandwidth: 8TB/s}
servers: 40
gpus_per_server: 4
nvlink_domain: 64
nics_per_server: 8
nic: 200 Gbps
network:
  kind: roce
  rails: true
  servers_per_leaf: 8
  tiers: 3
  leaves_per_pod: 8
  oversubscription: [2, "4:1"]
  link_delay: 1us
  mtu: 2048
  routing: reps
  transport: roce
  congestion: dctcp
  slow_spines: 0
nccl:
  env: {NCCL_ALGO: Ring, NCCL_BUFFSIZE: 8388608}
  version: 2.27.3
calibration: {launch: 0.1, nvlink_latency: 0.2, nvlink_rate: 0.3, nvls_rate: 0.4, send_rate: 0.5, drain: 0.6, network_latency: 0.7, network_rate: 0.8, channel_rate: 9}
`

func read(t interface{ Fatalf(string, ...any) }, text string) *Cluster {
	c, _, err := Read("c.yaml", strings.NewReader(text))
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return c
}

func TestEveryKeyIsRead(t *testing.T) {
	c := read(t, everyKey)
	want := Keys{
		GPU: GPUKeys{"GB200", 6400e9, 2000, 192 << 30, 64e12}, Servers: 40, GPUsPerServer: 4, NVLinkDomain: 64, NICsPerServer: 8, NIC: 200e9,
		Network:     NetworkKeys{"roce", true, 8, 3, 8, ratios{2, 4}, 1000, 2048, "reps", "roce", "dctcp", 0},
		NCCL:        NCCLKeys{map[string]string{"NCCL_ALGO": "Ring", "NCCL_BUFFSIZE": "8388608"}, "2.27.3"},
		Calibration: CalibrationKeys{0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 9},
	}
	if !reflect.DeepEqual(c.Keys, want) || c.Device.NVLink != 6400e9 || c.Device.MemoryBytes != 192<<30 {
		t.Errorf("read %+v, want %+v", c, want)
	}
	for _, k := range format().Root.Leaves() {
		if !c.States(k.Path) {
			t.Errorf("the test's file lacks %s", k.Path)
		}
	}
}

func TestSpellingsGiveTheSameCluster(t *testing.T) {
	want := read(t, "gpu: H100-SXM\nservers: 16\nnic: 400Gbps\nnetwork: {link_delay: 1us, oversubscription: 2, mtu: 4096, rails: false}").Keys
	for _, text := range []string{
		`{"gpu": {"preset": "h100"}, "servers": 16.0, "nic": 4e11, "network": {"link_delay": "1000ns", "oversubscription": [2], "rails": false}}`,
		"\ufeffGPU: NVIDIA H100 80GB\r\nServers: '16'\r\nNIC: 50 GB/s\r\nNetwork:\r\n  Link-Delay: 1 µs\r\n  oversubscription: 4:2\r\n  MTU: 4K\r\n  rails: No\r\n  tiers: null\r\nnccl:\r\n",
	} {
		if got := read(t, text).Keys; !reflect.DeepEqual(got, want) || !Recognise([]byte(text)) {
			t.Errorf("%q gives %+v, want %+v", text, got, want)
		}
	}
	for _, other := range []string{"3 1 2 # servers: 2\n", "workload: w\ncluster: {servers: 2}", "topology: [Ring]\nnpus_count: [4]"} {
		if Recognise([]byte(other)) {
			t.Errorf("%q is taken for a cluster", other)
		}
	}
}

func TestShapes(t *testing.T) {
	for text, want := range map[string][6]int{ // switches, leaves, spines, cores, ports, cables
		"gpu: h100, servers: 128":                                                                       {64, 32, 32, 0, 3072, 2048},
		"gpu: h100, servers: 128, network: {oversubscription: 3}":                                       {43, 32, 11, 0, 1728, 1376},
		"gpu: h100, servers: 128, network: {oversubscription: 4:3}":                                     {56, 32, 24, 0, 2560, 1792},
		"gpu: h100, servers: 4, network: {oversubscription: 2}":                                         {10, 8, 2, 0, 64, 48},
		"gpu: h100, servers: 4, network: {rails: false}":                                                {1, 1, 0, 0, 32, 32},
		"gpu: h100, servers: 5, network: {rails: false}":                                                {34, 2, 32, 0, 168, 104},
		"gpu: h100, servers: 4, network: {tiers: 1}":                                                    {8, 8, 0, 0, 32, 32},
		"gpu: h100, servers: 256":                                                                       {96, 64, 32, 0, 6144, 4096},
		"gpu: h100, servers: 257":                                                                       {1192, 72, 96, 1024, 12808, 7432},
		"gpu: h100, servers: 2, nics_per_server: 4":                                                     {6, 4, 2, 0, 24, 16},
		"gpu: h100, servers: 2, nics_per_server: 32":                                                    {40, 32, 8, 0, 192, 128},
		"gpu: h100, servers: 2, nics_per_server: 32, network: {rails: false}":                           {34, 2, 32, 0, 192, 128},
		"gpus_per_server: 1, servers: 128, network: {servers_per_leaf: 4, tiers: 3, leaves_per_pod: 4}": {80, 32, 32, 16, 640, 384}, // the fat tree of 8 ports
	} {
		if h := read(t, "{"+text+"}").Hardware(); [6]int{h.Switches, h.Leaves, h.Spines, h.Cores, h.Ports, h.Cables} != want {
			t.Errorf("%s: %+v, want %v", text, h, want)
		}
	}
}

// peers returns a node's links as "name rate/delay", in the order of its ports.
func peers(t *netmodel.Topology, name string) string {
	nodes := census.Of(t)
	var found []string
	for _, l := range t.Links {
		if ends := []string{nodes.Name(l.A), nodes.Name(l.B)}; slices.Contains(ends, name) {
			found = append(found, fmt.Sprintf("%s %d/%d", ends[1-slices.Index(ends, name)], l.Rate/1e9, l.Delay))
		}
	}
	return strings.Join(found, ", ")
}

func TestWiring(t *testing.T) {
	const (
		tree   = "gpu: h100, servers: 5, gpus_per_server: 2, network: {tiers: 3, servers_per_leaf: 2, leaves_per_pod: 4, oversubscription: [1, 2]}"
		shared = "gpu: h800, servers: 2, gpus_per_server: 4, nics_per_server: 2, network: {link_delay: 501ns, slow_spines: 1}"
		racks  = "gpu: gb200, servers: 5, gpus_per_server: 1, nvlink_domain: 4, nics_per_server: 2"
	)
	for _, c := range [][3]string{
		{tree, "gpu7", "nvswitch3 3600/25, leaf3 400/500"},
		{tree, "leaf5", "gpu9 400/500, spine2 400/500, spine3 400/500"},
		{tree, "spine3", "leaf4 400/500, leaf5 400/500, core1 400/500, core3 400/500"},
		{tree, "core2", "spine0 400/500, spine2 400/500"},
		{shared, "gpu6", "nvswitch1 1600/25, nic3 400/250"},
		{shared, "leaf1", "nic1 400/251, nic3 400/251, spine0 100/501, spine1 400/501"},
		{racks, "gpu3", "nvswitch0 7200/25, leaf0 800/500"},
		{racks, "gpu4", "leaf0 800/500"},
	} {
		if got := peers(read(t, "{"+c[0]+"}").Topology(), c[1]); got != c[2] {
			t.Errorf("%s: %s has %s, want %s", c[0], c[1], got, c[2])
		}
	}
}

func TestRefusals(t *testing.T) {
	const base = "gpu: h100\nservers: 64\n"
	for text, want := range map[string]string{
		"gpu: h100":                                    "c.yaml: found no servers key",
		"servers: 2":                                   "c.yaml: found no gpu key",
		"servers: 2\ngpu: a100":                        "c.yaml:2: gpu.preset: found \"a100\", expected one GPU; this could be A100-SXM-40GB or A100-SXM-80GB",
		"servers: 2\ngpu: h100-pcie":                   "expected a GPU (A100-SXM-40GB, ",
		"gpu: h100\nservers: 16385":                    "c.yaml:2: servers: found 16385, which makes 131080 GPUs; the limit is 131072 GPUs, or 16384 such servers",
		"gpu: h100\nservers: 8000\nnics_per_server: 4": "fewer servers or one slower NIC for each GPU would do",
		"gpu: gb200\nservers: 2\ngpus_per_server: 5":   "c.yaml:3: nvlink_domain: found 72, expected whole servers of 5 GPUs or an equal part of one; 70 or 75 would do",
		base + "network: {rails: false, tiers: 2, servers_per_leaf: 5000}":   "c.yaml:3: a full leaf would have 40000 links down and 40000 up; the limit is 65534 in all, so fewer servers_per_leaf",
		base + "network: {tiers: 3, leaves_per_pod: 4096}":                   "fewer spines and cores, by smaller leaves and pods",
		base + "nics_per_server: 3":                                          "c.yaml:3: nics_per_server: found 3, expected a number that the 8 GPUs of a server can share evenly; 2 or 4 would do",
		base + "nic: 400":                                                    "c.yaml:3: nic: found \"400\", expected a rate of at least 1Mbps with its unit",
		base + "nic: [1, 2]":                                                 "weft sweep takes lists",
		base + "nic:":                                                        "c.yaml:3: nic: found nothing",
		base + "tiers: 2":                                                    "c.yaml:3: found \"tiers\" here, expected it under network",
		base + "network:\n  nic: 1Gbps":                                      "c.yaml:4: found \"nic\" here, expected it at the top",
		base + "Num-Nodes: 4":                                                "c.yaml:3: found \"Num-Nodes\", expected a key of a cluster; the key is servers",
		base + "network:\n  rail: no":                                        "c.yaml:4: found \"rail\", expected a key of a cluster's network; did you mean rails?",
		base + "network: {link_delay: 1}":                                    "with its unit",
		base + "network: {oversubscription: 0}":                              "from 1:1024 to 1024:1",
		base + "network: {oversubscription: '2:0'}":                          "from 1:1024 to 1024:1",
		base + "network: {tiers: 1}":                                         "leaves of 32 servers cannot join 64; tiers: 2, or servers_per_leaf: 64, would do",
		base + "network: {tiers: 3, leaves_per_pod: 12}":                     "all 8 rails of its servers; 8 or 16 would do",
		base + "network: {tiers: 3, slow_spines: 1}":                         "only a fabric of two tiers",
		base + "network: {slow_spines: 33}":                                  "at most the fabric's 32 spines",
		base + "nccl: {env: {NCCL_ALGO: a, nccl_algo: b}}":                   "twice",
		base + "nvlink_domain: 1\nnetwork: {tiers: 1, servers_per_leaf: 64}": "neither spines nor NVLink join the rails",
	} {
		if _, _, err := Read("c.yaml", strings.NewReader(text)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: %v, want %s", text, err, want)
		}
	}
}

func TestARatioThatRoundingChangesMuchGetsAWarning(t *testing.T) {
	for network, want := range map[string]string{
		"oversubscription: 4":                       "[]",
		"oversubscription: 3, servers_per_leaf: 32": "[]", // 2.91:1
		"oversubscription: 8":                       "[c.yaml:3: network.oversubscription: a leaf has 4 links down and its uplinks are rounded up to 1, which gives 4:1 and not 8:1]",
		"oversubscription: [1, 6], tiers: 3, servers_per_leaf: 2, leaves_per_pod: 8": "[c.yaml:3: network.oversubscription: " +
			"a spine has 8 links down and its uplinks are rounded up to 2, which gives 4:1 and not 6:1]",
	} {
		if _, warnings, err := Read("c.yaml", strings.NewReader("gpu: h100\nservers: 4\nnetwork: {"+network+"}")); err != nil || fmt.Sprint(warnings) != want {
			t.Errorf("%s: got %q, %v; want %s", network, warnings, err, want)
		}
	}
}

func TestAGPUAloneInTheLastDomainIsDrawnWithoutASwitch(t *testing.T) {
	lines := Draw(read(t, "gpu: h100\nservers: 9\ngpus_per_server: 1\nnvlink_domain: 4"))
	if got, want := lines[len(lines)-1], "[ nvswitch0 to nvswitch1 ]  each joins 4 GPUs; the last GPU is alone, and has none"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheClusterWinsOverTheConfigAndThatOverTheDefaults(t *testing.T) {
	for _, c := range []struct{ network, config, want string }{
		{"", "", "adaptive 0 4096 [] <nil>"},
		{"kind: roce", "", "ecmp 1 4096 [] <nil>"},
		{"kind: efa", "BUFFER_SIZE 8", "spray 1 4096 [] <nil>"},
		{"", "CC_MODE 1\nPACKET_PAYLOAD_SIZE 9000", "adaptive 1 9000 [] <nil>"},
		{"kind: infiniband", "CC_MODE 1", "adaptive 1 4096 [n.conf:1: CC_MODE 1 takes the place of congestion: none"},
		{"congestion: timely, mtu: 1K", "CC_MODE 7\nPACKET_PAYLOAD_SIZE 9000", "adaptive 7 1024 [n.conf:2: PACKET_PAYLOAD_SIZE has no effect, as c.yaml:3 sets network.mtu] <nil>"},
		{"congestion: pint", "", "adaptive 10 4096 [] c.yaml:3: network.congestion: pint compares the reports of one path"},
		{"transport: uet", "CC_MODE 3", "adaptive 0 4096 [] <nil>"},
	} {
		config, _, _ := fabricfile.ReadConfig("n.conf", strings.NewReader(c.config))
		warnings, err := read(t, "gpu: h100\nservers: 2\nnetwork: {"+c.network+"}").Configure(&config, nil)
		n := config.Network
		if got := fmt.Sprint(fabricfile.RoutingName(n.Routing), " ", n.Congestion.Mode, n.PayloadBytes, warnings, err); !strings.HasPrefix(got, c.want) {
			t.Errorf("{%s} with %q: %s, want %s", c.network, c.config, got, c.want)
		}
	}
}

func drawCluster(t *rapid.T) []byte {
	oneOf := func(label string, values ...any) any { return rapid.SampledFrom(append(values, nil)).Draw(t, label) }
	text, _ := json.Marshal(map[string]any{
		"gpu": oneOf("gpu", "h100", "gb200", "a100-40gb"), "servers": rapid.IntRange(1, 20).Draw(t, "servers"), "gpus_per_server": oneOf("gpus", 1, 2, 4),
		"nvlink_domain": oneOf("domain", 1, 2, 8, 24), "nics_per_server": oneOf("nics", 1, 2, 8),
		"network": map[string]any{
			"rails": oneOf("rails", false), "servers_per_leaf": oneOf("leaf", 1, 3, 20), "tiers": oneOf("tiers", 1, 2, 3),
			"leaves_per_pod": oneOf("pod", 8, 16), "oversubscription": oneOf("ratio", 1.5, []int{2, 4}), "link_delay": oneOf("delay", "1ns", "1us"),
		},
	})
	return text
}

func TestAnyClusterIsAFabricThatJoinsItsGPUs(t *testing.T) {
	wired, exported := 0, 0
	seeded.Check(t, 400, func(t *rapid.T) {
		c, _, err := Read("c.yaml", bytes.NewReader(drawCluster(t)))
		if err != nil {
			return
		}
		wired++
		topology := c.Topology()
		if counted := census.Of(topology).Hardware; c.Shape.Bundle == 1 && counted != c.Hardware() {
			t.Fatalf("the shape has %+v, and its topology %+v", c.Hardware(), counted)
		}
		fabric, _, err := netmodel.NewFabric(topology, netmodel.DefaultConfig(), netmodel.FabricOptions{})
		if err != nil {
			t.Fatal(err)
		}
		if !fabric.Layout().FullyConnected && !c.NeedsRelays() {
			t.Fatal("the fabric is in pieces")
		}
		if topology, _, err = c.Export(); err == nil {
			exported++
			var file bytes.Buffer
			_ = fabricfile.WriteTopology(&file, topology)
			topology.ExactRates = false
			if back, warnings, err := fabricfile.ReadTopology("t", &file); err != nil || warnings != nil || !reflect.DeepEqual(back, topology) {
				t.Fatalf("read back %+v, %q, %v; want %+v", back, warnings, err, topology)
			}
		}
	})
	if exported < 50 || wired-exported < 20 {
		t.Errorf("only %d clusters were wired, and %d exported", wired, exported)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(everyKey)
	f.Add(`{"servers": 3, "gpus_per_server": 1, "network": {"transport": "uet", "slow_spines": 1, "servers_per_leaf": 2}}`)
	f.Fuzz(func(t *testing.T, text string) {
		c, _, err := Read("c.yaml", strings.NewReader(text))
		if err != nil {
			if !strings.HasPrefix(err.Error(), "c.yaml:") {
				t.Fatalf("%v does not name the file", err)
			}
			return
		}
		same, err := Amend("c.yaml", []byte(text), nil)
		if err != nil || read(t, same).Shape != c.Shape {
			t.Fatalf("written again, it is %q, %v", same, err)
		}
		if Draw(c); c.Shape.links() < 5000 {
			if _, _, err := netmodel.NewFabric(c.Topology(), netmodel.DefaultConfig(), netmodel.FabricOptions{}); err != nil {
				t.Fatal(err)
			}
		}
	})
}
