package netmodel

import (
	"errors"
	"math"

	"github.com/weftsim/weft/engine"
)

// Analytical is ASTRA-sim's analytical network: a message takes a time that
// follows from its size and its ends, and messages never contend. It is one
// site, whose simultaneous callbacks come in the order in which they were caused.
type Analytical struct {
	site   analyticalSite
	engine *engine.Engine[*batch]
	ranks  int
}

// NewAnalytical returns a network with the given dimensions. The first varies
// fastest in a rank's number.
func NewAnalytical(dimensions []AnalyticalDimension) (*Analytical, error) {
	a := &Analytical{site: analyticalSite{dimensions: dimensions, pending: map[instant]*batch{}}, ranks: 1}
	for _, d := range dimensions {
		if err := d.Check(); err != nil {
			return nil, err
		}
		if d.Size > math.MaxInt32/a.ranks {
			return nil, errors.New("the dimensions hold more ranks than can be numbered")
		}
		a.ranks *= d.Size
	}
	a.engine = engine.New([]engine.Process[*batch]{&a.site}, engine.Options{Lookahead: engine.Never, Workers: 1})
	return a, nil
}

// Layout implements Network. Each rank is a server of its own.
func (a *Analytical) Layout() Layout {
	return Layout{Ranks: a.ranks, RanksPerServer: 1, Sites: 1, FullyConnected: true}
}

// SiteOf implements Network.
func (a *Analytical) SiteOf(int32) int { return 0 }

// NVSwitches implements Network. There are none.
func (a *Analytical) NVSwitches(int32) []int32 { return nil }

// Reaches implements Network.
func (a *Analytical) Reaches(_, _ int32) bool { return true }

// Attach implements Network.
func (a *Analytical) Attach(_ int, client Client) Site {
	a.site.client = client
	return &a.site
}

// Run implements Network.
func (a *Analytical) Run(_ engine.Time, pause engine.Pause) error {
	if pause == nil {
		return a.engine.Run(nil)
	}
	// The engine would pause too seldom, as it takes a whole batch for one event.
	until, proceed := engine.Time(0), true
	return a.engine.Run(func(next engine.Time) (engine.Time, bool) {
		if next >= until || a.site.called >= callbacksPerPause {
			until, proceed = pause(next)
			a.site.called = 0
		}
		if next == engine.Never {
			next = a.site.now.ns
		}
		return min(until, next+longestStretch), proceed
	})
}

// A pause is due after so many callbacks, which are counted at such intervals.
const (
	callbacksPerPause = 1 << 16
	longestStretch    = 16 * engine.Microsecond
)

// WakeAt implements Network.
func (a *Analytical) WakeAt(at engine.Time, node int32, tag uint64) {
	b, isNew := a.site.batchAt(instant{ns: at})
	if isNew {
		a.engine.Inject(0, at, b)
	}
	b.callbacks = append(b.callbacks, analyticalCallback{message: Message{To: node, Tag: tag}})
}

// Counters implements Network. There are no packets to count.
func (a *Analytical) Counters() Counters { return a.site.counters }

// Stats implements Network. All callbacks of one instant are one event.
func (a *Analytical) Stats() engine.Stats { return a.engine.Stats() }
