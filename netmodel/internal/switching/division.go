package switching

import (
	"slices"

	"github.com/weftsim/weft/netmodel/internal/lp"
	"github.com/weftsim/weft/netmodel/internal/packet"
	"github.com/weftsim/weft/netmodel/internal/route"
)

// Division lets several LPs run one switch, each a slice of its ports. That is exact
// for as long as the ports are independent: while, with h the most that is held from
// one entrance and t the total, h + t/8 stays below an eighth of the pool.
//
// No slice sees the others' packets, so that margin is shared out. Each link may bring
// its allowance in a window, and each slice may end a window with its share. Whoever
// goes beyond that has the switch joined again before the next window.
type Division struct {
	whole     *Switch
	slices    []*Switch
	sliceOf   []uint8 // by port
	sites     []int32 // by slice, where senders can read them apart from what slices write
	linkBytes int64   // a link's allowance
	share     int64
}

// NewDivision plans the division of a site that has just one switch into a number
// of slices. It returns nil if the buffer is too small for that.
func NewDivision(s *Switches, count int, fullDataBytes int64) *Division {
	sw, site := s.all[0], s.site
	d := &Division{whole: sw, sliceOf: make([]uint8, len(s.Ports))}
	linksFrom, mostLinks := map[int32]int64{}, int64(0)
	var placed, total [2]int // of the ports to switches, and of those to GPUs
	total[1], total[0] = len(s.downlinks), len(s.Ports)-len(s.downlinks)
	for i := range s.Ports {
		port, side := &s.Ports[i], 0
		if port.Peer < site.Graph.GPUs {
			side = 1
		}
		d.sliceOf[i] = uint8(placed[side] * count / total[side])
		placed[side]++
		d.linkBytes = max(d.linkBytes, route.BytesIn(site.Lookahead, port.Rate)+2*fullDataBytes)
		linksFrom[port.Site]++
		mostLinks = max(mostLinks, linksFrom[port.Site])
	}
	if d.linkBytes > sw.poolBytes {
		return nil
	}
	// A site's links have their allowance together, and may all use it on one entrance.
	d.share = (sw.lowestThreshold(int64(len(s.Ports))*d.linkBytes) - mostLinks*d.linkBytes) / int64(count)
	if d.share < 2*d.linkBytes {
		return nil
	}
	return d
}

// AddSlice makes the switches of an otherwise empty site the next slice.
func (d *Division) AddSlice(s *Switches, site *lp.Context) {
	whole := d.whole.owner
	*s = Switches{Units: lp.NewUnits(len(whole.Ports)), site: site, Ports: whole.Ports, entrances: slices.Clone(whole.entrances), undecided: site.EmptyQueue}
	sw := &Switch{
		router: d.whole.router, ports: s.Ports, limited: true, node: d.whole.node, counted: s.entrances,
		buffer: buffer{poolBytes: d.whole.poolBytes}, owner: s, entrances: s.entrances,
	}
	for i := range s.entrances {
		s.entrances[i].owner = sw
	}
	for _, out := range whole.downlinks {
		if int(d.sliceOf[out.Index]) == len(d.slices) {
			s.downlinks = append(s.downlinks, out)
		}
	}
	d.slices, d.sites = append(d.slices, sw), append(d.sites, site.ID)
}

// CanDivide reports whether the whole switch is far from PFC.
func (d *Division) CanDivide() bool {
	return d.whole.pfcPending == 0 && d.whole.isWithin(d.share*int64(len(d.slices))/2)
}

// IsWithinShare reports whether a slice may go on for another window.
func (d *Division) IsWithinShare(slice int) bool { return d.slices[slice].isWithin(d.share) }

// Divide hands the ports to the slices. No parcel may be on its way to the switch.
func (d *Division) Divide() {
	d.whole.owner.Units.Clear()
	for i := range d.whole.ports {
		handOver(&d.whole.ports[i], d.slices[d.sliceOf[i]])
	}
}

// Join undoes Divide. No parcel may be on its way to a slice.
func (d *Division) Join() {
	for _, sw := range d.slices {
		sw.owner.Units.Clear()
		d.whole.pfcPending, sw.pfcPending = d.whole.pfcPending+sw.pfcPending, 0
	}
	for i := range d.whole.ports {
		handOver(&d.whole.ports[i], d.whole)
	}
}

func handOver(out *Port, to *Switch) {
	from := out.owner
	for _, arrivals := range [...][]packet.Arrival{out.Queue.Admitted(), out.Queue.Coming()} {
		for i := range arrivals {
			head := arrivals[i].Event.Head
			from.counted[head.Port()].heldBytes -= head.Bytes()
			to.counted[head.Port()].heldBytes += head.Bytes()
		}
	}
	from.heldBytes, to.heldBytes, out.owner = from.heldBytes-out.heldBytes, to.heldBytes+out.heldBytes, to
	to.owner.Units.Adopt(&out.Unit)
}

// foresee returns the port that Route will choose. No link fails, so there is one.
func (d *Division) foresee(p *packet.Packet) int {
	port := d.whole.entrances[p.Head.Port()].knownPort(p)
	if port == route.None {
		port = d.whole.router.OnlyPort(p.Target())
	}
	if port == route.None {
		port = d.whole.router.Port(p.Route())
	}
	return port
}

// Distribute passes what a site has shipped to the divided switch on to its slices.
// It reports whether that was within the allowance of so many links, and free of PFC.
func (d *Division) Distribute(from *lp.Context, links int64, parcels []packet.Arrival) (within bool) {
	bytes, within := int64(0), true
	for i := range parcels {
		p := &parcels[i].Event
		port := int(p.Head.Port())
		if p.Head.Kind() == packet.PFC {
			within = false
		} else {
			port = d.foresee(p)
		}
		bytes += p.Head.Bytes()
		*packet.Extend(from.Engine.Box(d.sites[d.sliceOf[port]])) = parcels[i]
	}
	return within && bytes <= links*d.linkBytes
}
