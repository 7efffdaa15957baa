package fabric

import "github.com/weftsim/weft/netmodel/internal/topology"

// sidesOf returns engine.Options.Sides: whether each site is a switch of an odd tier.
// It returns nil unless every link between sites joins an odd tier to an even one, and
// the odd tiers can keep all workers busy in their turn.
func sidesOf(f *Fabric) []bool {
	d := &f.directory
	if d.Reference || len(f.divider.tors) > 0 {
		return nil
	}
	sides, tors := make([]bool, len(f.sites)), 0
	for node, ports := range d.Graph.Ports {
		tier, isSwitch := f.tiers[node], d.Kinds[node] == topology.Switch
		for _, port := range ports {
			// An NVSwitch that leads out of its server sends notices to other servers.
			if d.SiteOf[port.Peer] == d.SiteOf[node] && isSwitch ||
				d.SiteOf[port.Peer] != d.SiteOf[node] && (f.tiers[port.Peer]%2 == tier%2 || d.Kinds[node] == topology.NVSwitch) {
				return nil
			}
		}
		if sides[d.SiteOf[node]] = tier%2 == 1; tier == 1 {
			tors++
		}
	}
	if tors < max(len(f.tallies), f.project) {
		return nil
	}
	return sides
}
