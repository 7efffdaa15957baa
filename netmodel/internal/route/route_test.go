package route_test

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/seeded"
	"github.com/weftsim/weft/netmodel/internal/route"
)

const (
	payloadBytes = 9000
	hostSeed     = 0x8BADF00D
)

// murmur is 32-bit MurmurHash3 of whole words, apart from the library's.
func murmur(seed uint32, words ...uint32) uint32 {
	h := seed
	for _, word := range words {
		h = bits.RotateLeft32(h^bits.RotateLeft32(word*0xcc9e2d51, 15)*0x1b873593, 13)*5 + 0xe6546b64
	}
	h ^= uint32(4 * len(words))
	h = (h ^ h>>16) * 0x85ebca6b
	h = (h ^ h>>13) * 0xc2b2ae35
	return h ^ h>>16
}

// The vectors are MurmurHash3's well-known ones.
func TestTheTestsHashIsMurmurHash3(t *testing.T) {
	for _, c := range []struct{ got, want uint32 }{
		{murmur(1), 0x514E28B7},
		{murmur(0, 0xFFFFFFFF), 0x76293B50},
		{murmur(0x5082EDEE, 0x87654321), 0x2362F9DE},
		{murmur(0x9747B28C, binary.LittleEndian.Uint32([]byte("abcd"))), 0xF0478627},
	} {
		if c.got != c.want {
			t.Errorf("hash %#x, want %#x", c.got, c.want)
		}
	}
}

func pick(seed uint32, h route.Header, ports []int) int {
	if len(ports) == 0 {
		return route.None
	}
	address := func(node int32) uint32 { return 0x0B000001 + uint32(node)<<8 }
	return ports[murmur(seed, address(h.From), address(h.To), uint32(h.ToPort)<<16|uint32(h.FromPort))%uint32(len(ports))]
}

func drawGraph(t *rapid.T) *route.Graph {
	gpus := rapid.Int32Range(2, 7).Draw(t, "GPUs")
	nodes := gpus + rapid.Int32Range(1, 8).Draw(t, "switches")
	g := &route.Graph{GPUs: gpus, NVSwitch: make([]bool, nodes), Ports: make([][]route.Port, nodes)}
	for node := gpus; node < nodes; node++ {
		g.NVSwitch[node] = rapid.IntRange(0, 3).Draw(t, "kind") == 3
	}
	for range rapid.SampledFrom([]int32{2 * nodes, nodes, 3 * nodes}).Draw(t, "links") {
		a := (gpus + rapid.Int32Range(0, nodes-1).Draw(t, "a")) % nodes // mostly a switch
		b := (a + rapid.Int32Range(1, nodes-1).Draw(t, "b")) % nodes
		port := route.Port{
			Rate:  rapid.SampledFrom([]int64{400e9, 100e9, 2880e9}).Draw(t, "rate"),
			Delay: rapid.SampledFrom([]engine.Time{500, 25, 0}).Draw(t, "delay"),
			Down:  rapid.IntRange(0, 9).Draw(t, "down") == 5,
		}
		back := port
		port.Peer, port.PeerPort, back.Peer, back.PeerPort = b, int32(len(g.Ports[b])), a, int32(len(g.Ports[a]))
		g.Ports[a], g.Ports[b] = append(g.Ports[a], port), append(g.Ports[b], back)
	}
	return g
}

// drawTree draws a fabric of three tiers, whose leaves are twins and whose switches
// share routes until a link that is down, or a stray one, sets them apart.
func drawTree(t *rapid.T) *route.Graph {
	count := func(label string) int32 { return rapid.Int32Range(1, 3).Draw(t, label) }
	perLeaf, perPod, pods, uplinks := count("GPUs on a leaf"), count("leaves in a pod"), count("pods"), count("uplinks")
	leaves := perLeaf * perPod * pods
	spines := leaves + perPod*pods
	cores := spines + pods*uplinks
	nodes := cores + 2*uplinks
	g := &route.Graph{GPUs: leaves, NVSwitch: make([]bool, nodes), Ports: make([][]route.Port, nodes)}
	join := func(a, b int32) {
		fate := rapid.IntRange(0, 40).Draw(t, "fate")
		port := route.Port{Rate: 400e9, Delay: 500, Down: fate == 20}
		if fate == 21 {
			port.Rate = 100e9
		}
		back := port
		port.Peer, port.PeerPort, back.Peer, back.PeerPort = b, int32(len(g.Ports[b])), a, int32(len(g.Ports[a]))
		g.Ports[a], g.Ports[b] = append(g.Ports[a], port), append(g.Ports[b], back)
	}
	for gpu := range g.GPUs {
		join(gpu, leaves+gpu/perLeaf)
	}
	for up := range uplinks {
		for leaf := range perPod * pods {
			join(leaves+leaf, spines+leaf/perPod*uplinks+up)
		}
		for pod := range pods {
			join(spines+pod*uplinks+up, cores+up)
			join(spines+pod*uplinks+up, cores+uplinks+up)
		}
	}
	if stray := rapid.Int32Range(0, 2*nodes).Draw(t, "stray link"); stray < spines-1 {
		join(stray, spines-1)
	}
	return g
}

// search is the plain way to route: one search from each destination.
type search struct {
	*route.Graph
	to       int32
	distance map[int32]int
}

func searchFrom(g *route.Graph, to int32) search {
	s := search{g, to, map[int32]int{to: 0}}
	for queue := []int32{to}; len(queue) > 0; queue = queue[1:] {
		for _, port := range g.Ports[queue[0]] {
			if _, seen := s.distance[port.Peer]; !seen && !port.Down {
				if s.distance[port.Peer] = s.distance[queue[0]] + 1; port.Peer >= g.GPUs {
					queue = append(queue, port.Peer)
				}
			}
		}
	}
	return s
}

// nearer returns a node's ports that lead one step nearer, by descending peer.
func (s search) nearer(node int32) []int {
	var ports []int
	for i, port := range s.Ports[node] {
		distance, reached := s.distance[port.Peer]
		if reached && !port.Down && distance == s.distance[node]-1 && (port.Peer >= s.GPUs || port.Peer == s.to) {
			ports = append(ports, i)
		}
	}
	slices.SortStableFunc(ports, func(a, b int) int { return cmp.Compare(s.Ports[node][b].Peer, s.Ports[node][a].Peer) })
	return ports
}

func (s search) nextHops(node int32) []int {
	if ports := slices.DeleteFunc(s.nearer(node), func(i int) bool { return !s.NVSwitch[s.Ports[node][i].Peer] }); len(ports) > 0 {
		return ports
	}
	return s.nearer(node)
}

// path follows the first next hops, from one of a node's ports on.
func (s search) path(node int32, first int) route.Path {
	path := route.Path{Slowest: math.MaxInt64}
	for port := s.Ports[node][first]; ; port = s.Ports[port.Peer][s.nextHops(port.Peer)[0]] {
		path.RTT += 2*port.Delay + engine.Time(8e9*payloadBytes/port.Rate)
		path.Links++
		if path.Slowest = min(path.Slowest, port.Rate); port.Peer == s.to {
			return path
		}
	}
}

func checkPair(t *rapid.T, table *route.Table, s search, from int32) {
	hops := s.nextHops(from)
	if got := table.Reaches(from, s.to); got != (len(hops) > 0) {
		t.Fatalf("%d reaches %d: %v", from, s.to, got)
	}
	if len(hops) > 0 {
		if got, want := table.Path(from, s.to, payloadBytes), s.path(from, hops[0]); got != want {
			t.Fatalf("path from %d to %d: %+v, want %+v", from, s.to, got, want)
		}
	}
	for sourcePort := range uint16(4) {
		h := route.Header{From: from, To: s.to, FromPort: 10000 + sourcePort, ToPort: 100}
		if got, want := table.HostPort(h, -1), pick(hostSeed, h, hops); got != want {
			t.Fatalf("%+v leaves its host by port %d, want %d of %v", h, got, want, hops)
		}
	}
}

func checkSwitch(t *rapid.T, router *route.Router, s search, node int32) {
	hops := s.nextHops(node)
	for sourcePort := range uint16(8) {
		h := route.Header{From: 70_000, To: s.to, FromPort: sourcePort, ToPort: 100}
		want := pick(uint32(node), h, hops)
		if got, quick := router.Port(h), router.OnlyPort(s.to); got != want || quick != route.None && quick != want {
			t.Fatalf("%+v leaves switch %d by port %d, or quickly by %d; want %d of %v", h, node, got, quick, want, hops)
		}
	}
}

func TestRoutesEqualASearchFromEachDestination(t *testing.T) {
	t.Run("any graph", func(t *testing.T) { checkRoutes(t, drawGraph) })
	t.Run("tree", func(t *testing.T) { checkRoutes(t, drawTree) })
}

func checkRoutes(t *testing.T, draw func(*rapid.T) *route.Graph) {
	seeded.Check(t, 400, func(t *rapid.T) {
		g := draw(t)
		table, err := route.New(g)
		if err != nil {
			t.Fatal(err)
		}
		var want route.Extremes
		for to := range g.GPUs {
			s := searchFrom(g, to)
			for node := range int32(len(g.Ports)) {
				if node >= g.GPUs {
					checkSwitch(t, table.Router(node), s, node)
				} else if node != to {
					checkPair(t, table, s, node)
				}
				if ports := s.nearer(node); node < g.GPUs && len(ports) > 0 {
					path := s.path(node, ports[0])
					if path.RTT > want.RTT {
						want.Links = path.Links
					}
					want.RTT, want.BDP = max(want.RTT, path.RTT), max(want.BDP, int64(path.RTT)*path.Slowest/8e9)
				}
			}
		}
		if got := table.Extremes(payloadBytes); got != want {
			t.Fatalf("extremes %+v, want %+v", got, want)
		}
	})
}

func TestArithmeticIsWide(t *testing.T) {
	for _, c := range []struct {
		name      string
		got, want int64
	}{
		{"13 GB at 400 Gbit/s", int64(route.SendTime(13e9, 400e9)), 260e6},
		{"an ACK on NVLink", int64(route.SendTime(60, 2880e9)), 0},
		{"a second of NVLink", route.BytesIn(engine.Second, 2880e9), 360e9},
		{"a large window at half the rate", route.Scale(360e9, 1440e9, 2880e9), 180e9},
		{"a result too large", route.Scale(math.MaxInt64, math.MaxInt64, 3), 1 << 60},
	} {
		if c.got != c.want {
			t.Errorf("%s: %d, want %d", c.name, c.got, c.want)
		}
	}
}
