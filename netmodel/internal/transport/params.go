// Package transport is RoCE's reliable connection: sequence numbers, windows,
// pacing, ACKs, go-back-N and the calls to congestion control.
//
// A connection carries messages, one after the other. SimAI's fresh queue pair
// for each flow is a connection that is closed after its first message.
//
// The package knows no ports or timers. A NIC asks it for packets, gives it what
// arrives, and calls it back at the times that it returns.
package transport

import (
	"math"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/config"
	"github.com/weftsim/weft/netmodel/internal/congestion"
	"github.com/weftsim/weft/netmodel/internal/packet"
	"github.com/weftsim/weft/netmodel/internal/route"
)

// Params is a config in the form in which packets need it. All sites share it.
type Params struct {
	PayloadBytes int64
	AckHead      packet.Header
	FullHead     packet.Header // of a data packet with a whole payload
	// FastPath says that a packet in the middle of a message comes in order, and
	// needs only an ACK.
	FastPath bool
	// SourceRoutes says that routes never change, and packets have room for a part of theirs.
	SourceRoutes bool
	// MarksOnly says that an ACK without a mark only moves the window.
	MarksOnly bool
	// Repeats says that, until something is lost or marked, a flow does the same at any
	// time and sequence number.
	Repeats bool
	Routing config.Routing
	// Multipath says that the flows between servers use one of those.
	Multipath bool
	Lasting   bool // as in the config
	// AcksPerPacket, if not 0, is how many ACKs a NIC sends in a row while data waits.
	AcksPerPacket   uint8
	MayLose         bool // packets, on some link or at some switch
	AcksIgnorePause bool
	SendLatency     engine.Time
	Largest         route.Extremes
	NewController   func() congestion.Controller

	headerBytes      int64
	ackAfterBytes    int64
	chunkBytes       int64
	rewindChunkBytes int64 // 0 unless a NACK goes back to a chunk's start
	mayResend        bool
	pace             bool
	repace           bool
	hasWindow        bool
	variableWindow   bool
	perPairWindow    bool
}

// NewParams prepares a config for a fabric with the given longest path.
func NewParams(c *config.Config, largest route.Extremes, mayLose, reference bool) *Params {
	largest.RTT, largest.BDP = max(largest.RTT, 1), max(largest.BDP, 1)
	scheme, multipath := config.NVLinkScheme(c), config.IsMultipath(c)
	if reference && scheme.Reference != nil {
		scheme.Setup = scheme.Reference
	}
	p := &Params{
		PayloadBytes:    int64(c.PayloadBytes),
		AckHead:         packet.Ack | packet.Sized(int64(scheme.AckBytes)),
		FullHead:        packet.Data | packet.Sized(int64(c.PayloadBytes+scheme.HeaderBytes)),
		Routing:         c.Routing,
		Multipath:       multipath,
		Lasting:         c.Lasting,
		mayResend:       mayLose || multipath,
		MayLose:         mayLose,
		AcksIgnorePause: c.AcksIgnorePause,
		SendLatency:     c.SendLatency,
		Largest:         largest,
		NewController:   scheme.Setup(controllerParams(c, largest.RTT)),
		headerBytes:     int64(scheme.HeaderBytes),
		ackAfterBytes:   c.AckAfterBytes,
		chunkBytes:      c.ChunkBytes,
		MarksOnly:       scheme.MarksOnly && !reference,
		pace:            c.Pace,
		repace:          scheme.Repace && c.Pace,
		hasWindow:       c.Window,
		variableWindow:  c.VariableWindow,
		perPairWindow:   c.PerPairWindow,
	}
	if c.Transport == config.UET {
		p.AcksPerPacket = 10
	}
	if c.RewindToChunk && !multipath {
		p.rewindChunkBytes = c.ChunkBytes
	}
	_, stamps := p.NewController().(congestion.Telemetry)
	acksEach := !reference && p.rewindChunkBytes == 0 && p.ackAfterBytes <= 1
	p.FastPath, p.Repeats = acksEach && !mayLose, acksEach && p.MarksOnly && !stamps && !multipath
	p.SourceRoutes = p.FastPath && !stamps && !multipath
	return p
}

// MostInFlight bounds the packets and ACKs that a connection has under way at
// once, as long as none is lost.
func (p *Params) MostInFlight() int64 {
	if !p.hasWindow {
		return math.MaxInt64
	}
	return p.Largest.BDP/p.PayloadBytes + 1
}

func controllerParams(c *config.Config, fabricRTT engine.Time) *congestion.Params {
	cc := &c.Congestion
	return &congestion.Params{
		PayloadBytes:      int64(c.PayloadBytes),
		FabricRTT:         fabricRTT,
		MinRate:           int64(cc.MinRate),
		Increase:          int64(cc.Increase),
		HyperIncrease:     int64(cc.HyperIncrease),
		Gain:              cc.Gain,
		AlphaInterval:     cc.AlphaInterval,
		CutInterval:       cc.CutInterval,
		RecoveryInterval:  cc.RecoveryInterval,
		FastRecoveries:    cc.FastRecoveries,
		ClampTarget:       cc.ClampTarget,
		DCTCPIncrease:     int64(cc.DCTCPIncrease),
		TargetUtilisation: cc.TargetUtilisation,
		AdditiveStages:    cc.AdditiveStages,
		FastReact:         cc.FastReact,
		RatePerHop:        cc.RatePerHop,
		SkipEmptyHops:     cc.SkipEmptyHops,
		TelemetryScale:    int64(cc.TelemetryScale),
		PINTLogBase:       cc.PINTLogBase,
		PINTProbability:   cc.PINTProbability,
	}
}
