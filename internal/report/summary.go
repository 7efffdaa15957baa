package report

import (
	"encoding/json"
	"io"
	"path/filepath"
	"strings"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/atomicfile"
	"github.com/weftsim/weft/internal/census"
	"github.com/weftsim/weft/internal/workload"
)

// The names of a run's two JSON files.
const (
	SummaryName   = "summary.json"
	ExecutionName = "run.json"
)

// SweepTableName is the name of a sweep's table of points.
const SweepTableName = "results.csv"

// PartialName returns the name that a file has when its run is incomplete.
func PartialName(path string) string {
	extension := filepath.Ext(path)
	return strings.TrimSuffix(path, extension) + ".partial" + extension
}

// Format is the version of the result files. Fields may be added within one.
const Format = 1

// The values of Summary.Fidelity.
const (
	PacketFidelity     = "packet"
	FlowFidelity       = "flow"
	AnalyticalFidelity = "analytical"
)

// Summary holds simulated facts only, so it is the same for any number of
// workers, and with replay on or off.
type Summary struct {
	Format   int    `json:"format"`
	Complete bool   `json:"complete"`
	Fidelity string `json:"fidelity"`
	// ContendedShare is netmodel.Fluid's, and nil at any other fidelity.
	ContendedShare *float64 `json:"contended_share,omitempty"`
	// Finish is the slowest rank's, or how far an incomplete run got.
	Finish      engine.Time `json:"finish_ns"`
	SlowestRank int         `json:"slowest_rank"`
	SlowestNode string      `json:"slowest_node,omitempty"` // its name in a packet fabric
	GPUs        int         `json:"gpus"`
	Flows       int64       `json:"flows"`
	Bytes       int64       `json:"bytes"`
	PacketHops  int64       `json:"packet_hops"`
	ECNMarks    int64       `json:"ecn_marks"`
	PFCPauses   int64       `json:"pfc_pauses"`
	Drops       int64       `json:"drops"`
	Retransmits int64       `json:"retransmits"`
	Trims       int64       `json:"trims"`
	OutOfOrder  int64       `json:"out_of_order"`

	// A traffic matrix has MatrixFlows in all, and FCT is of those that have finished, if any have.
	MatrixFlows int              `json:"matrix_flows,omitempty"`
	FCT         *CompletionTimes `json:"fct_ns,omitempty"`

	Spread *Spread `json:"spread,omitempty"` // of Finish, over the runs of --repeats

	Training *Training `json:"training,omitempty"` // of a job

	TraceNodes *int `json:"trace_nodes,omitempty"` // of all ranks of a Chakra trace

	Jobs        []Job        `json:"jobs,omitempty"`         // of a jobs file
	SharedLinks *SharedLinks `json:"shared_links,omitempty"` // of their complete run

	Hardware     *census.Hardware `json:"hardware,omitempty"`      // of a packet fabric
	CriticalPath *CriticalPath    `json:"critical_path,omitempty"` // of a complete run
	workload.Account
}

// Execution holds the facts of one execution of a run.
type Execution struct {
	Format   int    `json:"format"`
	Version  string `json:"version"`
	Fidelity string `json:"fidelity"` // as in the Summary
	Settings any    `json:"settings"`
	Error    string `json:"error,omitempty"` // why the run is not complete
	// Warnings are those on the inputs, the settings and the result.
	Warnings []string `json:"warnings,omitempty"`

	Workers int `json:"workers"` // as asked for
	Threads int `json:"threads"` // that the cores and the LPs allowed
	LPs     int `json:"lps"`

	Events          int64   `json:"events"`
	Windows         int64   `json:"windows"`
	WallSeconds     float64 `json:"wall_seconds"`
	BusySeconds     float64 `json:"busy_seconds"`    // summed over the threads
	BarrierSeconds  float64 `json:"barrier_seconds"` // likewise
	PeakMemoryBytes int64   `json:"peak_memory_bytes"`
	Replay          Replay  `json:"replay"`

	// Files lists what the run wrote besides this file and the summary.
	Files []WrittenFile `json:"files"`
}

// WrittenFile lets a later run tell a file of this one from a user's.
type WrittenFile struct {
	Path string `json:"path"` // from the output folder, or absolute if outside it
	atomicfile.Fingerprint
}

// Replay says how much of a run was replayed.
type Replay struct {
	Collectives int64 `json:"collectives"`
	Declined    int64 `json:"declined"` // within a server, and simulated all the same
	Flows       int64 `json:"flows"`
	Stretches   int64 `json:"stretches,omitempty"` // runs of collectives that were replayed at once
	SkippedHops int64 `json:"skipped_packet_hops"` // replayed or fast-forwarded
}

// WriteJSON writes a value, such as an Execution, indented.
func WriteJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
