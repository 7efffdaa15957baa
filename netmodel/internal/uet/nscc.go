package uet

import (
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/route"
)

// NSCC's gains are for 100 Gbit/s and a round trip of 12 µs, and scale from there.
const (
	referenceBDPBytes  = 150_000
	referenceRoundTrip = 12 * engine.Microsecond
)

const (
	averageWeight  = 0.0125
	cutGain        = 0.8
	deepestCut     = 0.5
	calmDelay      = engine.Microsecond // below which fast increase may apply
	packetsPerStep = 8                  // at which credit is applied
	noSample       = engine.Time(-1)
)

// gains are NSCC's constants for one fabric.
type gains struct {
	target       float64 // queueing delay, in ns
	proportional float64 // bytes a ns
	fair         float64
	periodic     float64
	fast         float64
}

func newGains(payloadBytes, bdpBytes int64, roundTrip engine.Time) gains {
	scale := float64(bdpBytes) / referenceBDPBytes
	packet := float64(payloadBytes) * scale
	return gains{0.75 * float64(roundTrip), 4 * packet / float64(referenceRoundTrip), 5 * packet, 0.15 * packet, 0.25 * scale}
}

// nscc sets one flow's window from marks and from the delay in queues. Products are
// converted before they are added, which forbids fused multiply-adds: those would give
// other bytes on other processors.
type nscc struct {
	params            *Params
	window, maxWindow float64
	base              engine.Time // the shortest round trip
	average           float64     // of the delay
	credit            float64     // towards the next step, times the window
	cutAt, steppedAt  engine.Time
	stepBytes         int64 // acknowledged since the last step
	calmBytes         int64 // acknowledged in a row without delay
	isFast            bool

	// Quick adapt's state.
	isArmed                     bool
	deadline                    engine.Time
	achievedBytes               int64 // since the last deadline
	ignoredBytes, toIgnoreBytes int64
}

func newNSCC(p *Params) nscc {
	n := nscc{params: p, base: engine.Never}
	n.lowerBase(p.roundTrip)
	n.window = n.maxWindow
	return n
}

func (n *nscc) lowerBase(roundTrip engine.Time) {
	if roundTrip < n.base {
		n.base, n.maxWindow = roundTrip, largestWindow(roundTrip, n.params.Rate, n.params.FullBytes)
	}
}

func largestWindow(roundTrip engine.Time, rate, fullBytes int64) float64 {
	return max(1.5*float64(route.BytesIn(roundTrip, rate)), float64(fullBytes))
}

func (n *nscc) feed(delay float64) {
	n.average = float64((1-averageWeight)*n.average) + float64(averageWeight*delay)
}

func (n *nscc) clamp() { n.window = min(max(n.window, float64(n.params.FullBytes)), n.maxWindow) }

// shrink takes a lost packet off the window.
func (n *nscc) shrink(bytes int64) {
	n.window -= float64(bytes)
	n.clamp()
}

// hearAck takes the bytes that an ACK has added, and its round trip or noSample.
func (n *nscc) hearAck(now engine.Time, bytes int64, roundTrip engine.Time, marked bool, inFlightBytes int64) {
	g, delay := &n.params.gains, n.average
	n.achievedBytes, n.stepBytes, n.ignoredBytes = n.achievedBytes+bytes, n.stepBytes+bytes, n.ignoredBytes+bytes
	if roundTrip != noSample {
		n.lowerBase(roundTrip)
		if delay = float64(roundTrip - n.base); !marked && delay > g.target { // as after a change of path
			n.feed(float64(n.base) / 4)
		} else {
			n.feed(delay)
		}
	}
	if n.adaptQuickly(now, marked, delay, inFlightBytes) {
		return
	}
	switch {
	case !marked && delay >= g.target:
		n.credit += float64(g.fair * float64(bytes))
	case !marked && !n.increaseFast(bytes, delay):
		n.credit += float64(g.proportional * float64(bytes) * (g.target - delay))
	case marked && delay >= g.target:
		n.cut(now)
	}
	n.clamp()
	n.step(now)
}

func (n *nscc) hearNack(now engine.Time, bytes int64, roundTrip engine.Time, inFlightBytes int64) {
	n.lowerBase(roundTrip)
	n.feed(float64(n.params.roundTrip))
	if n.ignoredBytes, n.isArmed = n.ignoredBytes+bytes, true; !n.adaptQuickly(now, true, 0, inFlightBytes) {
		n.shrink(bytes)
	}
}

func (n *nscc) increaseFast(bytes int64, delay float64) (applies bool) {
	if n.calmBytes += bytes; delay >= float64(calmDelay) {
		n.calmBytes = 0
	}
	if n.isFast = delay < float64(calmDelay) && (n.isFast || float64(n.calmBytes) > n.window); n.isFast {
		n.window += float64(n.params.gains.fast * float64(bytes))
	}
	return n.isFast
}

func (n *nscc) cut(now engine.Time) {
	n.isFast, n.calmBytes = false, 0
	if target := n.params.gains.target; n.average > target && now-n.cutAt > n.base {
		n.window, n.cutAt = n.window*max(deepestCut, 1-cutGain*(n.average-target)/n.average), now
	}
}

// step turns the credit into window, every few packets and once a round trip.
func (n *nscc) step(now engine.Time) {
	p := n.params
	if n.stepBytes <= packetsPerStep*p.FullBytes && now-n.steppedAt <= p.roundTrip {
		return
	}
	if n.window += n.credit / n.window; now-n.steppedAt >= p.roundTrip {
		n.window, n.steppedAt = n.window+p.gains.periodic, now
	}
	n.credit, n.stepBytes = 0, 0
	n.clamp()
}

// adaptQuickly shrinks the window to what a starved flow has delivered. It reports
// whether the ACK or NACK is to have no further effect.
func (n *nscc) adaptQuickly(now engine.Time, marked bool, delay float64, inFlightBytes int64) (stop bool) {
	target := n.params.gains.target
	if stop = marked && n.ignoredBytes < n.toIgnoreBytes; !stop && now > n.deadline {
		if stop = n.deadline != 0 && (n.isArmed || delay > 4*target) && float64(n.achievedBytes) < n.maxWindow/8; stop {
			n.window = float64(max(n.achievedBytes, n.params.FullBytes))
			n.toIgnoreBytes, n.ignoredBytes, n.isArmed = inFlightBytes, 0, false
		}
		n.achievedBytes, n.deadline = 0, now+n.base+engine.Time(target)
	}
	if stop {
		n.credit, n.stepBytes = 0, 0
	}
	return stop
}
