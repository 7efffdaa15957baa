// Package config holds the protocol settings of a fabric.
package config

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/congestion"
	"github.com/weftsim/weft/netmodel/internal/topology"
)

// Config holds the protocol settings of a fabric. The comments name the
// keys of SimAI's network configuration file. Start from Default, which
// package netmodel calls DefaultConfig.
type Config struct {
	SendLatency  engine.Time // AS_SEND_LAT: from Send to the start of the queue pair
	PayloadBytes int         // PACKET_PAYLOAD_SIZE, at most 65,000
	Seed         uint64      // of every port's random stream

	BufferBytes int64                 // BUFFER_SIZE, per network switch
	MarkECN     bool                  // ENABLE_QCN
	ECN         map[topology.Rate]ECN // KMIN_MAP, KMAX_MAP and PMAX_MAP, by port rate

	Window          bool  // HAS_WIN
	VariableWindow  bool  // VAR_WIN
	PerPairWindow   bool  // each pair's own BDP and RTT in place of the fabric's largest
	Pace            bool  // RATE_BOUND
	AcksIgnorePause bool  // ACK_HIGH_PRIO
	AckAfterBytes   int64 // L2_ACK_INTERVAL
	ChunkBytes      int64 // L2_CHUNK_SIZE; 0 means no chunks
	RewindToChunk   bool  // L2_BACK_TO_ZERO

	Congestion Congestion

	// SimAI has none of these four.
	Routing   Routing
	Transport Transport
	HashSeed  uint32 // salts the switches' hash; 0 is SimAI's
	// Lasting lets a message name its connection and limit its rate. It also widens the
	// window, so that ACKs which wait behind data leave no link idle.
	Lasting bool

	Loss     float64   // ERROR_RATE_PER_LINK
	Failures []Failure // LINK_DOWN, at absolute times
	// RerouteDelay lies between a link's going down or coming back and the routes' following.
	// An outage that lasts no longer moves no route.
	RerouteDelay engine.Time
}

// Routing says how a flow's packets choose among equal paths.
type Routing uint8

// The routings.
const (
	ECMP     Routing = iota // one path for a flow, by a hash
	Spray                   // the sender takes 64 hashes in turn
	REPS                    // the sender uses again the hashes that came back unmarked
	Adaptive                // each switch takes one of its least loaded ports
)

// Transport is the protocol between NICs. NVLink is the same under both.
type Transport uint8

// The transports.
const (
	RoCE Transport = iota
	// UET is Ultra Ethernet. It has its own queues, marking, window and congestion
	// control, so of the settings only the payload, the seeds and the faults apply to it.
	UET
)

// IsMultipath reports whether a flow's packets may arrive out of order.
func IsMultipath(c *Config) bool { return c.Routing != ECMP || c.Transport != RoCE }

// NVLinkScheme returns the controller of the flows that no other transport takes.
func NVLinkScheme(c *Config) congestion.Scheme {
	if c.Transport == UET {
		return congestion.Lookup(0)
	}
	return congestion.Lookup(c.Congestion.Mode)
}

// ECN holds the marking thresholds of a switch port.
type ECN struct {
	MinBytes, MaxBytes int64
	MaxProbability     float64
}

// Failure takes every link between nodes A and B down, or slows it.
type Failure struct {
	A  int         `json:"a"`
	B  int         `json:"b"`
	At engine.Time `json:"at_ns"`
	// Until, if not 0, is when it ends.
	Until engine.Time `json:"until_ns,omitempty"`
	// Factor, if not 0, is the share of its rate that a link keeps. Those that overlap multiply.
	Factor float64 `json:"factor,omitempty"`
}

// Congestion selects and tunes the congestion controller.
type Congestion struct {
	Mode          int           // CC_MODE: 1 DCQCN, 3 HPCC, 7 TIMELY, 8 DCTCP, 10 HPCC-PINT; others have no rate control
	MinRate       topology.Rate // MIN_RATE
	Increase      topology.Rate // RATE_AI
	HyperIncrease topology.Rate // RATE_HAI
	Gain          float64       // EWMA_GAIN

	AlphaInterval    engine.Time // ALPHA_RESUME_INTERVAL
	CutInterval      engine.Time // RATE_DECREASE_INTERVAL
	RecoveryInterval engine.Time // RP_TIMER
	FastRecoveries   int         // FAST_RECOVERY_TIMES
	ClampTarget      bool        // CLAMP_TARGET_RATE

	DCTCPIncrease topology.Rate // DCTCP_RATE_AI

	TargetUtilisation float64 // U_TARGET
	AdditiveStages    int     // MI_THRESH
	FastReact         bool    // FAST_REACT
	RatePerHop        bool    // MULTI_RATE
	SkipEmptyHops     bool    // SAMPLE_FEEDBACK
	TelemetryScale    int     // INT_MULTI
	PINTLogBase       float64 // PINT_LOG_BASE
	PINTProbability   float64 // PINT_PROB
}

// Default returns the values that SimAI ships, with the send latency of
// 6 µs that its manual states.
func Default() Config {
	const mbps, gbps, kB = 1_000_000, 1_000_000_000, 1000
	return Config{
		SendLatency:  6 * engine.Microsecond,
		PayloadBytes: 9000,
		Seed:         1,
		BufferBytes:  32 << 20,
		MarkECN:      true,
		ECN: map[topology.Rate]ECN{
			25 * gbps:   {100 * kB, 400 * kB, 0.2},
			50 * gbps:   {200 * kB, 800 * kB, 0.2},
			100 * gbps:  {400 * kB, 1600 * kB, 0.2},
			200 * gbps:  {300 * kB, 1200 * kB, 0.8},
			400 * gbps:  {800 * kB, 3200 * kB, 0.2},
			1600 * gbps: {600 * kB, 2400 * kB, 0.2},
		},
		Window:         true,
		VariableWindow: true,
		Pace:           true,
		AckAfterBytes:  1,
		ChunkBytes:     4000,
		Congestion: Congestion{
			Mode:              1,
			MinRate:           100 * mbps,
			Increase:          50 * mbps,
			HyperIncrease:     100 * mbps,
			Gain:              1.0 / 256,
			AlphaInterval:     engine.Microsecond,
			CutInterval:       4 * engine.Microsecond,
			RecoveryInterval:  900 * engine.Microsecond,
			FastRecoveries:    1,
			DCTCPIncrease:     1000 * mbps,
			TargetUtilisation: 0.95,
			FastReact:         true,
			TelemetryScale:    1,
			PINTLogBase:       1.05,
			PINTProbability:   1,
		},
	}
}

// maxPayloadBytes leaves room for any header in a 16-bit packet size.
const maxPayloadBytes = 65000

// Check refuses the settings with which a run could divide by zero or never end.
func Check(c *Config) error {
	cc := &c.Congestion
	switch {
	case c.PayloadBytes < 1 || c.PayloadBytes > maxPayloadBytes:
		return fmt.Errorf("the payload is %d bytes; expected 1 to %d", c.PayloadBytes, maxPayloadBytes)
	case c.Routing > Adaptive || c.Transport > UET:
		return errors.New("the routing or the transport is unknown")
	case c.Routing != ECMP && c.Transport == RoCE && congestion.Lookup(cc.Mode).OnePath:
		return errors.New("HPCC and PINT compare the reports of one path, so they need the routing ecmp")
	case c.SendLatency < 0:
		return errors.New("the send latency is negative")
	case min(cc.MinRate, cc.Increase, cc.HyperIncrease, cc.DCTCPIncrease) < 0:
		return errors.New("the least rate or a rate step is negative")
	case slices.ContainsFunc(c.Failures, func(f Failure) bool { return f.At < 0 }):
		return errors.New("a link is to fail at a negative time")
	case slices.ContainsFunc(c.Failures, func(f Failure) bool { return f.Until != 0 && f.Until <= f.At }):
		return errors.New("a link's fault is to end before it begins")
	case slices.ContainsFunc(c.Failures, func(f Failure) bool { return !(f.Factor >= 0 && f.Factor <= 1) }):
		return errors.New("a slow link's share of its rate must lie between 0 and 1")
	case c.RerouteDelay < 0:
		return errors.New("the reroute delay is negative")
	case min(cc.AlphaInterval, cc.CutInterval, cc.RecoveryInterval) < 1:
		return errors.New("DCQCN's intervals must be at least 1 ns")
	case cc.TelemetryScale < 1 || cc.TargetUtilisation <= 0 || cc.PINTLogBase <= 1:
		return errors.New("HPCC needs a positive telemetry scale and target utilisation, and a PINT base above 1")
	}
	return nil
}
