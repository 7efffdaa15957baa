package textfile

import (
	"strings"
	"testing"
)

func TestFilesOfAnotherKindAreNamed(t *testing.T) {
	for _, c := range []struct {
		text, want string
		own        Kind // 0 for none
	}{
		{"HYBRID_TRANSFORMER model_parallel_NPU_group: 8", "a workload, which goes to -w", Workload},
		{"# sizes\nmicro\n1", "a workload, which goes to -w", Workload},
		{strings.Repeat("#\n", headBytes) + "MICRO", "a workload, which goes to -w", Workload},
		{"18 8 1 9 24 H100", "a topology, which goes to -n", Topology},
		{"3 1 2\r\n0", "a topology, which goes to -n", Topology},
		{"ENABLE_QCN 1", "a network configuration, which goes to -c", NetworkConfig},
		{"DATA_RATE=100Gbps", "a network configuration, which goes to -c", NetworkConfig},
		{"scheduling-policy: LIFO", "a system file, which goes to -s", System},
		{"// mine\n{\n\"peak-perf\": 1,\n\"scheduling-policy\" : \"LIFO\"}", "a system file, which goes to -s", System},
		{"{\n\"units-count\": [4]}", "an analytical network, which goes to -n", Analytical},
		{"topology: [ Ring ]\nnpus_count: [ 8 ]", "an analytical network, which goes to -n", Analytical},
		{"---\ntopology: {-g: 8}\nworkload: w", "a sweep, which goes to weft sweep", Sweep},
		{`{"format": 1, "finish_ns": 5}`, "a result of Weft, which goes to weft report", 0},
		{`{"logical-dims": ["8"]}`, "a logical topology of ASTRA-sim, which goes to --dims, as in --dims 8x4", 0},
		{`{"model_type": "llama"}`, "a model's configuration from Hugging Face, which goes to a job file, as in \"model: path/to/config.json\"", 0},
		{"# 70B\nmodel: llama-3.1-70b\nglobal_batch: 8", "a job file, which goes to -w", Job},
		{`{"model": {"model_type": "llama"}, "global_batch": 8}`, "a job file, which goes to -w", Job},
		{"job:\n  model: gpt-3", "a sweep, which goes to weft sweep", Sweep},
		{`{"colour": "blue"}`, "some other JSON, which Weft does not read", 0},
		{"Nodes 2\nConnections 1\n0->1 start 0 size 9", "a traffic matrix, which goes to -w", Traffic},
		{"1\n2 1 3 100 200000 2.5\n", "a flow file of HPCC, which Weft does not read", 0},
		{"# nThread 1\nhost: ready\n   8   2  float  sum  -1  33.1 0.00 0.00", "the output of nccl-tests, which goes to weft calibrate", 0},
		{"0b000001 0b000101 10000 100 9 5 3 2", "a record of flows' completion times, which Weft does not read", 0},
		{"Nodes: 2\nConnections: 1", "a traffic matrix, which goes to -w", Traffic},
		{"model = gpt-3", `a cluster or a job with "=" for YAML's ":", which Weft does not read`, 0},
		{"[cluster]\ngpu=H100", `a cluster or a job with "=" for YAML's ":", which Weft does not read`, 0},
		{"<!DOCTYPE html>", "a web page, which Weft does not read", 0},
		{"4;2;1;1;4;H100", "a table with commas or semicolons between its values, which Weft does not read", 0},
	} {
		for kind := Workload; kind <= Sweep; kind++ {
			_, err := dump(strings.NewReader(c.text), kind)
			want := "this looks like " + c.want + "; " + kinds[kind].takes
			if c.own != 0 && kinds[c.own].goesTo == kinds[kind].goesTo && (kind == Workload || kind == Topology) {
				want = "expected only comments before its first key, and less than 64 KiB of them"
			}
			if kind == c.own && err != nil || kind != c.own && (err == nil || !strings.HasSuffix(err.Error(), want)) {
				t.Errorf("%.40q as %s: got %v", c.text, kinds[kind].noun, err)
			}
		}
	}
}

func TestBinaryFilesAreNamed(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"job.0.et", "\x07\n\x05", "a Chakra trace, which goes to -w"},
		{"job.0.et.gz", "\x1f\x8b\x08", "a Chakra trace"},
		{"w.txt.gz", "\x1f\x8b\x08", "compressed with gzip"},
		{"w.xlsx", "PK\x03\x04", "a spreadsheet"},
	} {
		in := NewReader(c.name, strings.NewReader(c.text), Workload)
		in.Next()
		in.RefuseStranger() // which must not hide a better message
		if err := in.Err(); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %s", c.name, err, c.want)
		}
	}
}
