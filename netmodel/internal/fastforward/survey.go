package fastforward

import (
	"slices"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/lp"
	"github.com/weftsim/weft/netmodel/internal/nic"
	"github.com/weftsim/weft/netmodel/internal/transport"
)

const (
	// fewestPackets is what every flow of an island must have left for a search to begin.
	fewestPackets = 32
	// mostFlowsPerPort keeps out all-to-alls, which are costly to follow and do not repeat.
	mostFlowsPerPort = 16
)

// flow is an open connection, and the way that its packets take.
type flow struct {
	*transport.Connection
	port     *nic.Port
	isLong   bool   // it has started, has fewestPackets left, and is one of mostFlowsPerPort
	stops    []stop // of a data packet and then of its ACK
	links    int64  // that the two cross
	leader   int32  // towards the first flow of its island
	excluded bool   // in a leader: its island is not to be searched
	members  []*flow
}

// survey finds the open flows and their islands. What it returns is valid until
// the next glance.
type survey struct {
	fabric  *Fabric
	ways    ways
	loads   loads
	flows   []flow
	stops   []stop
	leftOut bool // some long flow is in none of the islands, new or old
}

func (s *survey) init(f *Fabric) {
	*s = survey{fabric: f, ways: newWays(f), loads: newLoads(f)}
}

// glance lists the flows. It returns its cost in events, and whether any long flow
// is in no island yet.
//
// Flows on trusted links meet only their own kind, and no limited buffer. So the
// others are left out unless one of them is long.
func (s *survey) glance() (cost int64, hasLongFlows bool) {
	s.flows = s.flows[:0]
	needsAll := s.fabric.hasCommonHorizon()
	for _, site := range s.fabric.Sites {
		if cost++; site.Hosts.Flows == (nic.FlowCounts{}) {
			continue
		}
		for _, c := range site.Hosts.Sender.Slots() {
			if cost++; c.ID == 0 {
				continue
			}
			port, started := nic.PortOf(site.Hosts, c)
			isLong := started && c.PacketsBeforeLast(s.fabric.Params) >= fewestPackets && len(port.Connections()) <= mostFlowsPerPort
			s.flows = append(s.flows, flow{Connection: c, port: port, isLong: isLong})
			if port == nil {
				continue
			}
			inHand := s.ways.stationClaim(site.ID, port).owner != nil
			hasLongFlows, needsAll = hasLongFlows || isLong && !inHand, needsAll || (isLong || inHand) && !port.IsTrusted()
		}
	}
	if !needsAll {
		s.flows = slices.DeleteFunc(s.flows, func(f flow) bool { return f.port == nil || !f.port.IsTrusted() })
	}
	return cost, hasLongFlows
}

// islands returns the flows of each island that is worth a search and has none. If
// they have a common horizon, it lowers the one given to that.
func (s *survey) islands(now engine.Time, horizon *engine.Time) (found [][]*flow) {
	if s.leftOut = true; !s.join() {
		return nil
	}
	if s.fabric.hasCommonHorizon() {
		if *horizon = min(*horizon, s.commonHorizon(now)); *horizon-now < leastGain {
			return nil
		}
	}
	for i := range s.flows {
		flow := &s.flows[i]
		leader := &s.flows[s.leaderOf(int32(i))]
		leader.excluded = leader.excluded || !flow.isLong || slices.ContainsFunc(flow.stops, s.isUnfit)
	}
	s.leftOut = false
	for i := range s.flows {
		flow := &s.flows[i]
		if leader := &s.flows[s.leaderOf(int32(i))]; !leader.excluded {
			leader.members = append(leader.members, flow)
		} else if flow.isLong && flow.stops[0].claim.owner == nil {
			s.leftOut = true
		}
	}
	for i := range s.flows {
		if members := s.flows[i].members; members != nil {
			found = append(found, members)
		}
	}
	return found
}

// isUnfit reports whether a stop is taken, may meet PFC, or gets packets that no
// snapshot can see.
func (s *survey) isUnfit(at stop) bool {
	return at.claim.owner != nil || at.by != nil && at.by.IsLong() || s.loads.mayPause(at)
}

// join follows each flow, and gives those that meet one leader. It reports false
// if some flow has no route.
func (s *survey) join() bool {
	s.ways.forget()
	s.loads.reset()
	s.stops = s.stops[:0]
	for i := range int32(len(s.flows)) {
		flow, first := &s.flows[i], len(s.stops)
		if s.stops, flow.links = s.ways.follow(flow.Connection, flow.port, s.stops); flow.links == 0 {
			return false
		}
		flow.stops, flow.leader = s.stops[first:], i
		s.loads.add(flow.stops)
		for _, at := range flow.stops {
			if at.claim.firstFlow == noFlow {
				at.claim.firstFlow = i
			} else {
				a, b := s.leaderOf(i), s.leaderOf(at.claim.firstFlow)
				s.flows[max(a, b)].leader = min(a, b)
			}
		}
	}
	return true
}

func (s *survey) leaderOf(index int32) int32 {
	for flows := s.flows; flows[index].leader != index; index = flows[index].leader {
		flows[index].leader = flows[flows[index].leader].leader
	}
	return index
}

// addNewcomer returns a newcomer's stops, and whether islands elsewhere stay safe:
// it has a route, and makes PFC possible at no switch that was free of it.
func (s *survey) addNewcomer(n lp.Newcomer) (stops []stop, safe bool) {
	hosts := s.fabric.Sites[n.Site].Hosts
	c := hosts.Sender.Slots()[n.Slot]
	if c.ID == 0 { // a timer's flow has ended since
		return nil, true
	}
	port, _ := nic.PortOf(hosts, c)
	var links int64
	s.stops, links = s.ways.follow(c, port, s.stops[:0])
	return s.stops, links > 0 && s.loads.add(s.stops)
}
