package tuning

import "sort"

// Set is how the ranks of a communicator lie in the cluster. It never changes.
type Set struct {
	Ranks int
	// Delay is the mean one-way delay of the cables from one domain to the next.
	Delay float64
	// NICs and fewest are the least numbers of NICs and of members that a domain has.
	NICs, fewest int
	// Both of these are nil for a set within one domain.
	starts  []int   // the first member of each domain, then Ranks
	gateway [][]int // by domain: the first member beside each NIC
}

// InOneDomain returns a set that needs no network.
func InOneDomain(ranks int) Set { return Set{Ranks: ranks, NICs: 1, fewest: ranks} }

// NewSet returns the set of so many members. Those of a domain are consecutive, and their GPUs ascend.
func NewSet(c *Cluster, ranks int, gpuOf func(member int) int32) Set {
	s := InOneDomain(ranks)
	domainOf := func(member int) int { return int(gpuOf(member)) / c.Domain }
	if domainOf(0) == domainOf(ranks-1) {
		return s
	}
	for member := range ranks {
		isFirst := member == 0 || domainOf(member) != domainOf(member-1)
		if isFirst {
			s.starts, s.gateway = append(s.starts, member), append(s.gateway, nil)
		}
		if last := len(s.gateway) - 1; isFirst || int(gpuOf(member))/c.GPUsPerNIC != int(gpuOf(member-1))/c.GPUsPerNIC {
			s.gateway[last] = append(s.gateway[last], member)
		}
	}
	s.starts, s.NICs = append(s.starts, ranks), ranks
	for domain, gateways := range s.gateway {
		first, end := s.Members(domain)
		delay, _ := c.Path(gpuOf(first), gpuOf(s.Gateway(domain+1, 0)))
		s.NICs, s.fewest, s.Delay = min(s.NICs, len(gateways)), min(s.fewest, end-first), s.Delay+float64(delay)
	}
	s.Delay /= float64(s.Domains())
	return s
}

// Domains returns the number of NVLink domains that hold members.
func (s *Set) Domains() int { return max(1, len(s.gateway)) }

// DomainOf returns the domain of a member, counted within the set.
func (s *Set) DomainOf(member int) int { return max(0, sort.SearchInts(s.starts, member+1)-1) }

// Members returns the first member of a domain, and the one after its last.
func (s *Set) Members(domain int) (first, end int) {
	if s.starts == nil {
		return 0, s.Ranks
	}
	return s.starts[domain], s.starts[domain+1]
}

// Gateway returns the member by whose NIC a channel enters and leaves a domain, which
// is counted round the set. Channels are dealt to the NICs in turn.
func (s *Set) Gateway(domain, channel int) int {
	gateways := s.gateway[(domain+len(s.gateway))%len(s.gateway)]
	return gateways[channel%len(gateways)]
}

// perDomain returns the mean number of members in a domain.
func (s *Set) perDomain() float64 { return float64(s.Ranks) / float64(s.Domains()) }
