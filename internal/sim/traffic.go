package sim

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/internal/report"
	"github.com/weftsim/weft/internal/trafficfile"
)

// traffic is the work of a traffic matrix.
type traffic struct {
	matrix *trafficfile.Matrix
	traced []int   // the ranks whose flows are
	gpus   []int32 // of one of several jobs
}

// prepareTraffic is a traffic matrix's part of the set-up, before the network is built.
func prepareTraffic(s *setup) (warnings []string, err error) {
	m, given := s.inputs.Traffic, &s.settings
	if s.inputs.Topology == nil {
		err = fmt.Errorf("%s: a traffic matrix needs a fabric of links and switches, and %s is an analytical network, which only times collectives",
			m.File, given.NetworkFile)
	} else if gpus := s.inputs.GPUs(); m.Nodes != gpus {
		where := given.NetworkFile
		if s.inputs.leased != nil {
			where = "the job's servers"
		}
		err = fmt.Errorf("%s:%d: found Nodes %d, expected %d, the number of GPUs in %s", m.File, m.NodesLine, m.Nodes, gpus, where)
	}
	if s.inputs.System != nil {
		err = errors.Join(err, fmt.Errorf("-s (--system): a system file says how collectives run, and the traffic matrix %s has none; leave it out", m.File))
	}
	s.inputs.Config.FCTFile = cmp.Or(s.inputs.Config.FCTFile, report.FCTName)
	return idleForTraffic(given), err
}

// idleForTraffic leaves out the flags that choose algorithms, which are judged there.
func idleForTraffic(given *Settings) []string {
	var flags idleFlags
	const reason = "a traffic matrix has only flows, and no collectives, compute or passes"
	flags.add(len(given.Dims) > 0, "--dims", reason)
	flags.add(given.Passes != 1, "--passes", reason)
	flags.add(given.QueuesPerDim != 1, "--queues-per-dim", reason)
	flags.add(given.CommScale != 1, "--comm-scale", "it scales a workload's collectives, and the flows of a traffic matrix keep their sizes")
	flags.add(given.ComputeScale != 1, "--compute-scale", reason)
	flags.add(given.InjectionScale != 1, "--injection-scale", reason)
	flags.add(given.PipelineFormula, "--pipeline=formula", reason)
	flags.add(len(given.SlowRanks) > 0, "--slow-rank", reason)
	flags.add(given.Jitter > 0, "--jitter", reason)
	flags.add(given.PXN, "--pxn (AS_PXN_ENABLE)", "it relays the flows of collectives, and those of a traffic matrix go straight")
	return flags
}

// newTraffic traces every rank, unless the settings name some.
func newTraffic(s *setup, options *collectives.Options) (t *traffic, job collectives.Job, err error) {
	m, o := s.inputs.Traffic, &s.settings.Observation
	options.CallName, options.PXN, options.Lockstep = m.Locate, false, false
	if s.settings.NCCL { // so the algorithm is NCCL_ALGO, for the collectives of other jobs
		options.Algorithm = ""
	}
	t = &traffic{matrix: m, gpus: s.inputs.leased, traced: o.tracedOr(m.Nodes, allRanks(m.Nodes))}
	sent, flows := make([]int, m.Nodes), 0
	for _, f := range m.Traffic.Flows {
		sent[f.From]++
	}
	for _, rank := range t.traced {
		flows += sent[rank]
	}
	return t, m.Job(), cmp.Or(o.checkTraceRanks(m.Nodes), checkTraceSteps(len(t.traced), flows))
}

func (t *traffic) outline(*Outline) {}

func (t *traffic) history(run *collectives.Runtime, summary *report.Summary) report.Traffic {
	return report.Traffic{Matrix: t.matrix, Times: run.FlowTimes(), End: summary.Finish, GPUs: t.gpus}
}

func (t *traffic) summarise(run *collectives.Runtime, summary *report.Summary) {
	var chain []int32
	if summary.Complete {
		chain = run.CriticalFlows()
	}
	t.history(run, summary).Summarise(summary, run.Totals()[0].Finish, chain)
}

func (t *traffic) detail(run *collectives.Runtime, summary *report.Summary, details *report.Details) {
	details.Traffic = t.history(run, summary).Details()
}

func (t *traffic) files(run *collectives.Runtime) []resultFile {
	if len(t.traced) == 0 {
		return nil
	}
	return []resultFile{{report.TraceName, func(w io.Writer, r *Result) error {
		return t.history(run, &r.Summary).WriteTrace(w, t.traced, r.Summary.Complete)
	}}}
}
