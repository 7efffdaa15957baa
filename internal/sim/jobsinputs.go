package sim

import (
	"errors"
	"slices"

	"github.com/weftsim/weft/internal/jobset"
)

// Jobs is a jobs file with the files that it names.
type Jobs struct {
	*jobset.Set
	Work []Inputs // by job; each has only its work

	only *int // the one job to run, on the servers and the network that it has among all
}

// readJobs reads a file that several jobs name once.
func readJobs(found *findings, settings Settings, jobs *Jobs) {
	known := map[[2]string]Inputs{}
	for i := range jobs.Jobs {
		j := &jobs.Jobs[i]
		work, isKnown := known[[2]string{j.Workload, j.Groups}]
		if !isKnown {
			var own findings
			settings.WorkloadFile, settings.GroupsFile = j.Workload, j.Groups
			if work = readAnyWork(&own, &settings); work.Jobs != nil {
				own.add(nil, errors.New(j.Workload+" is a jobs file itself; expected a workload, a job file, a traffic matrix or a Chakra trace"))
			} else if j.Groups != "" && work.Chakra == nil && own.err == nil {
				own.add([]string{jobs.Blame(j, j.WorkloadLine, errors.New("groups has no effect: "+onlyTracesHaveGroups)).Error()}, nil)
			}
			found.add(own.warnings, jobs.Blame(j, j.WorkloadLine, own.err))
			known[[2]string{j.Workload, j.Groups}] = work
		}
		jobs.Work = append(jobs.Work, work)
	}
}

// works returns the inputs of each job, which without a jobs file are these.
func (in Inputs) works() []Inputs {
	if in.Jobs != nil {
		return in.Jobs.Work
	}
	return []Inputs{in}
}

func (in Inputs) hasJobFile() bool {
	return slices.ContainsFunc(in.works(), func(work Inputs) bool { return work.Job != nil })
}

func (in Inputs) isAllTraffic() bool {
	return !slices.ContainsFunc(in.works(), func(work Inputs) bool { return work.Traffic == nil })
}

func (in Inputs) isPlacedAtRandom() bool { return in.Jobs != nil && in.Jobs.IsRandom() }

// furtherFiles returns the files that the run reads and no flag names.
func (in Inputs) furtherFiles() (paths []string) {
	for i, work := range in.works() {
		if in.Jobs != nil {
			paths = append(paths, in.Jobs.Jobs[i].Workload, in.Jobs.Jobs[i].Groups)
		}
		if work.Job != nil {
			paths = append(paths, work.Job.Model.File)
		} else if work.Chakra != nil {
			paths = append(paths, work.Chakra.Paths()...)
		}
	}
	return paths
}

// owner says in a message whose the GPUs are.
func (in Inputs) owner() string {
	if in.leased != nil {
		return "the job's"
	}
	return "the topology's"
}

// gpuOf returns the GPU of a rank.
func (in Inputs) gpuOf(rank int) int {
	if in.leased == nil {
		return rank
	}
	return int(in.leased[rank])
}

// ranksPerDomain returns how many ranks one of the topology's servers joins. A job that
// has a part of a cluster's NVLink domain goes by its first.
func (in Inputs) ranksPerDomain() int {
	size := in.Topology.GPUsPerServer
	if outside := slices.IndexFunc(in.leased, func(gpu int32) bool { return int(gpu)/size != in.gpuOf(0)/size }); outside >= 0 {
		return outside
	}
	return size
}
