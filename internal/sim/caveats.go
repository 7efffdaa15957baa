package sim

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel"
)

// networkWarnings gives the doubts about a network's result that show only once it has run.
func networkWarnings(s *setup, finish engine.Time, complete bool) (warnings []string) {
	if s.network.Counters().Bytes == math.MaxInt64 {
		warnings = append(warnings, fmt.Sprintf("the ranks sent more bytes than can be counted; the total stops at %d", math.MaxInt64))
	}
	if s.wired == nil {
		return warnings
	}
	if complete && s.settings.Repeats <= 1 { // a fault may come in time for a longer repeat
		warnings = append(warnings, lateFaults(s, finish)...)
	}
	if warnings = append(warnings, spellWarning(s)...); s.inputs.Topology.ExactRates {
		return warnings
	}
	return append(warnings, roundingWarnings(s.wired)...)
}

// packetNanoseconds returns the time of a whole packet at a rate in bit/s.
func packetNanoseconds(fabric wiredNetwork, rate float64) float64 {
	return float64(8e9*fabric.PacketBytes()) / rate
}

// toleratedGain is how far a link may beat its rate without a warning.
const toleratedGain = 0.03

// roundingWarnings names the rates of the used links on which a whole packet gains
// too much from having its time rounded down.
func roundingWarnings(fabric wiredNetwork) (warnings []string) {
	used := map[netmodel.Rate]bool{}
	for port := range fabric.Ports() {
		if port.SentBytes > 0 {
			used[port.Rate] = true
		}
	}
	for _, rate := range slices.Sorted(maps.Keys(used)) {
		exactNs := packetNanoseconds(fabric, float64(rate))
		roundedNs := math.Floor(exactNs)
		if exactNs <= (1+toleratedGain)*roundedNs {
			continue
		}
		effect := "have no limit"
		if roundedNs > 0 {
			effect = fmt.Sprintf("are %.1f%% too fast", 100*(exactNs/roundedNs-1))
		}
		warnings = append(warnings, fmt.Sprintf(
			"links of %g Gbit/s %s: a packet of %d bytes takes %.2f ns, which is rounded down to %.0f as in SimAI; a larger PACKET_PAYLOAD_SIZE lessens that",
			float64(rate)/1e9, effect, fabric.PacketBytes(), exactNs, roundedNs))
	}
	return warnings
}
