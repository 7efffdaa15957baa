package collectives

import (
	"errors"
	"slices"

	"github.com/weftsim/weft/collectives/internal/critical"
	"github.com/weftsim/weft/collectives/internal/exec"
	"github.com/weftsim/weft/collectives/internal/jitter"
	"github.com/weftsim/weft/collectives/internal/placement"
	"github.com/weftsim/weft/collectives/internal/plan"
	"github.com/weftsim/weft/collectives/internal/preflight"
	"github.com/weftsim/weft/collectives/internal/program"
	"github.com/weftsim/weft/collectives/internal/replay"
	"github.com/weftsim/weft/collectives/internal/schedule"
	"github.com/weftsim/weft/collectives/internal/schedule/astra"
	"github.com/weftsim/weft/collectives/internal/schedule/nccl"
	"github.com/weftsim/weft/collectives/internal/schedule/simai"
	"github.com/weftsim/weft/collectives/internal/system"
	"github.com/weftsim/weft/collectives/internal/traffic"
	"github.com/weftsim/weft/netmodel"
)

func check(layout netmodel.Layout, job *Job, options *Options) error {
	systemErr := system.Check(options.System, options.Dimensions, job.Ranks)
	if systemErr == nil && options.Lockstep && layout.Sites > 1 {
		systemErr = errors.New("lockstep needs a network of one site")
	}
	if options.NCCL != nil && (options.Lockstep || len(options.System.Classic) > 0 || options.NCCL.Domain != layout.RanksPerServer && layout.Ranks > layout.RanksPerServer) {
		systemErr = errors.New("NCCL's model needs a network whose servers are its domains, and neither lockstep nor classic algorithms")
	}
	if options.NCCL == nil && slices.ContainsFunc(job.Calls, func(c Call) bool { return c.Skew != 0 || c.Fanout != 0 }) {
		systemErr = errors.New("only NCCL's model has an all-to-all with a skew or a fan-out")
	}
	return errors.Join(program.Check(job, layout.Ranks, options.Record, options.CallName), systemErr)
}

// assemble joins the parts that run a job, once it is checked and placed.
func assemble(network netmodel.Network, placed *placement.Placement, job Job, options Options) (*Runtime, []string, error) {
	job.JitterSeed = jitter.SeedAt(job.JitterSeed, placed.GPU(0))
	s, warnings, err := makeSchedule(schedule.Input{
		Job: job, System: *options.System, Cluster: plan.NewCluster(network, placed), CallName: options.CallName, PlansSignal: options.NCCL != nil,
	}, network, &options)
	if err != nil {
		return nil, nil, err
	}
	r := &Runtime{schedule: s}
	run := exec.Options{
		Lockstep: options.Lockstep, Reference: options.Reference, StopAt: options.StopAt, Record: options.Record, OnDone: options.OnDone,
		NodeName: options.NodeName,
	}
	if job.Traffic != nil {
		r.traffic = traffic.New(job.Traffic, job.Ranks, placed, network)
		run.Traffic = r.traffic
	} else if options.Accounts != nil {
		r.tracker = critical.New(s, *options.Accounts, network.SiteOf, options.Lockstep)
		run.Tracker = r.tracker
	}
	if options.Replay && !options.Reference && !options.Lockstep && s.System.Bus == nil && job.Traffic == nil && job.Graphs == nil {
		r.replay = replay.New(s, network.Layout().RanksPerServer, options.StopAt)
		run.NewReplayer = r.replay.NewReplayer
	}
	r.executor = exec.New(network, s, run)
	return r, warnings, nil
}

// makeSchedule is the one place that knows the scheduling models. ASTRA-sim's gets
// the operations that have classic algorithms, real NCCL's all that sends data if it is
// asked for, and SimAI's the rest.
func makeSchedule(in schedule.Input, network netmodel.Network, options *Options) (s *schedule.Schedule, warnings []string, err error) {
	boost := in.System.Boost && options.Lockstep && len(in.Job.Slowdown) == 0 && in.Job.Jitter == 0 && in.System.Bus == nil && in.Job.Graphs == nil
	fallback, err := simai.New(in, simai.Options{NVLS: options.NVLS, NVLSTree: options.NVLSTree, PXN: options.PXN, Algorithm: options.Algorithm})
	models := []schedule.Model{fallback}
	if len(in.System.Classic) > 0 {
		classic, classicWarnings, classicErr := astra.New(in, astra.Options{Dimensions: options.Dimensions, Lockstep: options.Lockstep, Boost: boost})
		models, warnings, err = []schedule.Model{classic, fallback}, classicWarnings, errors.Join(err, classicErr)
	}
	if options.NCCL != nil {
		hardware, hardwareErr := nccl.New(in, options.NCCL)
		models, err = []schedule.Model{hardware, fallback}, errors.Join(err, hardwareErr)
	}
	if err != nil {
		return nil, nil, err
	}
	s, more, err := schedule.Build(in, models...)
	if err != nil {
		return nil, nil, err
	}
	s.Forwarding, err = preflight.Check(s, network, preflight.Options{PXN: options.PXN || options.Relay, Reference: options.Reference})
	warnings = slices.Concat(warnings, more, fallback.Unused(s))
	switch {
	case !in.System.Boost || boost:
	case in.Job.Graphs != nil:
		warnings = append(warnings, "boost-mode needs ranks that all do the same, and each has a graph of its own; simulating every rank")
	case in.Job.Jitter > 0:
		warnings = append(warnings, "boost-mode needs ranks that all do the same, and jitter gives each its own compute times; simulating every rank")
	default:
		warnings = append(warnings, "boost-mode is exact only on the analytical network, without a shared bus or slow ranks; simulating every rank")
	}
	return s, warnings, errors.Join(program.CheckSignals(&s.Job), err)
}
