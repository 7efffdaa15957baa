// Package bus is ASTRA-sim's LogGP model of the buses inside a rank.
package bus

import (
	"github.com/weftsim/weft/collectives/internal/plan"
	"github.com/weftsim/weft/collectives/internal/system"
	"github.com/weftsim/weft/collectives/internal/tag"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel"
)

// The constants of ASTRA-sim's bus model.
const (
	memoryBusNsPerByte  = 0.0038
	reductionUnitBytes  = 100
	reductionSetUpDelay = 50 * engine.Nanosecond
	longestBurst        = 9 // sends in succession, before an end lets its partner send
)

// leg is one part of a hop on the shared bus. The first four are the sending
// ends of two buses, and leg^1 is the other end of the same bus.
type leg uint8

const (
	toAdapter leg = iota
	fromAdapter
	toMemory
	fromMemory
	inReducer
)

// The events of a bus. A tag holds one of these plus a leg.
const (
	sendEnded = tag.FirstBus
	legEnded  = sendEnded + uint64(inReducer)
)

// Shared moves one rank's data between adapter, processor and memory by the
// LogGP model. All of the rank's streams contend for it.
type Shared struct {
	system.Bus
	site     netmodel.Site
	gpu      int32
	now      engine.Time // of the event in hand
	ends     [inReducer]busEnd
	reducing []busHop // the first is being served
}

// New returns the bus of the rank on a GPU. It asks the site for wakes of that
// GPU, and those of phase 0 from tag.FirstBus on must come back to Wake.
func New(settings system.Bus, site netmodel.Site, gpu int32) *Shared {
	return &Shared{Bus: settings, site: site, gpu: gpu}
}

type busEnd struct {
	waiting, underWay []busHop
	sending           bool
	burst             int         // sends since it last received
	lastSent          engine.Time // when the last of those ended
}

// busHop is a hop with the legs that it has left, and the wake that follows them.
type busHop struct {
	legs  []leg
	bytes int64
	after engine.Time
	wake  uint64
}

func legsOf(hop plan.Hop) []leg {
	if hop.Kind == plan.Outbound {
		return []leg{fromMemory, toAdapter}
	}
	legs := append(make([]leg, 0, 7), fromAdapter)
	if hop.Reduce == plan.Reduction {
		legs = append(legs, toMemory, fromMemory, inReducer)
	}
	if hop.Kind == plan.Returning {
		return append(legs, toMemory, fromMemory, toAdapter)
	}
	return append(legs, toMemory)
}

// Carry moves a hop's data, and wakes the rank with the given tag some time after.
func (b *Shared) Carry(now engine.Time, hop plan.Hop, after engine.Time, wake uint64) {
	b.now = now
	b.advance(busHop{legsOf(hop), hop.Bytes, after, wake})
}

// advance queues a hop for its next leg.
func (b *Shared) advance(h busHop) {
	if len(h.legs) == 0 {
		b.wakeIn(float64(h.after), h.wake)
		return
	}
	next := h.legs[0]
	if h.legs = h.legs[1:]; next != inReducer {
		b.ends[next].waiting = append(b.ends[next].waiting, h)
		b.trySend(next)
	} else if b.reducing = append(b.reducing, h); len(b.reducing) == 1 {
		b.startReduction()
	}
}

func (b *Shared) startReduction() {
	units := b.reducing[0].bytes / reductionUnitBytes
	b.wakeIn(float64(float64(units)*float64(b.ReductionDelay))+float64(reductionSetUpDelay), legEnded+uint64(inReducer))
}

// trySend starts an end's next transfer, unless the end is sending or receiving.
func (b *Shared) trySend(from leg) {
	end, partner := &b.ends[from], &b.ends[from^1]
	switch {
	case len(end.waiting) == 0 || end.sending || len(partner.underWay) > 0:
		return
	case end.burst >= longestBurst && len(partner.waiting) > 0:
		b.trySend(from ^ 1)
		return
	}
	h := end.waiting[0]
	offset, nsPerByte := b.Overhead, b.NsPerByte
	if end.burst > 0 {
		offset = max(offset, b.Gap-(b.now-end.lastSent))
	}
	if from >= toMemory {
		nsPerByte = memoryBusNsPerByte
	}
	end.waiting, end.underWay, end.sending, partner.burst = end.waiting[1:], append(end.underWay, h), true, 0
	busy := float64(offset) + float64(float64(h.bytes-1)*nsPerByte) // the conversion forbids a fused multiply-add
	b.wakeIn(busy, sendEnded+uint64(from))
	b.wakeIn(busy+float64(b.Latency)+float64(b.Overhead), legEnded+uint64(from))
}

// Wake handles one of the bus's own events.
func (b *Shared) Wake(now engine.Time, wake uint64) {
	b.now = now
	if wake < legEnded {
		from := leg(wake - sendEnded)
		end := &b.ends[from]
		end.sending, end.lastSent = false, b.now
		end.burst++
		b.trySend(from)
		return
	}
	ended := leg(wake - legEnded)
	if ended == inReducer {
		h := b.reducing[0]
		if b.reducing = b.reducing[1:]; len(b.reducing) > 0 {
			b.startReduction()
		}
		b.advance(h)
		return
	}
	end := &b.ends[ended]
	h := end.underWay[0]
	end.underWay = end.underWay[1:]
	b.advance(h)
	b.trySend(ended ^ 1)
}

func (b *Shared) wakeIn(ns float64, wake uint64) {
	b.site.WakeAt(b.now+engine.Time(min(max(ns, 0), system.LongestDelay)), b.gpu, wake)
}
