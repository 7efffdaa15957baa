package route

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
)

// Limits on a table's memory and on the time to build it, if it could share nothing.
// A three-tier fabric of 131,072 GPUs needs a third of the first and half of the second.
const (
	maxEntries     = 1 << 27
	maxSearchSteps = 1 << 32
)

var errTooLarge = errors.New("the fabric is too large to route: it has too many switches with GPUs of their own")

// builder holds what is needed only while a table is built.
type builder struct {
	*Table
	neighbours   [][]neighbour // of each switch, in search order
	nearNVSwitch []bool        // whether each switch has one among them
	links        []uint16      // of each switch, to the class being searched for
	hops         []nextHops    // likewise
	lists        portLists
	ports        []uint16
	queue        []int32
	entries      int
	steps        int
}

// neighbour is a live link between switches, which are counted from 0.
type neighbour struct {
	peer int32
	port uint16
}

// New computes the routes over a graph's live links.
func New(g *Graph) (*Table, error) {
	switches := len(g.Ports) - int(g.GPUs)
	b := builder{
		Table:        &Table{graph: g, hostOrder: make([][]uint16, g.GPUs), routers: make([]Router, switches)},
		neighbours:   make([][]neighbour, switches),
		nearNVSwitch: make([]bool, switches),
		links:        make([]uint16, switches),
		hops:         make([]nextHops, switches),
		lists:        portLists{known: map[string]uint32{}},
	}
	for gpu := range g.GPUs {
		b.hostOrder[gpu] = g.searchOrder(gpu)
	}
	for index, members := range g.Components() {
		b.components = append(b.components, component{switches: members})
		for _, node := range members {
			*b.Router(node) = Router{node: node, component: int32(index), graph: g}
		}
	}
	for index := range b.components {
		if err := b.addComponent(int32(index)); err != nil {
			return nil, err
		}
	}
	for i := range b.routers {
		b.routers[i].pool = b.lists.pool
	}
	return b.Table, nil
}

func (b *builder) addComponent(index int32) error {
	c := &b.components[index]
	gpus, links := b.survey(c.switches)
	attachments := b.freeColour(gpus)
	b.classify(index, gpus, attachments)
	b.entries += len(c.classes) * len(c.switches)
	b.steps += len(c.classes) * links
	if b.entries > maxEntries || b.steps > maxSearchSteps || len(c.switches) >= math.MaxUint16 {
		return errTooLarge
	}
	rows, previous := newRows(len(c.switches), len(c.classes)), int32(None)
	for class, members := range c.classes {
		only := attachments[members[0]].node
		if !b.moveToTwin(previous, only) {
			b.search(index, members[0])
			for _, reached := range b.queue {
				b.findNextHops(reached)
			}
		}
		if b.entries+len(b.lists.pool)/4 > maxEntries {
			return errTooLarge
		}
		for i, node := range c.switches {
			if node != only { // which finds its own GPUs by their attachments
				rows.set(i, class, b.hops[node-b.graph.GPUs])
			}
		}
		previous = only
	}
	for i, node := range c.switches {
		router := b.Router(node)
		router.attachments, router.next = attachments, rows.all[rows.of[i]]
	}
	return nil
}

// moveToTwin turns the routes to one switch into those to another with the same
// neighbours, such as the next leaf of a pod. Only the two and their neighbours
// see a difference. It reports whether the switches are such twins.
func (b *builder) moveToTwin(from, to int32) bool {
	if from == None || to == None {
		return false
	}
	from, to = from-b.graph.GPUs, to-b.graph.GPUs
	shared := b.neighbours[to]
	if len(shared) == 0 || !slices.EqualFunc(b.neighbours[from], shared, func(x, y neighbour) bool { return x.peer == y.peer }) {
		return false
	}
	b.links[from], b.links[to] = b.links[to], b.links[from]
	b.findNextHops(from)
	b.findNextHops(to)
	for _, n := range shared {
		b.findNextHops(n.peer)
	}
	return true
}

// survey lists the switches' neighbours, and returns their GPUs and the number
// of ports that join them to each other.
func (b *builder) survey(switches []int32) (gpus []int32, links int) {
	g := b.graph
	for _, node := range switches {
		for _, port := range g.searchOrder(node) {
			if peer := g.Ports[node][port].Peer; peer < g.GPUs {
				gpus = append(gpus, peer)
			} else {
				b.neighbours[node-g.GPUs] = append(b.neighbours[node-g.GPUs], neighbour{peer - g.GPUs, port})
				b.nearNVSwitch[node-g.GPUs] = b.nearNVSwitch[node-g.GPUs] || g.NVSwitch[peer]
				links++
			}
		}
	}
	slices.Sort(gpus)
	return slices.Compact(gpus), links
}

// freeColour returns an array in which none of the GPUs has an attachment yet.
func (b *builder) freeColour(gpus []int32) []attachment {
	for _, attachments := range b.attachments {
		if !slices.ContainsFunc(gpus, func(gpu int32) bool { return attachments[gpu].component != None }) {
			return attachments
		}
	}
	attachments := slices.Repeat([]attachment{{component: None, node: None}}, int(b.graph.GPUs))
	b.attachments = append(b.attachments, attachments)
	b.entries += 2 * len(attachments)
	return attachments
}

// classify puts GPUs with like links to the same switches in one class.
func (b *builder) classify(index int32, gpus []int32, attachments []attachment) {
	c := &b.components[index]
	classes := map[string]int32{}
	var key []byte
	for _, gpu := range gpus {
		a := attachment{component: index}
		key = key[:0]
		for port := range b.portsInto(index, gpu) {
			a.node, a.port = port.Peer, port.PeerPort
			if len(key) > 0 {
				a.node = None
			}
			for _, field := range [...]int64{int64(port.Peer), port.Rate, int64(port.Delay)} {
				key = binary.AppendVarint(key, field)
			}
		}
		var known bool
		if a.class, known = classes[string(key)]; !known {
			a.class = int32(len(c.classes))
			classes[string(key)] = a.class
			c.classes = append(c.classes, nil)
		}
		c.classes[a.class] = append(c.classes[a.class], gpu)
		attachments[gpu] = a
	}
}

// portsInto yields a GPU's live ports into a component, in search order.
func (t *Table) portsInto(component, gpu int32) func(yield func(*Port) bool) {
	return func(yield func(*Port) bool) {
		for _, i := range t.hostOrder[gpu] {
			port := &t.graph.Ports[gpu][i]
			if port.Peer >= t.graph.GPUs && t.Router(port.Peer).component == component && !yield(port) {
				return
			}
		}
	}
}

// search goes breadth first from a GPU, and leaves the switches that it reached
// in queue and their distances in links.
func (b *builder) search(component, gpu int32) {
	for _, reached := range b.queue {
		b.links[reached], b.hops[reached] = 0, nextHops{}
	}
	queue, links := b.queue[:0], b.links
	for port := range b.portsInto(component, gpu) {
		if own := port.Peer - b.graph.GPUs; links[own] == 0 {
			links[own] = 1
			queue = append(queue, own)
		}
	}
	for i := 0; i < len(queue) && len(queue) < len(b.components[component].switches); i++ {
		for _, n := range b.neighbours[queue[i]] {
			if links[n.peer] == 0 {
				links[n.peer] = links[queue[i]] + 1
				queue = append(queue, n.peer)
			}
		}
	}
	b.queue = queue
}

// findNextHops sets the hops of a switch that the search has reached.
func (b *builder) findNextHops(reached int32) {
	links, ports := b.links[reached], b.ports[:0]
	if links == 1 {
		b.hops[reached] = nextHops{links: 1}
		return
	}
	for _, n := range b.neighbours[reached] {
		if b.links[n.peer] == links-1 {
			ports = append(ports, n.port)
		}
	}
	if b.ports = ports; b.nearNVSwitch[reached] {
		ports = b.graph.preferNVSwitches(reached+b.graph.GPUs, ports)
	}
	first := uint32(ports[0])
	if len(ports) > 1 {
		first = b.lists.add(ports)
	}
	b.hops[reached] = nextHops{first, uint16(len(ports)), links}
}
