package fluid

import (
	"math"
	"slices"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/config"
	"github.com/weftsim/weft/netmodel/internal/packet"
	"github.com/weftsim/weft/netmodel/internal/route"
	"github.com/weftsim/weft/netmodel/internal/transport"
	"github.com/weftsim/weft/netmodel/internal/uet"
)

// course is what a path does to a message, whatever else is on it. It never changes, and
// flows that are alike share one.
type course struct {
	packets          float64 // its work
	peak, sharedPeak float64
	// From the fluid's end, the last byte takes toArrive, and its ACK is back after toFinish.
	toArrive, toFinish engine.Time
	ideal              engine.Time
	wireBytes          int64
	// isPinned says that the flow keeps to one cable of a bundle, and has both as links.
	isPinned bool
	// convoys is set through one network switch. On NVLink and on longer paths, convoys
	// grew from step to step of a ring, and made it several times slower than its packets.
	convoys bool
}

// framing is how a transport cuts up a message.
type framing struct {
	payloadBytes, headerBytes, ackBytes int64
	packetsPerAck                       float64
	hasWindow, isUET                    bool
}

func framings(c *config.Config) (all [2]framing) {
	scheme, payload := config.NVLinkScheme(c), int64(c.PayloadBytes)
	all[0] = framing{payload, int64(scheme.HeaderBytes), int64(scheme.AckBytes), 1, c.Window, false}
	if all[1] = all[0]; c.Transport == config.UET {
		all[1] = framing{payload, packet.ControlBytes, packet.ControlBytes, math.Ceil(uet.AckAfterBytes / float64(payload+packet.ControlBytes)), true, true}
	}
	return all
}

// charter finds the paths and courses of one LP's flows.
type charter struct {
	*links
	known map[course]*course
	last  *course
	// chart leaves the flow's links in found, and whether a hash had a say in isHashed.
	found      []int32
	isHashed   bool
	stripes    []int64 // scratch, as are the rest
	path, back []end   // of the data, and of the ACKs
}

// chart returns a message's course, or nil if it has no route or that is broken.
func (c *charter) chart(m *message) *course {
	conn, bytes, payloadBytes := m.delivery.Conn, m.delivery.DeliveredBytes(), c.framing[0].payloadBytes
	from, to := conn.Sender(), conn.Receiver()
	c.found, c.stripes, c.isHashed = c.found[:0], c.stripes[:0], false
	if !c.follow(conn.DataRoute(), m.lane(), &c.path) || !c.follow(conn.AckRoute(), -1, &c.back) {
		return nil
	}
	var result course
	var rate int64
	if m.lane() < 0 && c.at(c.path[0]).pool != noPool && c.Sites.Of[from] == c.Sites.Of[to] {
		c.stripes, rate = c.Routes.Stripes(from, to, bytes, c.stripes)
	}
	ideal := c.Routes.Path(from, to, payloadBytes)
	if len(c.stripes) > 0 {
		result = c.chartStripes(conn, ideal)
	} else {
		c.addLinks(true)
		result, rate = c.measure(bytes, ideal, c.leastCapacity()), ideal.Slowest
		result.isPinned = len(c.found) > len(c.path)
		result.convoys = len(c.path) == 2 && c.isSwitch(c.path[1].node)
	}
	if len(c.ailing) > 0 && c.isBroken(result.isPinned) {
		return nil
	}
	if limit := m.limit(); limit > 0 {
		peak := max(result.packets, leastPacketTime) * limit / float64(bytes)
		result.peak, result.sharedPeak = min(result.peak, peak), min(result.sharedPeak, peak)
	}
	if result.ideal = transport.IdealTime(bytes, payloadBytes, rate); max(from, to) < c.Graph.GPUs {
		result.ideal += ideal.RTT
	}
	return c.share(result)
}

// isBroken reports whether some of a flow's packets or ACKs would meet a link that is down,
// as they do until the routes follow.
func (c *charter) isBroken(isPinned bool) bool {
	isDown := func(e end) bool { return c.condition(e).IsDown }
	return slices.ContainsFunc(c.path, isDown) || slices.ContainsFunc(c.back, isDown) || !isPinned && slices.ContainsFunc(c.found, func(link int32) bool {
		return int(link) >= 2*len(c.Topology.Links) && c.poolOf(link).isBroken
	})
}

const mostKnownCourses = 1 << 12

// share returns the one copy of a course.
func (c *charter) share(wanted course) *course {
	if c.last != nil && *c.last == wanted {
		return c.last
	}
	if c.last = c.known[wanted]; c.last == nil {
		if len(c.known) == mostKnownCourses || c.known == nil {
			c.known = map[course]*course{}
		}
		c.last = new(wanted)
		c.known[wanted] = c.last
	}
	return c.last
}

// follow finds the ports by which the packets would leave, and reports whether they get there.
func (c *charter) follow(header route.Header, lane int32, path *[]end) bool {
	node, port, hasChosen := header.From, c.Routes.HostPort(header, lane), false
	c.isHashed = c.isHashed || !c.Routes.HasOneFirstHop(header.From, header.To)
	for *path = (*path)[:0]; port != route.None; {
		*path = append(*path, end{node, int32(port)})
		if node = c.Graph.Ports[node][port].Peer; node == header.To {
			c.isHashed = c.isHashed || hasChosen && !c.standsForAll(*path)
			return true
		}
		if port = c.Routes.Router(node).OnlyPort(header.To); port == route.None {
			port, hasChosen = c.Routes.Router(node).Port(header), true
		}
	}
	return false
}

func (c *charter) addLinks(keepsToCables bool) {
	for _, e := range c.path {
		p := c.at(e)
		isBundle := p.pool != noPool && len(c.poolOf(p.pool).feeders) == 0
		if p.pool == noPool || isBundle && keepsToCables {
			c.addLink(p.link)
		}
		if p.pool != noPool {
			c.addLink(p.pool)
		}
	}
}

// addLink adds none twice. Stripes can share a link, and a path round a failure can meet
// a pod's trunk again.
func (c *charter) addLink(link int32) {
	if !slices.Contains(c.found, link) {
		c.found = append(c.found, link)
	}
}

func (c *charter) leastCapacity() float64 {
	least := math.Inf(1)
	for _, link := range c.found {
		least = min(least, c.shared.Capacity(link))
	}
	return least
}

// chartStripes takes the stripes for one flow that lasts as long as the longest.
func (c *charter) chartStripes(conn packet.ConnID, ideal route.Path) (whole course) {
	longest := leastPacketTime
	for lane, bytes := range c.stripes {
		c.follow(conn.DataRoute(), int32(lane), &c.path)
		c.addLinks(false)
		peak := math.Inf(1)
		for _, e := range c.path {
			peak = min(peak, c.shared.Capacity(c.at(e).link))
		}
		stripe := c.measure(bytes, ideal, peak)
		longest = max(longest, stripe.packets/stripe.peak)
		whole.packets, whole.wireBytes = whole.packets+stripe.packets, whole.wireBytes+stripe.wireBytes
		whole.toArrive, whole.toFinish = max(whole.toArrive, stripe.toArrive), max(whole.toFinish, stripe.toFinish)
	}
	whole.peak = min(max(whole.packets, leastPacketTime)/longest, c.leastCapacity())
	whole.sharedPeak = whole.peak
	return whole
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
func (c *charter) measure(bytes int64, ideal route.Path, peak float64) course {
	frames := c.framingOf(c.path[0])
	whole := (bytes - 1) / frames.payloadBytes // packets before the last
	fullBytes, lastBytes := frames.payloadBytes+frames.headerBytes, bytes-whole*frames.payloadBytes+frames.headerBytes
	var delays, fulls, lasts, back float64
	slowest := int64(math.MaxInt64)
	for _, e := range c.path {
		rate := c.rate(e)
		delays, slowest = delays+float64(c.port(e).Delay), min(slowest, rate)
		fulls, lasts = fulls+c.timeOf(fullBytes, rate), lasts+c.timeOf(lastBytes, rate)
	}
	for _, e := range c.back {
		back += float64(c.port(e).Delay) + c.timeOf(frames.ackBytes, c.rate(e))
	}
	// Each link but the slowest stores one packet, and a short last one waits behind a whole one.
	full, last := c.timeOf(fullBytes, slowest), c.timeOf(lastBytes, slowest)
	stored := fulls - full
	if whole == 0 {
		stored = lasts - last
	}
	result := course{
		peak: peak, sharedPeak: peak,
		toArrive: engine.Time(stored + delays), toFinish: engine.Time(stored + delays + back),
		packets: float64(whole) + last/max(full, leastPacketTime), wireBytes: whole*fullBytes + lastBytes,
	}
	window := c.windowPackets(frames, ideal, delays)
	if !frames.hasWindow || whole < window {
		return result
	}
	peakFor := func(roundTrip float64) float64 {
		return min(peak, result.packets/(float64(float64(whole/window)*roundTrip)+float64(float64(whole%window)*full)+last))
	}
	// A packet waits for those that share its ACK, or else that ACK for data.
	roundTrip, wait := fulls+delays+back, ackWaitPackets*fulls/float64(c.siblings(c.path[0]))
	forOthers := float64((min(frames.packetsPerAck, float64(window)) - 1) * full)
	result.peak, result.sharedPeak = peakFor(roundTrip+forOthers), peakFor(roundTrip+max(forOthers, wait))
	return result
}

// windowPackets returns the window of a flow on the path, whose cables have those delays.
func (c *charter) windowPackets(frames *framing, ideal route.Path, delays float64) int64 {
	bytes := c.Largest.BDP
	if frames.isUET {
		return uet.MostPackets(c.Config, c.port(c.path[0]).Rate, 2*engine.Time(delays), len(c.path))
	} else if c.Config.PerPairWindow {
		bytes = ideal.BDP()
	}
	return (max(bytes, 1)-1)/frames.payloadBytes + 1
}
