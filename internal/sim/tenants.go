package sim

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/weftsim/weft/internal/jobset"
	"github.com/weftsim/weft/internal/report"
)

// tenant is the set-up of one of several jobs. It is that of the job's own run, on as
// many GPUs as its servers have, and without a network.
type tenant struct {
	setup
	entry   *jobset.Job
	servers []int
	alone   atomic.Pointer[Simulation] // its run alone, while that goes on
}

// prepareTenants is a jobs file's part of the set-up, before the network is built.
func prepareTenants(s *setup) (warnings []string, err error) {
	jobs := s.inputs.Jobs
	if s.inputs.Topology == nil {
		return nil, fmt.Errorf("%s: several jobs need servers on a fabric of links and switches, and %s is an analytical network", jobs.File, s.settings.NetworkFile)
	}
	all, err := placeTenants(s)
	if err != nil {
		return nil, err
	}
	if s.tenants = all; jobs.only != nil {
		s.tenants = all[*jobs.only:][:1]
	} else if s.inputs.isAllTraffic() { // among collectives, the file would hold all their flows too
		s.inputs.Config.FCTFile = cmp.Or(s.inputs.Config.FCTFile, report.FCTName)
	}
	if err := cmp.Or(s.checkSlowRanks(), s.settings.checkTraceRanks(s.inputs.GPUs())); err != nil {
		return nil, err
	}
	if err := checkNamedGPUs(&s.settings, all); err != nil && jobs.IsRandom() { // which another seed may mend, as in a repeat
		warnings = append(warnings, fmt.Sprintf("as --seed %d places the jobs, %v", s.settings.Seed, err))
	} else if err != nil {
		return nil, err
	}
	byTenant := make([][]string, len(s.tenants))
	for i, t := range s.tenants {
		t.chooseSystem()
		var misfit error
		if byTenant[i], misfit = t.prepareWork(); misfit != nil {
			err = errors.Join(err, t.blame(jobs, misfit))
		}
		if checkSetupFits(s) != nil { // which the caller finds too
			break
		}
	}
	return append(warnings, mergeWarnings(s.tenants, byTenant)...), err
}

func (t *tenant) blame(jobs *Jobs, err error) error {
	return jobs.Blame(t.entry, t.entry.ServersLine, fmt.Errorf("on its %d GPUs: %w", t.inputs.GPUs(), err))
}

// placeTenants counts servers as a cluster file does. Its topology has a server for each
// NVLink domain, which may be several of those, or a part of one.
func placeTenants(s *setup) (tenants []*tenant, err error) {
	in, jobs := &s.inputs, s.inputs.Jobs
	gpus, perServer := in.GPUs(), in.Topology.GPUsPerServer
	if in.Cluster != nil {
		perServer = in.Cluster.GPUsPerServer
	}
	byJob, err := jobs.Place((gpus+perServer-1)/perServer, s.settings.Seed)
	for i, servers := range byJob {
		j := &jobs.Jobs[i]
		err = errors.Join(err, jobs.Blame(j, j.ServersLine, checkDomainOrder(servers, in.Topology.GPUsPerServer/perServer)))
		var leased []int32
		for _, server := range servers {
			for gpu := server * perServer; gpu < min((server+1)*perServer, gpus); gpu++ {
				leased = append(leased, int32(gpu))
			}
		}
		t := &tenant{entry: j, servers: servers}
		t.inputs, t.settings = tenantInputs(*in, jobs.Work[i], leased), tenantSettings(s.settings, leased)
		t.settings.WorkloadFile, t.settings.GroupsFile = j.Workload, j.Groups
		tenants = append(tenants, t)
	}
	return tenants, err
}

// checkDomainOrder holds a list to what rings and replay rely on.
func checkDomainOrder(servers []int, serversPerDomain int) error {
	seen := map[int]bool{}
	for i := 0; serversPerDomain > 1 && i < len(servers); i++ {
		domain := servers[i] / serversPerDomain
		if seen[domain] && (servers[i-1]/serversPerDomain != domain || servers[i-1] > servers[i]) {
			return fmt.Errorf("found server %d after server %d, expected those of one NVLink domain (%d-%d) together and ascending",
				servers[i], servers[i-1], domain*serversPerDomain, (domain+1)*serversPerDomain-1)
		}
		seen[domain] = true
	}
	return nil
}

func tenantInputs(all, work Inputs, leased []int32) Inputs {
	in := all
	in.Jobs, in.leased = nil, leased
	in.Workload, in.Job, in.Traffic, in.Chakra, in.Groups = work.Workload, work.Job, work.Traffic, work.Chakra, work.Groups
	if work.Traffic != nil && !all.isAllTraffic() { // these are for its neighbours' collectives
		in.System, in.nccl = nil, nil
	}
	return in
}

// tenantSettings turns the GPUs that flags name into the job's ranks.
func tenantSettings(given Settings, leased []int32) Settings {
	s := given
	s.SlowRanks, s.TraceRanks = map[int]float64{}, nil
	for rank, gpu := range leased {
		if factor, isSlow := given.SlowRanks[int(gpu)]; isSlow {
			s.SlowRanks[rank] = factor
		}
		if !slices.ContainsFunc(given.TraceRanks, func(r RankRange) bool { return r.holds(int(gpu)) }) {
			continue
		}
		if last := len(s.TraceRanks) - 1; last >= 0 && s.TraceRanks[last].Last+1 == rank {
			s.TraceRanks[last].Last = rank
		} else {
			s.TraceRanks = append(s.TraceRanks, RankRange{rank, rank})
		}
	}
	s.Trace = given.Trace && len(given.TraceRanks) == 0 || len(s.TraceRanks) > 0
	return s
}

// checkNamedGPUs refuses flags that name only GPUs of no job.
func checkNamedGPUs(given *Settings, tenants []*tenant) error {
	const rule = "with several jobs it counts the GPUs of the whole fabric"
	for _, gpu := range slices.Sorted(maps.Keys(given.SlowRanks)) {
		if !slices.ContainsFunc(tenants, func(t *tenant) bool { return slices.Contains(t.inputs.leased, int32(gpu)) }) {
			return fmt.Errorf("--slow-rank: no job runs on GPU %d; %s", gpu, rule)
		}
	}
	if len(given.TraceRanks) > 0 && !slices.ContainsFunc(tenants, func(t *tenant) bool { return t.settings.Trace }) {
		return errors.New("--trace-ranks: no job runs on those GPUs; " + rule)
	}
	return nil
}

// mergeWarnings gives once what every job warns of, and the rest with their jobs' names.
func mergeWarnings(tenants []*tenant, byTenant [][]string) (merged []string) {
	for i, warnings := range byTenant {
		for _, warning := range warnings {
			if slices.ContainsFunc(byTenant, func(others []string) bool { return !slices.Contains(others, warning) }) {
				merged = append(merged, tenants[i].entry.Title()+": "+warning)
			} else if i == 0 {
				merged = append(merged, warning)
			}
		}
	}
	return merged
}
