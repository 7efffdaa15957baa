package collectives

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/weftsim/weft/collectives/internal/exec"
	"github.com/weftsim/weft/collectives/internal/placement"
	"github.com/weftsim/weft/collectives/internal/tenancy"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel"
)

// Shared is one run of several jobs on one network. They meet only on its links and in
// its switches, so a job that shares none takes exactly its time alone.
type Shared struct {
	network  netmodel.Network
	leases   *tenancy.Network
	stopAt   engine.Time
	tenants  []*exec.Tenant
	runtimes []*Runtime
}

// Lease says where and when a job runs among others.
type Lease struct {
	Name string // as messages call the job
	// GPUs holds the GPU of each rank. Those of one of the network's servers must
	// follow each other and ascend. Another job may have the rest of that server.
	GPUs []int32
	// Start is when the job begins. Every time that its Runtime gives counts from there.
	Start engine.Time
}

// NewShared takes a network that has no other user. stopAt takes the place of
// each job's Options.StopAt.
func NewShared(network netmodel.Network, stopAt engine.Time) *Shared {
	stopAt = cmp.Or(stopAt, engine.Never)
	return &Shared{network: network, leases: tenancy.New(network, stopAt), stopAt: stopAt}
}

// Add is [New] for one of the jobs. It runs in Shared.Run, not in its own Runtime's.
// After an error, the Shared can only check further jobs.
func (s *Shared) Add(job Job, options Options, lease Lease) (r *Runtime, warnings []string, err error) {
	options.StopAt = s.stopAt
	options = options.withDefaults(job.Ranks)
	layout := s.network.Layout()
	switch err := check(layout, &job, &options); {
	case err != nil:
		return nil, nil, err
	case options.Lockstep:
		return nil, nil, errors.New("lockstep needs a network that has no other user")
	case len(lease.GPUs) != job.Ranks || lease.Start < 0:
		return nil, nil, fmt.Errorf("found %d GPUs from %d ns, expected one for each of %d ranks, and no negative start", len(lease.GPUs), lease.Start, job.Ranks)
	}
	placed, err := placement.OnGPUs(lease.GPUs, layout.RanksPerServer, layout.Ranks)
	if err != nil {
		return nil, nil, err
	}
	view, err := s.leases.Lease(lease.GPUs, lease.Start)
	if err != nil {
		return nil, nil, err
	}
	if r, warnings, err = assemble(view, placed, job, options); err == nil {
		r.isTenant = true
		s.tenants, s.runtimes = append(s.tenants, &exec.Tenant{Executor: r.executor, View: view, Name: lease.Name}), append(s.runtimes, r)
	}
	return r, warnings, err
}

// Run is [Runtime.Run] for all the jobs, in the network's time. A job that stalls
// leaves the others to finish.
func (s *Shared) Run(ctx context.Context, observe func(now engine.Time) engine.Time) error {
	if len(s.tenants) == 0 {
		return errors.New("there is no job to run")
	}
	var reached engine.Time
	err := exec.RunTogether(ctx, s.network, s.tenants, s.stopAt, noting(&reached, observe))
	for i, r := range s.runtimes {
		r.tracker.Stop(s.tenants[i].View.Clock(reached))
	}
	return err
}
