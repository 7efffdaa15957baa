// Package fabric wires NICs, links and switches into a network, and runs its
// sites on the engine.
package fabric

import (
	"errors"
	"slices"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/blueprint"
	"github.com/weftsim/weft/netmodel/internal/config"
	"github.com/weftsim/weft/netmodel/internal/invariant"
	"github.com/weftsim/weft/netmodel/internal/lp"
	"github.com/weftsim/weft/netmodel/internal/network"
	"github.com/weftsim/weft/netmodel/internal/packet"
	"github.com/weftsim/weft/netmodel/internal/topology"
	"github.com/weftsim/weft/netmodel/internal/transport"
	"github.com/weftsim/weft/partition"
)

// Options holds the choices that change no result.
type Options struct {
	Workers int
	// RecordFlows and RecordPauses keep records for Fabric.TakeRecords.
	RecordFlows, RecordPauses bool
	// Reference turns off every short cut, which is many times slower.
	Reference bool
	// FastForward skips the middle of long flows while they repeat themselves. A
	// pause whose time was not asked for may then find their ports ahead of it, and
	// may call WakeAt only if no event is left.
	FastForward bool
	// Project, if not 0, is the number of workers of the Projection in Fabric.Stats.
	Project int
}

// Fabric is the packet network. Package netmodel exports it, with its methods.
//
// While LPs run, a Fabric's own fields are only read; the sites hold all that
// changes.
type Fabric struct {
	directory lp.Directory
	blueprint *blueprint.Blueprint
	layout    network.Layout
	params    *transport.Params
	tiers     []int  // by node
	sites     []site // those of the layout, and then the slices of ToRs
	divider   divider
	project   int
	tallies   lp.Tallies
	failures  blueprint.Failures
	skips     bool // by fast-forward
	engine    *engine.Engine[packet.Packet]
}

// New builds a fabric. The warnings tell of settings that it had to adapt to the
// topology.
func New(t *topology.Topology, c config.Config, options Options) (f *Fabric, warnings []string, err error) {
	b, err := blueprint.New(t, c)
	if err != nil {
		return nil, nil, err
	}
	f, warnings = build(b, options)
	return f, warnings, nil
}

// Layout implements Network.
func (f *Fabric) Layout() network.Layout { return f.layout }

// SiteOf implements Network.
func (f *Fabric) SiteOf(node int32) int { return int(f.directory.SiteOf[node]) }

func (f *Fabric) site(node int32) *site { return &f.sites[f.directory.SiteOf[node]] }

// Reaches implements Network.
func (f *Fabric) Reaches(from, to int32) bool { return f.directory.Routes.Reaches(from, to) }

// NVSwitches implements Network.
func (f *Fabric) NVSwitches(rank int32) []int32 { return f.blueprint.NVSwitches(rank) }

// Largest returns the longest round trip between two GPUs, and the largest
// bandwidth-delay product, which is every flow's window.
func (f *Fabric) Largest() (rtt engine.Time, bdpBytes int64) {
	return f.params.Largest.RTT, f.params.Largest.BDP
}

// Attach implements Network. The site is also a Replayer.
func (f *Fabric) Attach(site int, client network.Client) network.Site {
	f.sites[site].client = client
	_, f.sites[site].TellsArrivals = client.(network.ArrivalClient)
	_, f.sites[site].TellsFinishes = client.(network.FinishClient)
	return &access{&f.sites[site].replay, f.params.SendLatency}
}

// WakeAt implements Network.
func (f *Fabric) WakeAt(at engine.Time, node int32, tag uint64) {
	f.engine.Inject(f.directory.SiteOf[node], at, packet.Callback(packet.Wake, node, tag).Wrap())
}

// wake makes a site run, between windows.
func (f *Fabric) wake(site int32, at engine.Time) {
	f.engine.Inject(site, at, packet.Packet{Head: packet.Nothing})
}

// Stats implements Network.
func (f *Fabric) Stats() engine.Stats { return f.engine.Stats() }

// Run implements Network.
func (f *Fabric) Run(signalLead engine.Time, pause engine.Pause) error {
	processes := make([]engine.Process[packet.Packet], len(f.sites))
	for i := range f.sites {
		processes[i] = &f.sites[i]
	}
	siteTiers := make([]int, len(f.sites))
	for node, tier := range slices.Backward(f.tiers) {
		siteTiers[f.directory.SiteOf[node]] = tier
	}
	for i := f.layout.Sites; i < len(f.sites); i++ {
		siteTiers[i] = siteTiers[f.sites[i].sliceOf.whole]
	}
	// While all flows stay in their servers, a new one takes the send latency to
	// reach a link. After a loss, or over many paths, packets can outlive their flows.
	quiet := min(f.directory.Lookahead, lp.LongestHoldBack)
	if !f.params.MayLose && !f.params.Multipath && !f.directory.Reference {
		quiet += f.params.SendLatency
	}
	options := engine.Options{
		QuietLookahead: min(quiet, signalLead),
		Lookahead:      min(f.directory.Lookahead, signalLead),
		Sides:          sidesOf(f),
		SideLookahead:  signalLead,
		Workers:        len(f.tallies),
		Spread:         partition.Spreader(siteTiers),
		Project:        f.project,
	}
	everyPause := func(next engine.Time) (engine.Time, bool) {
		fatal := f.tallies.FirstFatal()
		if invariant.Enabled {
			checkAccounts(f, next == engine.Never && fatal.Err == nil && !faults{f}.Waits())
		}
		return f.failures.Pause(next, fatal.Or(pause))
	}
	if f.skips {
		options.Interlude, everyPause = withFastForward(f, everyPause)
	}
	options.Interlude = f.divider.around(options.Interlude)
	f.engine = engine.New(processes, options)
	err := f.engine.Run(everyPause)
	return errors.Join(err, f.tallies.FirstFatal().Err, f.failures.Err)
}
