package switching

import (
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/invariant"
	"github.com/weftsim/weft/netmodel/internal/packet"
)

// CheckAccounts panics unless every count of bytes agrees with the packets in the
// queues. An idle fabric must also have left nothing behind.
func CheckAccounts(s *Switches, idle bool) {
	for i := range s.Ports {
		out := &s.Ports[i]
		queued := totalBytes(out.Queue.Admitted())
		if t := out.trimmer; t != nil {
			if queued = totalBytes(t.data.Coming()) + totalBytes(t.control.Coming()); t.endsAt != engine.Never {
				queued += t.sending.Head.Bytes()
			}
		}
		invariant.Equal("an output queue's bytes", out.queueBytes, queued)
		if idle {
			invariant.Equal("a switch port's being empty", out.Queue.IsEmpty() && out.signals.IsEmpty() && queued == 0 && s.undecided.IsEmpty(), true)
		}
	}
	for _, sw := range s.Limited {
		checkBuffer(sw)
		if idle {
			invariant.Equal("the pending PFC work", sw.pfcPending, 0)
		}
	}
}

func totalBytes(packets []packet.Arrival) (bytes int64) {
	for _, a := range packets {
		bytes += a.Event.Head.Bytes()
	}
	return bytes
}

func checkBuffer(sw *Switch) {
	arrived, coming := make([]int64, len(sw.ports)), make([]int64, len(sw.ports))
	count := func(byEntrance []int64, packets []packet.Arrival) int64 {
		for _, a := range packets {
			byEntrance[a.Event.Head.Port()-sw.ports[0].Index] += a.Event.Head.Bytes()
		}
		return totalBytes(packets)
	}
	var held, shared int64
	for i := range sw.ports {
		out := &sw.ports[i]
		invariant.Equal("a port's held bytes", out.heldBytes, count(arrived, out.Queue.Admitted())+count(coming, out.Queue.Coming()))
		held += out.heldBytes
	}
	invariant.Equal("a switch's held bytes", sw.heldBytes, held)
	// The buffer's own counts are stale while the ports run by themselves.
	kept := sw.owner.site.Reference
	for i := range sw.ports {
		in := &sw.ports[i].ingress
		invariant.Equal("an entrance's held bytes", sw.entrances[i].heldBytes, arrived[i]+coming[i])
		invariant.Equal("the headroom's being within its limits", in.inHeadroom >= 0 && in.inHeadroom <= min(in.headroomBytes, arrived[i]), true)
		if shared += in.shared(); kept {
			invariant.Equal("an ingress's buffered bytes", in.usedBytes+in.inHeadroom, arrived[i])
		}
	}
	invariant.Equal("the shared pool's bytes in use", sw.sharedBytes, shared)
}
