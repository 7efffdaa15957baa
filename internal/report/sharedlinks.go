package report

import (
	"iter"
	"slices"

	"github.com/weftsim/weft/internal/census"
	"github.com/weftsim/weft/netmodel"
)

const maxSharedLinks = 256

// SharedLinks is where jobs meet: the links that two or more use when each runs alone,
// of jobs that were under way at the same time. A link is one direction of a cable.
type SharedLinks struct {
	Count int `json:"count"`
	// Links holds those with the most bytes beside the largest user's, in that order.
	Links []SharedLink `json:"links"`
}

// SharedLink is one of those.
type SharedLink struct {
	NodeName    string     `json:"node_name"`
	PeerName    string     `json:"peer_name"`
	Port        int32      `json:"port"`
	Utilisation float64    `json:"utilisation"` // over the run of all jobs
	Users       []LinkUser `json:"jobs"`
}

// LinkUser is what one job sends over a link when it runs alone.
type LinkUser struct {
	Name  string `json:"name"`
	Bytes int64  `json:"bytes"`
}

// PortUse holds the bytes of the ports that a run used, by their places among all ports.
type PortUse []portBytes

type portBytes struct {
	place int
	bytes int64
}

// UseOf reads the ports of a run.
func UseOf(ports iter.Seq[netmodel.PortState]) (use PortUse) {
	place := 0
	for p := range ports {
		if p.SentBytes > 0 {
			use = append(use, portBytes{place, p.SentBytes})
		}
		place++
	}
	return use
}

// AddSharedLinks takes the ports of the summary's run, and each job's use of them alone.
func (s *Summary) AddSharedLinks(ports iter.Seq[netmodel.PortState], nodes *census.Census, alone []PortUse) {
	busiest := largest[SharedLink]{maxSharedLinks, bytesBesideLargest, []SharedLink{}}
	shared, left, place := &SharedLinks{}, slices.Clone(alone), 0
	for p := range ports {
		var users []*Job
		var bytes []int64
		for i, use := range left {
			if len(use) > 0 && use[0].place == place {
				users, bytes, left[i] = append(users, &s.Jobs[i]), append(bytes, use[0].bytes), use[1:]
			}
		}
		place++
		var met []LinkUser
		for i, j := range users {
			if slices.ContainsFunc(users, func(other *Job) bool { return other != j && other.Start < j.Finish && j.Start < other.Finish }) {
				j.SharedLinks++
				met = append(met, LinkUser{j.Name, bytes[i]})
			}
		}
		if len(met) > 0 {
			shared.Count++
			busiest.offer(&SharedLink{nodes.Name(int(p.Node)), nodes.Name(int(p.Peer)), p.Port, utilisationOf(&p, s.Finish), met})
		}
	}
	shared.Links, s.SharedLinks = busiest.items, shared
}

// bytesBesideLargest puts last the links on which one job's data meets only another's ACKs.
func bytesBesideLargest(l *SharedLink) float64 {
	var all, most int64
	for _, user := range l.Users {
		all, most = all+user.Bytes, max(most, user.Bytes)
	}
	return float64(all - most)
}
