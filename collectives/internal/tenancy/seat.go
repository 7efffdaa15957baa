package tenancy

import (
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel"
)

// seat is one job's access to one site, whose LP owns it.
type seat struct {
	view    *View
	site    netmodel.Site
	client  netmodel.Client
	watcher watcher // the client, or nil
	warmer  warmer  // likewise

	// A message may be sent from one seat and delivered to another, so only the sums
	// over a view's seats tell what is still to come.
	wakes, sent, delivered int64
}

func (s *seat) Now() engine.Time { return s.site.Now() - s.view.origin }

func (s *seat) Send(m netmodel.Message) {
	s.sent++
	s.site.Send(m)
}

func (s *seat) Signal(at engine.Time, m netmodel.Message) {
	s.sent++
	s.site.Signal(s.view.origin+at, m)
}

func (s *seat) WakeAt(at engine.Time, node int32, tag uint64) {
	s.wakes++
	s.site.WakeAt(s.view.origin+at, node, tag)
}

// replayingSeat is a seat in a site that is a netmodel.Replayer.
type replayingSeat struct {
	*seat
	netmodel.Replayer
}

// Horizon takes in the stop time, which the job's clock cannot give in advance.
func (s *replayingSeat) Horizon() engine.Time {
	return min(s.Replayer.Horizon(), s.view.shared.stopAt) - s.view.origin
}

// UntoldSender is a site that can leave out a message's Sent. A ring then waits only for
// its last step to leave, as it would on a connection that keeps its order.
type UntoldSender interface{ SendUntold(m netmodel.Message) }

type untoldSeat struct {
	replayingSeat
	sender UntoldSender
}

func (s *untoldSeat) SendUntold(m netmodel.Message) {
	s.sent++
	s.sender.SendUntold(m)
}
