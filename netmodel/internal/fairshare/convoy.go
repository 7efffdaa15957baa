package fairshare

import "github.com/weftsim/weft/engine"

// leastLead is in packets. It is fitted: with a whole one, flows keep together where packets part.
const leastLead = 0.5

// formConvoy has the flows of a newcomer's sender that have hardly begun share their progress.
//
// A sender takes its flows in turn, so part of a packet is no lead. In a fluid it would be,
// and would grow at each hop of a ring until messages that packets keep together have parted.
func (s *sets) formConvoy(newcomer slot, now engine.Time) {
	t := &s.table
	links := t.linksOf(newcomer)
	l := &s.links.all[links[0]]
	if t.sizes[newcomer] == 0 || l.wasIdle || !l.isShared() || l.isWide() || s.isInCrowd(links) {
		return
	}
	var room [wideFlows]slot
	convoy, ahead, lead := room[:0], 0, 0.0
	for _, f := range l.flows {
		state := &t.flows[f]
		done := t.sizes[f] - state.work + float64(state.rate*float64(now-state.since))
		if done >= leastLead || t.sizes[f] <= 1 || t.linksOf(f)[0] != links[0] {
			continue
		}
		if convoy = append(convoy, f); done > 0 {
			ahead, lead = ahead+1, max(lead, done)
		}
	}
	if ahead == 0 || ahead == len(convoy) {
		return
	}
	for _, f := range convoy { // without a rate, each is solved as a newcomer is
		state := &t.flows[f]
		state.work, state.since, state.rate = t.sizes[f]-lead*float64(ahead)/float64(len(convoy)), now, 0
	}
}
