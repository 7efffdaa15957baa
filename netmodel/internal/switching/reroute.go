package switching

import (
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/route"
)

// Alter is link.Wire.Alter for a switch's port. Reroute must follow.
func Alter(out *Port, now engine.Time, rate int64, failAt engine.Time) {
	if rate != out.Rate { // a wait tells the bytes ahead only at one rate
		out.peakQueueBytes, out.LongestWait = max(out.peakQueueBytes, route.BytesIn(out.LongestWait, out.Rate)), 0
		if out.queueBytes > 0 && out.owner.limited {
			out.watch(-1)
		}
	}
	wasDown := out.IsDown(now - 1)
	// The far end has forgotten any pause, so one that still holds is announced again.
	if out.Alter(rate, failAt); wasDown && !out.IsDown(now) && out.announced {
		out.announced = false
		out.queuePFC(now)
	}
}

// Reroute takes back the packets that have yet to arrive, for they were routed
// by the old routes, and leaves them in the site's local mail. A port that is
// down loses the others.
func Reroute(s *Switches) {
	site := s.site
	site.Local = append(site.Local, s.undecided.Coming()...)
	s.undecided.RemoveComing(len(s.undecided.Coming()))
	for _, sw := range s.Limited {
		if !site.Reference {
			sw.recount()
		}
	}
	for i := range s.Ports {
		out := &s.Ports[i]
		sw, q := out.owner, &out.Queue
		for _, a := range q.Coming() {
			sw.forget(out, a.Event.Head)
			site.Local = append(site.Local, a)
		}
		if q.RemoveComing(len(q.Coming())); !out.IsDown(site.Now) || out.owner.trimming != nil { // whose wire loses them as they leave
			continue
		}
		out.setPaused(false, site.Now)
		for out.queueBytes = 0; !q.IsEmpty(); q.Drop(1) {
			p := q.First().Event
			if sw.forget(out, p.Head); sw.limited {
				sw.free(p.Head, site.Now)
			}
			site.Drop(site.Now, p)
		}
	}
}
