package calibration

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"reflect"
	"strconv"
	"strings"

	"github.com/weftsim/weft/internal/cluster"
	"github.com/weftsim/weft/internal/textfile"
	"github.com/weftsim/weft/internal/yamledit"
	"github.com/weftsim/weft/internal/yamlfile"
)

// clusterFile is a cluster with the bytes that it was read from.
type clusterFile struct {
	*cluster.Cluster
	path string
	raw  []byte
}

func readClusterFile(path string) (f clusterFile, warnings []string, err error) {
	file, err := os.Open(path)
	if err != nil {
		return f, nil, err
	}
	defer file.Close()
	var raw bytes.Buffer
	text, err := yamlfile.ReadText(path, io.TeeReader(file, &raw))
	if err != nil {
		return f, nil, err
	} else if !cluster.Recognise(text) {
		return f, nil, &textfile.Problem{File: path, Cause: "found no servers key, expected a cluster file"}
	}
	f = clusterFile{path: path, raw: raw.Bytes()}
	if f.Cluster, warnings, err = cluster.Read(path, bytes.NewReader(text)); err != nil {
		return f, warnings, err
	}
	return f, warnings, f.RequireGPU()
}

// partFor returns a cluster whose first GPUs are those of a shape.
func (f *clusterFile) partFor(shape Shape) (*cluster.Cluster, error) {
	// Each simulation builds the whole fabric, which takes long beyond this.
	const manyGPUs = 1024
	perServer, servers := cmp.Or(shape.PerServer, f.GPUsPerServer), f.Servers
	// Idle servers change no time, unless paths follow a hash of the switches' numbers.
	if routing := f.Network.Routing; f.Shape.GPUs > manyGPUs && (routing == "adaptive" || routing == "spray") {
		servers = (shape.Ranks + perServer - 1) / perServer
	}
	if perServer == f.GPUsPerServer && servers == f.Servers {
		return f.Cluster, nil
	}
	return f.narrowed(servers, perServer)
}

// narrowed returns the cluster that is left if its first servers each lend their first
// GPUs, with their NICs and rails.
func (f *clusterFile) narrowed(servers, perServer int) (*cluster.Cluster, error) {
	s, n := f.Shape, f.Network
	links := (perServer + s.GPUsPerNIC - 1) / s.GPUsPerNIC
	numbers := map[string]int{
		"servers": servers, "gpus_per_server": perServer, "nics_per_server": links * s.Bundle, "nvlink_domain": min(f.NVLinkDomain, perServer),
		"network.servers_per_leaf": n.ServersPerLeaf, "network.tiers": n.Tiers,
	}
	if f.NVLinkDomain > f.GPUsPerServer {
		numbers["nvlink_domain"] = f.NVLinkDomain / f.GPUsPerServer * perServer
	}
	if n.Tiers == 3 {
		numbers["network.leaves_per_pod"] = n.LeavesPerPod / s.Rails * min(links, s.Rails)
	}
	values := map[string][]string{}
	for path, number := range numbers {
		values[path] = []string{strconv.Itoa(number)}
	}
	text, err := yamlfile.ReadText(f.path, bytes.NewReader(f.raw))
	if err != nil {
		return nil, err
	}
	amended, err := cluster.Amend(f.path, text, values)
	if err != nil {
		return nil, err
	}
	narrow, _, err := cluster.Read(f.path, strings.NewReader(amended)) // the file itself has had its warnings
	return narrow, err
}

// calibrated returns the file with some factors, once it has read back as it should.
func (f *clusterFile) calibrated(factors []Factor) ([]byte, error) {
	section := yamledit.Section{Key: "calibration", Comment: "Factors on the constants of NCCL's model, from weft calibrate."}
	want := f.Keys
	for _, factor := range factors {
		section.Entries = append(section.Entries, yamledit.Entry{Key: factor.Key, Value: strconv.FormatFloat(factor.After, 'f', -1, 64)})
		*fieldsOf(&want.Calibration)[factor.index] = factor.After
	}
	edited, err := yamledit.Set(f.raw, section)
	if err == nil {
		var got *cluster.Cluster
		if got, _, err = cluster.Read(f.path, bytes.NewReader(edited)); err == nil && reflect.DeepEqual(got.Keys, want) {
			return edited, nil
		}
	}
	return nil, fmt.Errorf("%s: the calibration cannot be written without changing what else the file says; remove its calibration block, and any anchors", f.path)
}
