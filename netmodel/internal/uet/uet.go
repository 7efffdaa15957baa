// Package uet is the Ultra Ethernet transport, as the consortium's simulator htsim
// has it: packets in any order, selective ACKs, NACKs for trimmed packets, a fixed
// time-out, and the congestion control NSCC.
//
// Its sizes are bytes on the wire, headers included, unless they are called payload.
// A data packet's Seq, and a NACK's, is the packet's first byte of payload. An ACK's
// is the first that is missing, and the rest of the ACK is an attachment.
package uet

import (
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/netmodel/internal/attachment"
	"github.com/weftsim/weft/netmodel/internal/config"
	"github.com/weftsim/weft/netmodel/internal/lp"
	"github.com/weftsim/weft/netmodel/internal/packet"
	"github.com/weftsim/weft/netmodel/internal/route"
	"github.com/weftsim/weft/netmodel/internal/transport"
)

// Params holds the constants of a fabric, which all its sites share.
type Params struct {
	Rate      int64 // of a host's link
	FullBytes int64 // of a data packet
	// A switch port at that rate holds QueuePackets of data, and marks from
	// MinMarkPackets to MaxMarkPackets.
	QueuePackets, MinMarkPackets, MaxMarkPackets int64

	routing      config.Routing
	payloadBytes int64
	roundTrip    engine.Time // without queues
	timeout      engine.Time
	gains        gains
	feedback     *attachment.Store[feedback]
}

// NewParams takes the rate of a host's link, and the delays there and back and the
// links of the longest path.
func NewParams(c *config.Config, rate int64, delays engine.Time, links int) *Params {
	p := &Params{Rate: rate, routing: c.Routing, payloadBytes: int64(c.PayloadBytes), feedback: &attachment.Store[feedback]{}}
	p.FullBytes = p.payloadBytes + packet.ControlBytes
	p.roundTrip = idleRoundTrip(p.FullBytes, rate, delays, links)
	bdpBytes := route.BytesIn(p.roundTrip, rate)
	p.QueuePackets = max(2, (bdpBytes+p.FullBytes-1)/p.FullBytes)
	p.MinMarkPackets, p.MaxMarkPackets = (2*p.QueuePackets+9)/10, (8*p.QueuePackets+9)/10
	p.timeout = 15*engine.Microsecond + route.SendTime(6*p.QueuePackets*p.FullBytes, rate)
	p.gains = newGains(p.payloadBytes, bdpBytes, p.roundTrip)
	return p
}

func idleRoundTrip(fullBytes, rate int64, delays engine.Time, links int) engine.Time {
	return max(1, delays+route.SendTime(int64(links)*(fullBytes+packet.ControlBytes), rate))
}

// MostPackets returns the largest window of a flow whose path is as in NewParams.
func MostPackets(c *config.Config, rate int64, delays engine.Time, links int) int64 {
	fullBytes := int64(c.PayloadBytes) + packet.ControlBytes
	return int64(largestWindow(idleRoundTrip(fullBytes, rate, delays, links), rate, fullBytes)) / fullBytes
}

// feedback is the attachment of an ACK.
type feedback struct {
	receivedBytes int64 // of all distinct packets
	cause         int64 // the packet that brought the ACK about
	first         int64 // of the bitmap
	bitmap        uint64
}

// endpoint is the transport of one site.
type endpoint struct {
	sender
	receiver
}

// common is what a site's sender and receiver both need.
type common struct {
	*Params
	site *lp.Context
	pool attachment.Pool[feedback]
}

// New returns the transport of a site, and has the site release what lost ACKs carry.
func New(site *lp.Context, p *Params) transport.Multipath {
	c := &common{Params: p, site: site, pool: attachment.Pool[feedback]{Store: p.feedback}}
	site.Attachments = &c.pool
	return &endpoint{sender{common: c}, receiver{common: c}}
}
