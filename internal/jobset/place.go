package jobset

import (
	"math/rand/v2"
	"slices"

	"github.com/weftsim/weft/internal/textfile"
)

// The placements, which choose among the servers that are still free.
const (
	Packed = "packed" // the lowest
	Spread = "spread" // at equal distances, and so over as many leaves as can be
	Random = "random"
)

// ParsePlacement returns the one spelling of a placement.
func ParsePlacement(text string) (string, error) {
	placements := []string{Packed, Spread, Random}
	i, err := textfile.Keyword(text, placements, "a placement")
	if err != nil {
		return "", err
	}
	return placements[i], nil
}

// IsRandom reports whether the seed moves a job.
func (s *Set) IsRandom() bool {
	return slices.ContainsFunc(s.Jobs, func(j Job) bool { return j.Placement == Random })
}

// Place returns each job's servers in rank order, out of so many. Listed servers are given
// out first. Then the jobs that have a count choose in turn, and their servers ascend.
func (s *Set) Place(servers int, seed uint64) (byJob [][]int, err error) {
	p := placer{textfile.Report{File: s.File}, make([]*Job, servers)}
	byJob = make([][]int, len(s.Jobs))
	for i := range s.Jobs {
		byJob[i] = p.takeListed(&s.Jobs[i])
	}
	for i := range s.Jobs {
		if j := &s.Jobs[i]; j.Count > 0 && !p.Failed() {
			byJob[i] = p.choose(j, rand.New(rand.NewPCG(seed, uint64(i))))
		}
	}
	if p.Failed() {
		return nil, p.Err()
	}
	return byJob, nil
}

type placer struct {
	textfile.Report
	owners []*Job // by server
}

func (p *placer) takeListed(j *Job) (taken []int) {
	for _, r := range j.Ranges {
		if r.Last >= len(p.owners) {
			p.Errorf(j.ServersLine, "%s: there is no server %d: the servers are 0 to %d", j.Title(), r.Last, len(p.owners)-1)
			return nil
		}
		for server := r.First; server <= r.Last; server++ {
			switch owner := p.owners[server]; owner {
			case nil:
				p.owners[server], taken = j, append(taken, server)
			case j:
				p.Errorf(j.ServersLine, "%s: found server %d twice, expected it once", j.Title(), server)
				return nil
			default:
				p.Errorf(j.ServersLine, "%s overlaps %s: both have server %d, and jobs may not share a GPU", j.Title(), owner.Title(), server)
				return nil
			}
		}
	}
	return taken
}

func (p *placer) choose(j *Job, random *rand.Rand) []int {
	var free []int
	for server, owner := range p.owners {
		if owner == nil {
			free = append(free, server)
		}
	}
	if len(free) < j.Count {
		p.Errorf(j.ServersLine, "%s: found a count of %d, but only %d of the %d servers are free", j.Title(), j.Count, len(free), len(p.owners))
		return nil
	}
	switch j.Placement {
	case Spread:
		for i := range j.Count {
			free[i] = free[i*len(free)/j.Count]
		}
	case Random:
		random.Shuffle(len(free), func(a, b int) { free[a], free[b] = free[b], free[a] })
	}
	chosen := slices.Sorted(slices.Values(free[:j.Count]))
	for _, server := range chosen {
		p.owners[server] = j
	}
	return chosen
}
