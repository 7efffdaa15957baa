package fluid

import (
	"math"
	"slices"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/config"
	"github.com/weftsim/weft/netmodel/internal/congestion"
	"github.com/weftsim/weft/netmodel/internal/fairshare"
	"github.com/weftsim/weft/netmodel/internal/packet"
	"github.com/weftsim/weft/netmodel/internal/route"
	"github.com/weftsim/weft/netmodel/internal/transport"
	"github.com/weftsim/weft/netmodel/internal/uet"
)

type flow = fairshare.Flow[message]

// message is what the network keeps with a flow.
type message struct {
	delivery packet.Packet // its callback
	start    engine.Time   // as recorded, without the shift
	lane     int32
	course
	hops [4]fairshare.Hop // room for most paths
}

// course is what a path does to a message, whatever else is on it.
type course struct {
	// isPinned says that the flow keeps to one cable of a bundle, and has both as hops.
	isPinned bool
	// From the fluid's end, the last byte takes toArrive, and its ACK is back after toFinish.
	toArrive, toFinish engine.Time
	ideal              engine.Time
	packets            float64 // its work
	wireBytes          int64   // that no link has counted yet
}

// framing is how a transport cuts up a message.
type framing struct {
	payloadBytes, headerBytes, ackBytes int64
	packetsPerAck                       float64
	hasWindow                           bool
}

func framings(c *config.Config) (all [2]framing) {
	scheme, payload := congestion.Lookup(c.Congestion.Mode), int64(c.PayloadBytes)
	if c.Transport == config.UET {
		scheme = congestion.Lookup(0)
	}
	all[0] = framing{payload, int64(scheme.HeaderBytes), int64(scheme.AckBytes), 1, c.Window}
	if all[1] = all[0]; c.Transport == config.UET { // whose window is wider than any path
		all[1] = framing{payload, packet.ControlBytes, packet.ControlBytes, math.Ceil(uet.AckAfterBytes / float64(payload+packet.ControlBytes)), false}
	}
	return all
}

// charter finds the paths and courses of one LP's flows.
type charter struct {
	*links
	stripes    []int64 // scratch, as are the rest
	path, back []end   // of the data, and of the ACKs
}

// chart sets a flow's hops, peak, work and course, and reports whether it has a route.
func (c *charter) chart(f *flow) bool {
	m := &f.User
	conn, bytes := m.delivery.Conn, m.delivery.DeliveredBytes()
	from, to := conn.Sender(), conn.Receiver()
	if f.Hops = f.Hops[:0]; !c.follow(conn.DataRoute(), m.lane, &c.path) || !c.follow(conn.AckRoute(), -1, &c.back) {
		return false
	}
	ideal := c.Routes.Path(from, to, c.framing[0].payloadBytes)
	rate := ideal.Slowest
	if c.stripes = c.stripes[:0]; m.lane < 0 && c.at(c.path[0]).pool != noPool && c.Sites.Of[from] == c.Sites.Of[to] {
		c.stripes, rate = c.Routes.Stripes(from, to, bytes, c.stripes)
	}
	if len(c.stripes) > 0 {
		c.chartStripes(f, ideal)
	} else {
		rate = ideal.Slowest
		c.addHops(f, true)
		m.course, f.Peak, f.SharedPeak = c.measure(bytes, ideal, c.peakOf(f))
		m.isPinned = len(f.Hops) > len(c.path)
	}
	if f.Work, m.ideal = m.packets, transport.IdealTime(bytes, c.framing[0].payloadBytes, rate); max(from, to) < c.Graph.GPUs {
		m.ideal += ideal.RTT
	}
	return true
}

// follow finds the ports by which the packets would leave, and reports whether they get there.
func (c *charter) follow(header route.Header, lane int32, path *[]end) bool {
	node, port := header.From, c.Routes.HostPort(header, lane)
	for *path = (*path)[:0]; port != route.None; port = c.Routes.Router(node).Port(header) {
		*path = append(*path, end{node, int32(port)})
		if node = c.Graph.Ports[node][port].Peer; node == header.To {
			return true
		}
	}
	return false
}

func (c *charter) addHops(f *flow, keepsToCables bool) {
	for _, e := range c.path {
		p := c.at(e)
		isBundle := p.pool != noPool && len(c.poolOf(p.pool).feeders) == 0
		if p.pool == noPool || isBundle && keepsToCables {
			f.Hops = append(f.Hops, fairshare.Hop{Link: p.link})
		}
		// A path round a failure can meet a pod's trunk twice.
		if hop := (fairshare.Hop{Link: p.pool}); p.pool != noPool && !slices.Contains(f.Hops, hop) {
			f.Hops = append(f.Hops, hop)
		}
	}
}

func (c *charter) peakOf(f *flow) float64 {
	peak := math.Inf(1)
	for _, hop := range f.Hops {
		peak = min(peak, c.all[hop.Link].Capacity())
	}
	return peak
}

// chartStripes takes the stripes for one flow that lasts as long as the longest.
func (c *charter) chartStripes(f *flow, ideal route.Path) {
	var whole course
	longest := leastPacketTime
	for lane, bytes := range c.stripes {
		c.follow(f.User.delivery.Conn.DataRoute(), int32(lane), &c.path)
		c.addHops(f, false)
		peak := math.Inf(1)
		for _, e := range c.path {
			peak = min(peak, c.all[c.at(e).link].Capacity())
		}
		stripe, peak, _ := c.measure(bytes, ideal, peak)
		longest = max(longest, stripe.packets/peak)
		whole.packets, whole.wireBytes = whole.packets+stripe.packets, whole.wireBytes+stripe.wireBytes
		whole.toArrive, whole.toFinish = max(whole.toArrive, stripe.toArrive), max(whole.toFinish, stripe.toFinish)
	}
	f.User.course, f.Peak = whole, min(max(whole.packets, leastPacketTime)/longest, c.peakOf(f))
	f.SharedPeak = f.Peak
}

// ackWaitPackets is how long an ACK waits at a link that is busy with data. That is half
// a packet where it meets one, and a whole one where it has followed one from the link
// before. It is fitted between the two.
const ackWaitPackets = 0.75

// siblings counts the ports of a sender that lead to the same kind of node as one. Its
// ACKs and the data that they could wait for are hashed over these.
func (c *charter) siblings(e end) (count int) {
	for _, port := range c.Graph.Ports[e.node] {
		if c.isSwitch(port.Peer) == c.isSwitch(c.port(e).Peer) {
			count++
		}
	}
	return count
}

// measure returns the course of some bytes on the path, and what the window leaves of a
// peak: alone, and with data going the other way.
func (c *charter) measure(bytes int64, ideal route.Path, peak float64) (result course, alone, shared float64) {
	frames := c.framingOf(c.path[0])
	whole := (bytes - 1) / frames.payloadBytes // packets before the last
	fullBytes, lastBytes := frames.payloadBytes+frames.headerBytes, bytes-whole*frames.payloadBytes+frames.headerBytes
	var delays, fulls, lasts, back float64
	slowest := int64(math.MaxInt64)
	for _, e := range c.path {
		port := c.port(e)
		delays, slowest = delays+float64(port.Delay), min(slowest, port.Rate)
		fulls, lasts = fulls+c.timeOf(fullBytes, port.Rate), lasts+c.timeOf(lastBytes, port.Rate)
	}
	for _, e := range c.back {
		back += float64(c.port(e).Delay) + c.timeOf(frames.ackBytes, c.port(e).Rate)
	}
	// Each link but the slowest stores one packet, and a short last one waits behind a whole one.
	full, last := c.timeOf(fullBytes, slowest), c.timeOf(lastBytes, slowest)
	stored := fulls - full
	if whole == 0 {
		stored = lasts - last
	}
	result = course{
		toArrive: engine.Time(stored + delays), toFinish: engine.Time(stored + delays + back),
		packets: float64(whole) + last/max(full, leastPacketTime), wireBytes: whole*fullBytes + lastBytes,
	}
	windowBytes := c.Largest.BDP
	if c.Config.PerPairWindow {
		windowBytes = ideal.BDP()
	}
	window := (max(windowBytes, 1)-1)/frames.payloadBytes + 1
	if !frames.hasWindow || whole < window {
		return result, peak, peak
	}
	peakFor := func(roundTrip float64) float64 {
		return min(peak, result.packets/(float64(float64(whole/window)*roundTrip)+float64(float64(whole%window)*full)+last))
	}
	roundTrip, wait := fulls+delays+back, ackWaitPackets*fulls/float64(c.siblings(c.path[0]))
	return result, peakFor(roundTrip), peakFor(roundTrip + wait)
}
