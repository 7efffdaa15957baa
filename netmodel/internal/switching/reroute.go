package switching

// Reroute takes back the packets that have yet to arrive, for they were routed
// by the old routes, and leaves them in the site's local mail. A port that is
// down loses the others.
func Reroute(s *Switches) {
	site := s.site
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
