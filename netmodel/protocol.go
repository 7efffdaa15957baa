package netmodel

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/congestion"
	"github.com/weftsim/weft/netmodel/internal/route"
)

// maxPayloadBytes leaves room for any header in a 16-bit packet size.
const maxPayloadBytes = 65000

// protocol is a Config in the form in which packets need it. All sites share it.
type protocol struct {
	payloadBytes     int64
	headerBytes      int64
	ackHead          header
	fullHead         header // of a data packet with a whole payload
	ackAfterBytes    int64
	rewindChunkBytes int64 // 0 unless a NACK goes back to a chunk's start
	marksOnly        bool
	reference        bool
	plain            bool // runPlain may be used
	retransmits      bool
	pace             bool
	repace           bool
	acksIgnorePause  bool
	hasWindow        bool
	variableWindow   bool
	perPairWindow    bool

	chunkBytes  int64
	sendLatency engine.Time
	lookahead   engine.Time
	largest     route.Extremes

	emptyQueue    queue
	newController func() congestion.Controller
}

func newProtocol(c *Config, largest route.Extremes, reference bool) *protocol {
	largest = route.Extremes{RTT: max(largest.RTT, 1), BDP: max(largest.BDP, 1)}
	cc := &c.Congestion
	scheme := congestion.Lookup(cc.Mode)
	if reference && scheme.Reference != nil {
		scheme.Setup = scheme.Reference
	}
	p := &protocol{
		reference:       reference,
		payloadBytes:    int64(c.PayloadBytes),
		headerBytes:     int64(scheme.HeaderBytes),
		ackHead:         kindAck | sized(int64(scheme.AckBytes)),
		fullHead:        kindData | sized(int64(c.PayloadBytes+scheme.HeaderBytes)),
		ackAfterBytes:   c.AckAfterBytes,
		marksOnly:       scheme.MarksOnly && !reference,
		pace:            c.Pace,
		repace:          scheme.Repace && c.Pace,
		acksIgnorePause: c.AcksIgnorePause,
		hasWindow:       c.Window,
		variableWindow:  c.VariableWindow,
		perPairWindow:   c.PerPairWindow,
		chunkBytes:      c.ChunkBytes,
		sendLatency:     c.SendLatency,
		largest:         largest,
		emptyQueue:      newQueue(),
		newController: scheme.Setup(&congestion.Params{
			PayloadBytes:      int64(c.PayloadBytes),
			FabricRTT:         largest.RTT,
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
		}),
	}
	if c.RewindToChunk {
		p.rewindChunkBytes = c.ChunkBytes
	}
	return p
}

// check refuses the settings with which a run could divide by zero or never end.
func (c *Config) check() error {
	cc := &c.Congestion
	switch {
	case c.PayloadBytes < 1 || c.PayloadBytes > maxPayloadBytes:
		return fmt.Errorf("the payload is %d bytes; expected 1 to %d", c.PayloadBytes, maxPayloadBytes)
	case c.SendLatency < 0:
		return errors.New("the send latency is negative")
	case min(cc.MinRate, cc.Increase, cc.HyperIncrease, cc.DCTCPIncrease) < 0:
		return errors.New("the least rate or a rate step is negative")
	case slices.ContainsFunc(c.Failures, func(f Failure) bool { return f.At < 0 }):
		return errors.New("a link is to fail at a negative time")
	case min(cc.AlphaInterval, cc.CutInterval, cc.RecoveryInterval) < 1:
		return errors.New("DCQCN's intervals must be at least 1 ns")
	case cc.TelemetryScale < 1 || cc.TargetUtilisation <= 0 || cc.PINTLogBase <= 1:
		return errors.New("HPCC needs a positive telemetry scale and target utilisation, and a PINT base above 1")
	}
	return nil
}
