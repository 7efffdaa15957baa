package switching

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/weftsim/weft/netmodel/internal/config"
	"github.com/weftsim/weft/netmodel/internal/packet"
	"github.com/weftsim/weft/netmodel/internal/route"
	"github.com/weftsim/weft/netmodel/internal/topology"
)

// headroomDelays is a port's headroom in link delays at line rate.
const headroomDelays = 3

// headroomFrames are the packets for which a pause comes too late even on a link
// without delay: the one that causes it, one that holds the PFC frame up, and one
// that the sender has begun. They take nothing from the pool, whose thresholds stay
// SimAI's.
//
// Only an NVSwitch, which ignores pauses, is held to its headroom. Any other sender
// could pass it only with ACKs that have priority or frames that take no time, and
// PFC is lossless.
const headroomFrames = 3

// Thresholds gives the network switches of a fabric their buffer and ECN
// thresholds, and collects the settings that did not fit.
type Thresholds struct {
	Config        *config.Config
	FullDataBytes int64

	ecnByRate map[topology.Rate]config.ECN
	warnings  []string
	enlarged  int
}

// Limit makes a switch, whose ports have their wires, a network switch.
func (t *Thresholds) Limit(sw *Switch, marks bool) {
	s := sw.owner
	sw.limited, sw.counted, s.Limited = true, s.entrances, append(s.Limited, sw)
	if t.sizeBuffer(sw) {
		t.enlarged++
	}
	for i := range sw.ports {
		out := &sw.ports[i]
		if out.ecn = (config.ECN{MinBytes: math.MaxInt32, MaxBytes: math.MaxInt32}); marks {
			out.ecn = t.ecnFor(topology.Rate(out.Rate))
		}
		if out.watch(out.ecn.MinBytes); s.site.Telemetry != nil {
			out.watch(-1)
		}
	}
}

// Warnings has one for each kind of setting that did not fit.
func (t *Thresholds) Warnings() []string {
	if t.enlarged == 0 {
		return t.warnings
	}
	return append(t.warnings, fmt.Sprintf(
		"the ports of %d switches would set aside most of BUFFER_SIZE (%d MiB) as PFC headroom; it is added on top instead",
		t.enlarged, t.Config.BufferBytes>>20))
}

// sizeBuffer reports whether it had to put anything outside the stated size.
func (t *Thresholds) sizeBuffer(sw *Switch) (enlarged bool) {
	var headroom int64
	for i := range sw.ports {
		port := &sw.ports[i]
		port.headroomBytes = headroomDelays * route.BytesIn(port.Delay, port.Rate)
		headroom = min(headroom+port.headroomBytes, math.MaxInt64/2)
		port.headroomBytes += headroomFrames * (t.FullDataBytes + packet.PFCBytes)
		if !sw.owner.site.Graph.NVSwitch[port.Peer] {
			port.headroomBytes = math.MaxInt64
		}
		// A port faster than the first GPU's first may take more of the pool.
		port.shift = largestShift
		if first := sw.owner.site.Graph.Ports[0]; len(first) > 0 {
			for rate := port.Rate; rate > first[0].Rate && port.shift > 0; rate /= 2 {
				port.shift--
			}
		}
	}
	sw.poolBytes = t.Config.BufferBytes
	if enlarged = headroom > sw.poolBytes/2; !enlarged {
		sw.poolBytes -= headroom
	}
	reserve := reserveBytes * int64(len(sw.ports))
	if reserve >= sw.poolBytes {
		return true
	}
	sw.poolBytes -= reserve
	return enlarged
}

// ecnFor returns a rate's thresholds, scaled from the nearest rate if need be.
func (t *Thresholds) ecnFor(rate topology.Rate) config.ECN {
	c := t.Config
	if !c.MarkECN || len(c.ECN) == 0 {
		return config.ECN{MinBytes: math.MaxInt64}
	}
	if t.ecnByRate == nil {
		t.ecnByRate = maps.Clone(c.ECN)
	}
	if ecn, known := t.ecnByRate[rate]; known {
		return ecn
	}
	var nearest topology.Rate
	for _, listed := range slices.Sorted(maps.Keys(c.ECN)) {
		if nearest == 0 || max(listed-rate, rate-listed) < max(nearest-rate, rate-nearest) {
			nearest = listed
		}
	}
	ecn := c.ECN[nearest]
	ecn.MinBytes = route.Scale(ecn.MinBytes, int64(rate), int64(nearest))
	ecn.MaxBytes = route.Scale(ecn.MaxBytes, int64(rate), int64(nearest))
	t.ecnByRate[rate] = ecn
	t.warnings = append(t.warnings, fmt.Sprintf(
		"the ECN maps have no entry for ports of %g Gbit/s; using Kmin %d and Kmax %d bytes, scaled from %g Gbit/s",
		float64(rate)/1e9, ecn.MinBytes, ecn.MaxBytes, float64(nearest)/1e9))
	return ecn
}
