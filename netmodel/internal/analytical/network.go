// Package analytical is the network in which messages never contend.
package analytical

import (
	"errors"
	"math"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/network"
)

// Network is ASTRA-sim's analytical network: a message takes a time that
// follows from its size and its ends, and messages never contend. It is one
// site, whose simultaneous callbacks come in the order in which they were caused.
type Network struct {
	site   site
	engine *engine.Engine[*batch]
	ranks  int
}

// New returns a network with the given dimensions. The first varies
// fastest in a rank's number.
func New(dimensions []Dimension) (*Network, error) {
	a := &Network{site: site{dimensions: dimensions, pending: map[instant]*batch{}}, ranks: 1}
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

// Layout implements network.Network. Each rank is a server of its own.
func (a *Network) Layout() network.Layout {
	return network.Layout{Ranks: a.ranks, RanksPerServer: 1, Sites: 1, FullyConnected: true}
}

// SiteOf implements network.Network.
func (a *Network) SiteOf(int32) int { return 0 }

// NVSwitches implements network.Network. There are none.
func (a *Network) NVSwitches(int32) []int32 { return nil }

// Reaches implements network.Network.
func (a *Network) Reaches(_, _ int32) bool { return true }

// Attach implements network.Network.
func (a *Network) Attach(_ int, client network.Client) network.Site {
	a.site.client = client
	return &a.site
}

// Run implements network.Network.
func (a *Network) Run(_ engine.Time, pause engine.Pause) error {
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

// WakeAt implements network.Network.
func (a *Network) WakeAt(at engine.Time, node int32, tag uint64) {
	b, isNew := a.site.batchAt(instant{ns: at})
	if isNew {
		a.engine.Inject(0, at, b)
	}
	b.callbacks = append(b.callbacks, callback{message: network.Message{To: node, Tag: tag}})
}

// Counters implements network.Network. There are no packets to count.
func (a *Network) Counters() network.Counters { return a.site.counters }

// Stats implements network.Network. All callbacks of one instant are one event.
func (a *Network) Stats() engine.Stats { return a.engine.Stats() }
