package preflight

import (
	"github.com/weftsim/weft/collectives/internal/program"
	"github.com/weftsim/weft/collectives/internal/schedule"
)

// Peak is the most that a job's ranks have under way at once.
type Peak struct {
	Flows   float64
	Streams float64 // running or waiting
	Blocks  float64 // thread blocks of the running streams
	Phases  float64 // of the schedule, which last for the whole run
}

// EstimatePeak goes by the largest calls. It takes each level of queues to run one
// at a time, and two levels to overlap wherever a script lets them. It cannot know
// of a backlog, which depends on the network's speed. With replay, it takes every
// phase within a server to be replayed.
func EstimatePeak(s *schedule.Schedule, replay bool) Peak {
	if s.Job.Traffic != nil {
		return trafficPeak(s.Job.Traffic)
	}
	if s.Job.Graphs != nil {
		return graphPeak(s)
	}
	total, known := Peak{Phases: float64(len(s.Phases))}, map[pattern]Peak{}
	for _, steps := range s.Job.Scripts {
		var most Peak
		var largest [program.QueueLevels]Peak // of the calls not waited for
		var largestCall [program.QueueLevels]int32
		for _, step := range steps {
			if step.Kind != program.Issue && step.Kind != program.Wait || step.Call < 0 {
				continue
			}
			index := program.CallIndex(&s.Job, step.Call)
			level := s.Job.Calls[index].Queue
			if step.Kind == program.Wait {
				if index == largestCall[level] {
					largest[level] = Peak{}
				}
				continue
			}
			if call := callPeak(s, &s.Calls[index], replay, known); call.Flows+call.Streams >= largest[level].Flows+largest[level].Streams {
				largest[level], largestCall[level] = call, index
			}
			var now Peak
			for _, call := range largest {
				now.add(call, 1)
			}
			most.raise(now)
		}
		total.add(most, float64(program.RanksPerScript(&s.Job)))
	}
	return total
}

// graphPeak goes by each rank's largest call, as a rank runs one at a time.
func graphPeak(s *schedule.Schedule) Peak {
	total, known := Peak{Phases: float64(len(s.Phases))}, map[pattern]Peak{}
	for _, nodes := range s.Job.Graphs.Nodes {
		var most Peak
		for i := range nodes {
			if nodes[i].Kind == program.CallNode {
				most.raise(callPeak(s, &s.Calls[nodes[i].Call], false, known))
			}
		}
		total.add(most, 1)
	}
	return total
}

func (p *Peak) add(other Peak, times float64) {
	p.Flows, p.Streams, p.Blocks = p.Flows+times*other.Flows, p.Streams+times*other.Streams, p.Blocks+times*other.Blocks
}

func (p *Peak) raise(to Peak) {
	p.Flows, p.Streams, p.Blocks = max(p.Flows, to.Flows), max(p.Streams, to.Streams), max(p.Blocks, to.Blocks)
}

// callPeak returns the mean rank's part in a call, by the phases of its first chunk.
func callPeak(s *schedule.Schedule, call *schedule.Call, replay bool, known map[pattern]Peak) Peak {
	peak := Peak{Streams: float64(len(call.Chunks))}
	if len(call.Chunks) == 0 {
		return peak
	}
	first := call.Chunks[0]
	for later := range s.Phases[first].Later + 1 {
		p := &s.Phases[int(first)+later]
		if p.Spec.Op == program.Transfer {
			continue
		}
		key := endsOf(p)
		opening, found := known[key]
		if !found {
			if !replay || s.Cluster.FirstSet(p.Group).Servers() > 1 {
				opening = Peak{Flows: float64(openingFlows(s, p)), Blocks: float64(len(s.Blocks(p, program.RankAt(p.Group, 0), nil)))}
			}
			known[key] = opening
		}
		var running Peak
		running.add(opening, float64(chunksAtOnce(s, p))*float64(sendingRanks(s, p))/float64(program.Covered(p.Group, s.Job.Ranks)))
		peak.raise(running)
	}
	return peak
}
