package sim

import (
	"errors"
	"io"
	"os"

	"github.com/weftsim/weft/internal/fabricfile"
	"github.com/weftsim/weft/internal/workload"
	"github.com/weftsim/weft/netmodel"
)

// Inputs holds the content of a run's files. A run does not change it.
type Inputs struct {
	Workload *workload.Workload
	Topology *netmodel.Topology
	Config   fabricfile.Config
}

// Load reads the files that the settings name. The error holds the problems of
// all of them.
func Load(settings Settings) (inputs Inputs, warnings []string, err error) {
	var found findings
	inputs.Workload = readFile(&found, settings.WorkloadFile, workload.Read)
	inputs.Topology = readFile(&found, settings.NetworkFile, fabricfile.ReadTopology)
	inputs.Config = fabricfile.DefaultConfig()
	if settings.ConfigFile != "" {
		inputs.Config = readFile(&found, settings.ConfigFile, fabricfile.ReadConfig)
	}
	return inputs, found.warnings, found.err
}

// findings gathers what several steps have to say.
type findings struct {
	warnings []string
	err      error
}

func (f *findings) add(warnings []string, err error) {
	f.warnings, f.err = append(f.warnings, warnings...), errors.Join(f.err, err)
}

func readFile[T any](found *findings, path string, read func(string, io.Reader) (T, []string, error)) (content T) {
	file, err := os.Open(path)
	if err != nil {
		found.add(nil, err)
		return content
	}
	defer file.Close()
	content, warnings, err := read(path, file)
	found.add(warnings, err)
	return content
}
