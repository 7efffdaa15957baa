package switching

import "github.com/weftsim/weft/netmodel/internal/snapshot"

// DescribePort gives a snapshot an output port and its packets. The counts of held
// bytes follow from those, and the longest wait cannot grow in a repeat.
func DescribePort(out *Port, state *snapshot.Snapshot) {
	state.Require(!out.paused && out.owner.pfcPending == 0)
	state.Same(out.markChances)
	out.Wire.Describe(state)
	if state.Queue(&out.Queue); state.IsAdvancing() {
		out.setDue()
		out.owner.owner.Units.Adopt(&out.Unit)
	}
}

// SwitchOf returns the switch of a port if it has a limited buffer, and otherwise nil.
func SwitchOf(out *Port) *Switch {
	if !out.owner.limited {
		return nil
	}
	return out.owner
}

// SiteOf returns the site that runs a port now.
func SiteOf(out *Port) int32 { return out.owner.owner.site.ID }

// NeverPauses reports whether a switch stays clear of its PFC threshold while it
// holds no more than some bytes in all, and from any one port.
func NeverPauses(sw *Switch, totalBytes, entranceBytes int64) bool {
	return entranceBytes < sw.lowestThreshold(totalBytes)
}

// IsTroubled reports whether any of a site's switches is involved in PFC, or expects a
// packet for which it has chosen no port.
func IsTroubled(s *Switches) bool {
	for _, sw := range s.Limited {
		if sw.pfcPending > 0 {
			return true
		}
	}
	return !s.undecided.IsEmpty()
}
