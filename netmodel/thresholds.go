package netmodel

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/weftsim/weft/netmodel/internal/route"
)

// headroomDelays is a port's headroom in link delays at line rate.
const headroomDelays = 3

// headroomFrames are the packets for which a pause comes too late even on a link
// without delay: the one that causes it, one that holds the PFC frame up, and one
// that the sender has begun. SimAI leaves them out, and so drops packets on short
// or slow links. They take nothing from the pool, whose thresholds stay SimAI's.
const headroomFrames = 3

// tuneSwitches sets the network switches' buffer and ECN thresholds, and
// returns a warning for each kind of setting that did not fit.
func (f *Fabric) tuneSwitches() []string {
	var warnings []string
	ecnByRate := map[Rate]ECN{}
	enlarged := 0
	for _, sw := range f.switches {
		if f.kinds[sw.node] == NVSwitch {
			continue
		}
		if f.sizeBuffer(sw) {
			enlarged++
		}
		for i := range sw.ports {
			rate := Rate(sw.ports[i].rate)
			if _, known := ecnByRate[rate]; !known {
				ecn, warning := f.config.ecnFor(rate)
				if ecnByRate[rate] = ecn; warning != "" {
					warnings = append(warnings, warning)
				}
			}
			sw.ports[i].ecn, sw.ports[i].watchBytes = ecnByRate[rate], ecnByRate[rate].MinBytes
			if f.sites[0].annotator != nil {
				sw.ports[i].watchBytes = -1
			}
		}
	}
	if enlarged > 0 {
		warnings = append(warnings, fmt.Sprintf(
			"the ports of %d switches would set aside most of BUFFER_SIZE (%d MiB) as PFC headroom; it is added on top instead",
			enlarged, f.config.BufferBytes>>20))
	}
	return warnings
}

// sizeBuffer reports whether it had to put anything outside the stated size.
func (f *Fabric) sizeBuffer(sw *networkSwitch) (enlarged bool) {
	var headroom int64
	for i := range sw.ports {
		port := &sw.ports[i]
		port.headroomBytes = headroomDelays * route.BytesIn(port.delay, port.rate)
		headroom = min(headroom+port.headroomBytes, math.MaxInt64/2)
		port.headroomBytes += headroomFrames * (f.protocol.payloadBytes + f.protocol.headerBytes + pfcBytes)
		// A port faster than the first GPU's first may take more of the pool.
		port.shift = largestShift
		if first := f.graph.Ports[0]; len(first) > 0 {
			for rate := port.rate; rate > first[0].Rate && port.shift > 0; rate /= 2 {
				port.shift--
			}
		}
	}
	sw.poolBytes = f.config.BufferBytes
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
func (c *Config) ecnFor(rate Rate) (ecn ECN, warning string) {
	if !c.MarkECN || len(c.ECN) == 0 {
		return ECN{MinBytes: math.MaxInt64}, ""
	}
	if ecn, listed := c.ECN[rate]; listed {
		return ecn, ""
	}
	var nearest Rate
	for _, listed := range slices.Sorted(maps.Keys(c.ECN)) {
		if nearest == 0 || max(listed-rate, rate-listed) < max(nearest-rate, rate-nearest) {
			nearest = listed
		}
	}
	ecn = c.ECN[nearest]
	ecn.MinBytes = route.Scale(ecn.MinBytes, int64(rate), int64(nearest))
	ecn.MaxBytes = route.Scale(ecn.MaxBytes, int64(rate), int64(nearest))
	return ecn, fmt.Sprintf("the ECN maps have no entry for ports of %g Gbit/s; using Kmin %d and Kmax %d bytes, scaled from %g Gbit/s",
		float64(rate)/1e9, ecn.MinBytes, ecn.MaxBytes, float64(nearest)/1e9)
}
