package sim

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/internal/chakra"
	"github.com/weftsim/weft/internal/cluster"
	"github.com/weftsim/weft/internal/fabricfile"
	"github.com/weftsim/weft/internal/job"
	"github.com/weftsim/weft/internal/jobset"
	"github.com/weftsim/weft/internal/systemfile"
	"github.com/weftsim/weft/internal/textfile"
	"github.com/weftsim/weft/internal/trafficfile"
	"github.com/weftsim/weft/internal/workload"
	"github.com/weftsim/weft/netmodel"
)

// Inputs holds the content of a run's files. A run does not change it.
type Inputs struct {
	// The work is one of these.
	Workload *workload.Workload
	Job      *job.Job
	Traffic  *trafficfile.Matrix
	Chakra   *chakra.Trace
	Groups   chakra.Groups // for the last; may be nil
	Jobs     *Jobs
	// The network is a Topology with its Config, or else Analytical.
	Topology   *netmodel.Topology
	Config     fabricfile.Config
	Analytical []netmodel.AnalyticalDimension
	Cluster    *cluster.Cluster   // that the Topology was wired from, or nil
	System     *systemfile.System // nil without a system file

	nccl     *collectives.NCCL // once the fabric is configured; nil under SimAI's model
	warnings []string          // of Load, for run.json
	leased   []int32           // the GPU of each rank, for one of several jobs
}

// Load reads the files that the settings name. The error holds the problems of
// all of them.
func Load(settings Settings) (inputs Inputs, warnings []string, err error) {
	var found findings
	if inputs = readAnyWork(&found, &settings); inputs.Jobs != nil {
		readJobs(&found, settings, inputs.Jobs)
	}
	switch {
	case settings.GroupsFile == "" || chakra.IsNamedBy(settings.WorkloadFile):
	case inputs.Jobs != nil:
		found.add([]string{"--groups has no effect: in a jobs file, each trace has its own key groups"}, nil)
	default:
		found.add([]string{"--groups has no effect: " + onlyTracesHaveGroups}, nil)
	}
	network := readFile(&found, settings.NetworkFile, readNetwork)
	inputs.Topology, inputs.Analytical, inputs.Cluster = network.Topology, network.Analytical, network.Cluster
	inputs.Config = fabricfile.DefaultConfig()
	if settings.ConfigFile != "" {
		inputs.Config = readFile(&found, settings.ConfigFile, fabricfile.ReadConfig)
	}
	if settings.SystemFile != "" {
		inputs.System = new(readFile(&found, settings.SystemFile, systemfile.ReadSystem))
	}
	if slices.ContainsFunc(inputs.works(), func(w Inputs) bool { return w.Workload != nil || w.Job != nil || w.Chakra != nil }) {
		found.add(nil, inputs.requireGPU())
	}
	inputs.warnings = found.warnings
	return inputs, found.warnings, found.err
}

// TooLargeError is the refusal of a workload that other settings may let run.
type TooLargeError struct{ error }

const onlyTracesHaveGroups = "only a Chakra trace names communicator groups"

// readAnyWork reads the settings' workload. Of a jobs file it reads only the list.
func readAnyWork(found *findings, settings *Settings) Inputs {
	if chakra.IsNamedBy(settings.WorkloadFile) {
		return readChakra(found, settings)
	}
	return readFile(found, settings.WorkloadFile, settings.readWork)
}

// readWork tells the kinds of work by their content.
func (s *Settings) readWork(name string, r io.Reader) (work Inputs, warnings []string, err error) {
	head, r := peek(r)
	switch {
	case textfile.Traffic.Recognises(head):
		work.Traffic, warnings, err = s.readTraffic(name, r)
	case jobset.Recognise(head):
		var set *jobset.Set
		if set, warnings, err = jobset.Read(name, r); err == nil {
			work.Jobs = &Jobs{Set: set}
		}
	case job.Recognise(head):
		work.Job, warnings, err = job.Read(name, r)
	default:
		work.Workload, warnings, err = s.readWorkload(name, r)
	}
	return work, warnings, err
}

// readTraffic refuses too large a matrix before it reads the flows.
func (s *Settings) readTraffic(name string, r io.Reader) (*trafficfile.Matrix, []string, error) {
	return trafficfile.Read(name, r, func(flows, line int) error {
		if err := checkFitsAtLeast(s.Memory, matrixFlowBytes*float64(flows)); err != nil {
			return TooLargeError{fmt.Errorf("%s:%d: %w", name, line, err)}
		}
		return nil
	})
}

// readWorkload refuses too long a run before it reads the rows.
func (s *Settings) readWorkload(name string, r io.Reader) (*workload.Workload, []string, error) {
	return workload.ReadIf(name, r, func(header *workload.Workload, rows int) error {
		err := workload.CheckRowRuns(header, rows, workload.Options{Passes: s.Passes, PipelineFormula: s.PipelineFormula})
		if err = cmp.Or(err, checkFitsAtLeast(s.Memory, rowBytes*float64(rows))); err != nil {
			return TooLargeError{fmt.Errorf("%s:%d: %w", name, header.HeaderLine, err)}
		}
		return nil
	})
}

// GPUs returns the number of ranks in the network, or those of one of several jobs.
func (in Inputs) GPUs() int {
	if in.leased != nil {
		return len(in.leased)
	}
	if in.Topology != nil {
		return in.Topology.Count(netmodel.GPU)
	}
	gpus := 1
	for _, d := range in.Analytical {
		gpus *= d.Size
	}
	return gpus
}

// requireGPU refuses a cluster without a GPU, for work that is not a traffic matrix.
func (in Inputs) requireGPU() error {
	if in.Cluster == nil {
		return nil
	}
	return in.Cluster.RequireGPU()
}

// peekBytes is room for the comments before a file's first character.
const peekBytes = 64 << 10

// readNetwork tells the kinds of network file by their content.
func readNetwork(name string, r io.Reader) (network Inputs, warnings []string, err error) {
	head, r := peek(r)
	switch {
	case cluster.Recognise(head):
		if network.Cluster, warnings, err = cluster.Read(name, r); err == nil {
			network.Topology = network.Cluster.Topology()
		}
	case systemfile.IsNetworkYAML(head):
		network.Analytical, err = systemfile.ReadNetworkYAML(name, r)
	case systemfile.IsJSON(head):
		network.Analytical, warnings, err = systemfile.ReadNetwork(name, r)
	default:
		network.Topology, warnings, err = fabricfile.ReadTopology(name, r)
	}
	return network, warnings, err
}

// peek returns the start of a file, and a reader of all of it.
func peek(r io.Reader) (head []byte, whole io.Reader) {
	buffered := bufio.NewReaderSize(r, peekBytes)
	head, _ = buffered.Peek(peekBytes) // the reader meets any error again
	if file, isFile := r.(fs.File); isFile {
		return head, peekedFile{file, buffered}
	}
	return head, buffered
}

// peekedFile keeps Stat, by which a reader refuses a huge file at once.
type peekedFile struct {
	fs.File
	buffered io.Reader
}

func (f peekedFile) Read(p []byte) (int, error) { return f.buffered.Read(p) }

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
