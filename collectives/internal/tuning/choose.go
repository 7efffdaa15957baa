package tuning

import (
	"cmp"
	"math"
	"math/bits"

	"github.com/weftsim/weft/collectives/internal/program"
)

// Choose returns the quickest way that NCCL's settings allow, for a buffer of so many
// bytes. A transfer needs Message.
func (t *Tuner) Choose(op program.Op, s *Set, bytes int64) (best Choice) {
	if op == program.AllToAll {
		return t.allToAll(s, float64(bytes)/float64(s.Ranks))
	}
	c := call{Tuner: t, Set: s, op: op, bytes: float64(bytes), channels: t.channels(s), domains: float64(s.Domains()), local: s.perDomain()}
	for _, algorithms := range [...]choices{t.Env.algorithms(op), 1 << Ring} {
		for a := Ring; a <= PAT; a++ {
			for p := range protocols {
				if !algorithms.has(uint8(a)) || !t.Env.protocols(op).has(uint8(p)) || !c.canRun(a, p) {
					continue
				}
				if choice := c.cost(a, p); best.Channels == 0 || choice.Time() < best.Time() {
					best = choice
				}
			}
		}
		if best.Channels > 0 {
			break
		}
	}
	return best
}

func (t *Tuner) channels(s *Set) int {
	count := t.gpu.channels
	if s.Domains() > 1 && t.Domain <= t.GPUsPerServer {
		// As many on each NIC, or the busiest would hold up the rest.
		count = min(maxServerChannels, t.gpu.perRank*s.fewest)
		count -= count % min(count, s.NICs)
	}
	return max(min(count, cmp.Or(t.Env.mostChannels, count)), t.Env.leastChannels)
}

// call is a collective whose algorithm and protocol are yet to be chosen.
type call struct {
	*Tuner
	*Set
	op             program.Op
	bytes          float64
	channels       int
	domains, local float64 // local is the ranks in a domain
}

func (c *call) canRun(a Algorithm, p Protocol) bool {
	reduces := c.op == program.AllReduce
	switch a {
	case Tree:
		return reduces && (c.domains > 1 || c.Env.limitsAlgorithms(c.op))
	case NVLS, NVLSTree:
		return reduces && p == Simple && c.gpu.nvlsRate > 0 && !c.Env.noNVLS && c.fewest > 2 && (a == NVLS) == (c.domains == 1)
	case PAT:
		return (c.op == program.AllGather || c.op == program.ReduceScatter) && p == Simple && c.local == 1
	default:
		return true
	}
}

func (c *call) cost(a Algorithm, p Protocol) Choice {
	choice := Choice{Algorithm: a, Protocol: p, Channels: c.channels}
	switch {
	case c.op == program.Broadcast:
		c.broadcast(&choice)
	case a == Ring:
		c.ring(&choice)
	case a == Tree:
		c.tree(&choice)
	case a == PAT:
		c.pat(&choice)
	default:
		c.nvls(&choice)
	}
	if a != Ring && a != PAT || c.op == program.Broadcast { // no part of a pipeline runs ahead of its busiest link
		choice.Pace = choice.Streaming()
	}
	choice.Latency += c.gpu.launch
	return choice
}

// overChannels returns one channel's leg, if all together send so many bytes from a
// domain to each of some peers.
func (c *call) overChannels(p Protocol, bytes, peers float64) Leg {
	if c.domains == 1 {
		return Leg{}
	}
	onANIC := float64((c.channels + c.NICs - 1) / c.NICs)
	return c.networkLeg(c.net.share*protocolOf(p).payload, bytes/float64(c.channels), c.net.channelRate[p]/peers, onANIC*peers)
}

// ring handles one chunk for each rank and channel at a time, and repeats in loops. A
// rank forwards each slice of a chunk as soon as it has it.
func (c *call) ring(choice *Choice) {
	p, ranks := choice.Protocol, float64(c.Ranks)
	steps, chunkBytes, crossing := ranks-1, protocolOf(p).chunkBytes, 0.0
	if c.op == program.AllReduce {
		steps *= 2
	}
	if p == Simple && c.Env.bufferBytes > 0 {
		chunkBytes = float64(c.Env.bufferBytes) / 2
	}
	if c.domains > 1 {
		crossing = 1 / c.local // the share of the hops
	}
	share := c.bytes / ranks
	sent, loops := steps*share, math.Ceil(share/(float64(c.channels)*chunkBytes))
	choice.NVLink, choice.Network = c.nvLinkLeg(p, sent*(1-crossing), c.gpu.rate[p]), c.overChannels(p, sent, 1)

	near, far, tails := c.gpu.hop[p], c.networkHop(p, c.Delay), c.gpu.tail*share/c.gpu.rate[p]
	mean := func(inside, outside float64) float64 { return times(1-crossing, inside) + times(crossing, outside) }
	hops := times(loops*steps, mean(near, far)) + mean(choice.NVLink.time, choice.Network.time)/protocolOf(p).slices
	if c.domains == 1 {
		choice.Latency, choice.Pace = near+tails, hops-near
	} else { // the NICs go on sending through a tail
		choice.Latency, choice.Pace = far, max(hops, choice.NVLink.time+near)+tails-far
	}
	if p == Simple && c.local > 1 {
		choice.Latency += c.drain(sent)
	}
}

// tree has a chain in each domain, and two binary trees of domains. Data goes up and
// comes down at once.
func (c *call) tree(choice *Choice) {
	p := choice.Protocol
	choice.NVLink = c.nvLinkLeg(p, 2*(1-1/c.local)*c.bytes, treeShare*c.gpu.rate[p])
	choice.Network = c.overChannels(p, c.bytes, c.treePeers())
	c.fillPipeline(choice, 2*(c.local-1), c.treeHops())
}

// treePeers is to how many others a domain sends, as the mean of the two trees.
func (c *call) treePeers() float64 { return min(c.domains-1, 2) }

// treeHops counts those between domains, up and down.
func (c *call) treeHops() float64 { return float64(2 * (bits.Len(uint(c.Domains())) - 1)) }

func (c *call) broadcast(choice *Choice) {
	p := choice.Protocol
	if choice.Network = c.overChannels(p, c.bytes, 1); c.local > 1 {
		choice.NVLink = c.nvLinkLeg(p, c.bytes, c.gpu.rate[p])
	}
	c.fillPipeline(choice, float64(c.Ranks)-c.domains, c.domains-1)
}

// fillPipeline gives a choice the time that its first piece takes over so many hops,
// beyond the one on which the rest streams behind it.
func (c *call) fillPipeline(choice *Choice, nearHops, farHops float64) {
	p := choice.Protocol
	first := min(1, float64(c.channels)*protocolOf(p).pieceBytes/c.bytes)
	near, far := c.gpu.hop[p]+times(first, choice.NVLink.time), c.networkHop(p, c.Delay)+times(first, choice.Network.time)
	choice.Latency = times(nearHops, near) + times(farHops, far) - times(first, choice.Streaming())
}

// nvls has the NVSwitch sum each GPU's part of the buffer, and multicast it. Across
// domains, the owners of a part join in two binary trees over their own NICs.
func (c *call) nvls(choice *Choice) {
	rate := c.gpu.nvlsRate
	if c.Domain > c.GPUsPerServer && c.local > nvlsServerRanks {
		rate *= nvlsRackShare
	}
	choice.Latency = c.gpu.nvlsHop + times(nvlsPerRank*c.nvLinkLatency, c.local) + c.drain(c.bytes)
	if c.domains > 1 {
		const trees = 2
		share := nvlsTreeShare
		if c.domains >= nvlsWideTree {
			share = nvlsWideTreeShare
		}
		rate, choice.Network = rate*share, c.networkLeg(c.net.share, c.bytes/float64(trees*c.NICs), math.Inf(1), trees*c.treePeers())
		first := min(1, float64(c.channels)*nvlsTreePieceBytes/c.bytes)
		choice.Latency += times(c.treeHops(), c.networkHop(Simple, c.Delay)+times(first, choice.Network.time))
	}
	choice.NVLink = c.nvLinkLeg(Simple, c.bytes*(1+1/c.local), rate)
}

// pat sends the ring's bytes to partners at distances 1, 2, 4 and so on.
func (c *call) pat(choice *Choice) {
	shares := float64(c.Ranks - 1)
	leg := c.overChannels(Simple, c.bytes/float64(c.Ranks), shares)
	leg.time /= patShare
	leg.Limit = leg.Bytes / leg.time
	choice.Network, choice.Latency = leg, times(float64(bits.Len(uint(c.Ranks-1))), c.networkHop(Simple, c.Delay))
}
