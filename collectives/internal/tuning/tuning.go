// Package tuning is what NCCL decides about a collective on real hardware: its algorithm,
// protocol and channels. It takes the choice that a closed form says is the quickest on an
// idle cluster, and says what that choice sends and how long it waits. It runs nothing.
//
// Products are converted before they are added, which forbids fused multiply-adds.
package tuning

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel"
)

// Cluster is the hardware and NCCL's settings. Package collectives exports it, and documents its fields.
type Cluster struct {
	Generation, Network               string
	NVLink, NIC                       netmodel.Rate
	NVLinkFraming                     float64
	GPUsPerServer, GPUsPerNIC, Domain int
	Path                              func(from, to int32) (delay engine.Time, hashed bool)
	Env                               Env
	Calibration                       Calibration
}

// Calibration holds factors on the constants, each 0 for 1.
type Calibration struct {
	Launch, NVLinkLatency, NVLinkRate, NVLSRate, SendRate, Drain float64
	NetworkLatency, NetworkRate, ChannelRate                     float64
}

// Tuner holds the constants of one cluster. It never changes, so LPs share it.
type Tuner struct {
	Cluster
	gpu               generation
	net               network
	nicLine           float64
	nvLinkLatency     float64 // factors for the constants that the table keeps apart
	networkLatency    float64
	nvLinkMessageRate float64 // of a saturated port, in the bytes of messages
	nvLinkPayloadRate float64 // and in those of Simple's payload
}

// New applies a cluster's rates and calibration to the constants.
func New(c *Cluster) (*Tuner, error) {
	gpu, isGeneration := generationOf(c.Generation)
	net, isNetwork := networkOf(c.Network, &gpu)
	switch {
	case !isGeneration || !isNetwork:
		return nil, fmt.Errorf("NCCL's model knows no generation %q, or no network %q", c.Generation, c.Network)
	case min(c.NVLink, c.NIC) < 1 || min(c.GPUsPerServer, c.GPUsPerNIC, c.Domain) < 1 || !(c.NVLinkFraming > 0) || c.Path == nil:
		return nil, errors.New("NCCL's model needs positive rates and sizes, and the paths")
	}
	const bitsInAGB = 8e9
	k, line := c.Calibration, float64(c.NVLink)/bitsInAGB
	for _, factor := range []*float64{&k.Launch, &k.NVLinkLatency, &k.NVLinkRate, &k.NVLSRate, &k.SendRate, &k.Drain, &k.NetworkLatency, &k.NetworkRate, &k.ChannelRate} {
		if *factor = cmp.Or(*factor, 1); !(*factor > 0) || math.IsInf(*factor, 0) {
			return nil, errors.New("a factor of NCCL's calibration is not a positive number")
		}
	}
	scale := line / gpu.line
	for p := range protocols {
		gpu.hop[p], gpu.rate[p] = gpu.hop[p]*k.NVLinkLatency, min(line, gpu.rate[p]*scale*k.NVLinkRate)
		net.hop[p], net.channelRate[p] = net.hop[p]*k.NetworkLatency, net.channelRate[p]*k.ChannelRate
	}
	gpu.launch, gpu.drain, gpu.nvlsHop = gpu.launch*k.Launch, gpu.drain*k.Drain, gpu.nvlsHop*k.NVLinkLatency
	gpu.nvlsRate, gpu.sendRate, gpu.sendChannelRate = gpu.nvlsRate*scale*k.NVLSRate, gpu.sendRate*scale*k.SendRate, gpu.sendChannelRate*k.ChannelRate
	net.share = min(1, net.share*k.NetworkRate)
	return &Tuner{
		Cluster: *c, gpu: gpu, net: net, nicLine: float64(c.NIC) / bitsInAGB, nvLinkLatency: k.NVLinkLatency, networkLatency: k.NetworkLatency,
		// A port carries what its quickest user needs, so that the factor of one rate leaves the others alone.
		nvLinkMessageRate: line * c.NVLinkFraming, nvLinkPayloadRate: min(line, max(gpu.rate[Simple], gpu.nvlsRate, gpu.sendRate)),
	}, nil
}

// Protocol says how a receiver learns that data has come.
type Protocol uint8

// The protocols.
const (
	LL Protocol = iota
	LL128
	Simple
	protocols
)

func (p Protocol) String() string { return protocolOf(p).name }

// Algorithm is one of NCCL's.
type Algorithm uint8

// The algorithms. The last three are send and receive, which NCCL_ALGO does not choose.
const (
	Ring Algorithm = iota
	Tree
	NVLS
	NVLSTree
	PAT
	Direct
	Send
	DeepEP
)

func (a Algorithm) String() string {
	return [...]string{"ring", "tree", "nvls", "nvls-tree", "pat", "direct", "send", "deepep"}[a]
}

// Choice is how a collective runs.
type Choice struct {
	Algorithm Algorithm
	Protocol  Protocol
	Channels  int
	// Latency is the time in which no data streams: the launch, the hops of the first
	// piece, and the drain.
	Latency float64
	// Pace is the least time in which any one connection sends its data. In a ring each
	// slice waits for the hops of the one before, and in a tree for the busiest link.
	Pace float64
	// NVLink is what one GPU sends within its domain, and Network what one channel sends
	// to one peer. For Direct both count one message, and for PAT one rank's share.
	NVLink, Network Leg
}

// Leg is an amount of payload on one kind of link.
type Leg struct {
	Bytes float64
	Limit float64 // on its rate, and Most on that of several together
	Most  float64
	// Overhead is the bytes of a message for each of payload, and Line the rate of
	// messages that fills the link.
	Overhead, Line float64
	time           float64 // of all such legs, on an idle cluster
}

// Name is as results give it.
func (c *Choice) Name() string { return c.Algorithm.String() + "/" + c.Protocol.String() }

// Streaming returns for how long the data streams on an idle cluster.
func (c *Choice) Streaming() float64 { return max(c.Pace, c.NVLink.time, c.Network.time) }

// Time returns the closed form's time.
func (c *Choice) Time() float64 { return c.Latency + c.Streaming() }

// nvLinkLeg returns the leg of so many bytes at a top rate.
func (t *Tuner) nvLinkLeg(p Protocol, bytes, limit float64) Leg {
	saturated := t.nvLinkPayloadRate * protocolOf(p).payload
	return Leg{bytes, limit, math.Inf(1), t.nvLinkMessageRate / saturated, t.nvLinkMessageRate, bytes / min(limit, saturated)}
}

// networkLeg returns the leg of so many bytes at a top rate, of which a NIC carries
// several, with a share of its line rate as payload.
func (t *Tuner) networkLeg(share, bytes, limit, onANIC float64) Leg {
	return Leg{bytes, limit, math.Inf(1), fittedFraming / share, t.nicLine * fittedFraming, max(bytes/limit, onANIC*bytes/(t.nicLine*share))}
}

// networkHop returns the latency of a hop whose cables take so long.
func (t *Tuner) networkHop(p Protocol, delay float64) float64 {
	return max(0, t.net.hop[p]-fittedDelay) + delay
}

func (t *Tuner) drain(bytes float64) float64 { return times(t.gpu.drain, math.Sqrt(bytes/miB)) }

// times is a product that may be added to.
func times(a, b float64) float64 { return float64(a * b) }
