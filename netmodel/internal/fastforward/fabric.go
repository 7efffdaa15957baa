package fastforward

import (
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/lp"
	"github.com/weftsim/weft/netmodel/internal/nic"
	"github.com/weftsim/weft/netmodel/internal/switching"
	"github.com/weftsim/weft/netmodel/internal/transport"
)

// leastWarning is the shortest send latency to which windows are cut.
const leastWarning = 250 * engine.Nanosecond

// Site is the parts of one of the fabric's sites.
type Site struct {
	*lp.Context
	Hosts    *nic.Hosts
	Switches *switching.Switches
}

// Fabric is what a Forwarder works on. It has the whole of it to itself.
type Fabric struct {
	*lp.Directory
	Params  *transport.Params
	Sites   []Site
	Tallies lp.Tallies
	// NextEvent is engine.Engine.NextEvent, and Wake makes a site run at a time.
	NextEvent func(site int32) engine.Time
	Wake      func(site int32, at engine.Time)
}

func (f *Fabric) site(node int32) *Site { return &f.Sites[f.SiteOf[node]] }

// hasCommonHorizon reports whether no island may pass the first newcomer anywhere.
func (f *Fabric) hasCommonHorizon() bool {
	return f.Params.MayLose || f.Params.SendLatency < leastWarning
}
