package sim

import (
	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/memory"
	"github.com/weftsim/weft/internal/report"
	"github.com/weftsim/weft/netmodel"
)

// Settings holds a run's flags, as run.json shows them. Start from
// DefaultSettings.
type Settings struct {
	WorkloadFile string `json:"workload"`
	NetworkFile  string `json:"network"`
	ConfigFile   string `json:"config,omitempty"`
	SystemFile   string `json:"system,omitempty"`
	GroupsFile   string `json:"groups,omitempty"`

	Memory    memory.Limit `json:"-"`
	Workers   int          `json:"-"`
	Project   int          `json:"-"` // as in netmodel.FabricOptions
	Seed      uint64       `json:"seed"`
	HashSeed  uint32       `json:"hash_seed,omitempty"`
	Repeats   int          `json:"repeats,omitempty"`  // 0 without the flag; see Repeats
	Routing   string       `json:"routing,omitempty"`  // in place of ECMP, or of the cluster's
	Fidelity  string       `json:"fidelity,omitempty"` // packet, unless it is report.FlowFidelity
	Replay    bool         `json:"replay"`
	Reference bool         `json:"reference,omitempty"`

	SendLatency   engine.Time `json:"send_latency_ns"`
	NVLS          bool        `json:"nvls"`
	NVLSTree      bool        `json:"nvls_tree"`
	PXN           bool        `json:"pxn"`
	Algorithm     string      `json:"algorithm,omitempty"`
	PerPairWindow bool        `json:"per_pair_window"`
	// NCCL is set by a run whose collectives follow the model of real hardware.
	NCCL bool `json:"nccl_model,omitempty"`
	// SendLatencyGiven tells a latency that was asked for from an equal default.
	SendLatencyGiven bool `json:"-"`

	Dims           []int   `json:"dims,omitempty"`
	Passes         int     `json:"passes"`
	QueuesPerDim   int     `json:"queues_per_dim"`
	CommScale      float64 `json:"comm_scale"`
	ComputeScale   float64 `json:"compute_scale"`
	InjectionScale float64 `json:"injection_scale"`

	PipelineFormula bool            `json:"pipeline_formula"`
	SlowRanks       map[int]float64 `json:"slow_ranks,omitempty"`
	Jitter          float64         `json:"jitter,omitempty"`
	report.Faults
	StopAt engine.Time `json:"stop_at_ns,omitempty"`

	Observation
}

// withSpeeds returns a job whose ranks compute as the settings say.
func (s *Settings) withSpeeds(job collectives.Job) collectives.Job {
	job.Slowdown, job.Jitter, job.JitterSeed = s.SlowRanks, s.Jitter, s.Seed
	return job
}

// ranksDiffer reports whether the settings give ranks different compute times.
func (s *Settings) ranksDiffer() bool { return len(s.SlowRanks) > 0 || s.Jitter > 0 }

// seedIsOnlyForNetwork reports whether a seed was given, and no compute time is drawn from it.
func (s *Settings) seedIsOnlyForNetwork() bool {
	return s.Seed != DefaultSettings().Seed && s.Jitter == 0
}

// DefaultSettings returns the settings of a run without flags, on one worker.
func DefaultSettings() Settings {
	config := netmodel.DefaultConfig()
	return Settings{
		Workers: 1, Seed: config.Seed, Replay: true, SendLatency: config.SendLatency,
		Passes: 1, QueuesPerDim: 1, CommScale: 1, ComputeScale: 1, InjectionScale: 1,
	}
}
