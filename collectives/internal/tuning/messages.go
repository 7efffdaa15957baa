package tuning

import (
	"cmp"
	"math"
	"math/bits"
)

// Message returns how one member of a set sends to another, over cables of a delay if the
// two are in different domains.
func (t *Tuner) Message(s *Set, bytes int64, crosses bool, delay float64) Choice {
	inside, outside := 1.0, 0.0
	if crosses {
		inside, outside = 0, 1
	}
	choice := t.messages(s, float64(bytes), inside, outside, delay, 1)
	choice.Algorithm = Send
	return choice
}

func (t *Tuner) allToAll(s *Set, messageBytes float64) Choice {
	return t.messages(s, messageBytes, s.perDomain()-1, float64(s.Ranks)-s.perDomain(), s.Delay, float64(s.fewest)/float64(s.NICs))
}

// messages returns how a GPU sends equal messages to so many peers inside its domain and
// outside, by a NIC that has so many senders.
func (t *Tuner) messages(s *Set, bytes, inside, outside, delay, senders float64) Choice {
	choice := Choice{Algorithm: Direct, Protocol: Simple, Channels: t.messageChannels(s, bytes)}
	channels := float64(choice.Channels)
	near, perPeer, channelRate := times(sendHop, t.nvLinkLatency)+t.drain(inside*bytes), perPeer, t.gpu.sendChannelRate
	if bytes <= channels*mostLLSendBytes {
		choice.Protocol, near, perPeer, channelRate = LL, times(llSendHop, t.nvLinkLatency), llPerPeer, llSendShare*channelRate
	}
	p, longest := choice.Protocol, 0.0
	if choice.NVLink = t.nvLinkLeg(p, inside*bytes, min(t.gpu.sendRate, channelRate*channels*max(inside, 1))); inside > 0 {
		longest = near + choice.NVLink.time
	}
	choice.NVLink.Bytes, choice.NVLink.Limit, choice.NVLink.Most = bytes, channelRate*channels, t.gpu.sendRate
	if outside > 0 {
		share := netSendShare * t.net.share * protocolOf(p).payload
		choice.Network = t.networkLeg(share, bytes/channels, t.net.channelRate[Simple], senders*outside*channels)
		longest = max(longest, t.networkHop(p, delay)+times(outside*t.networkLatency, perPeer)+choice.Network.time)
	}
	choice.Latency = t.gpu.launch + longest - choice.Streaming()
	return choice
}

// messageChannels follows NCCL's rule: more channels for a larger message, and fewer
// where more peers share the pool.
func (t *Tuner) messageChannels(s *Set, bytes float64) int {
	pool := 1 << bits.Len(uint(t.channels(s)-1))
	most, small, large := pool, smallSendBytes, largeSendBytes
	if s.Domains() > 1 {
		large = cmp.Or(float64(t.Env.netChunkBytes), netChunkBytes)
		if most, small = min(2, pool), large/2; s.Ranks > 2*pool {
			most = 1
		}
	}
	least := most
	for least > 1 && least*s.Ranks > pool {
		least /= 2
	}
	count := int(max(1, min(float64(least), math.Ceil(bytes/small))))
	for count < most && bytes/float64(count) > large {
		count = min(2*count, most)
	}
	return count
}
