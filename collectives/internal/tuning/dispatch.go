package tuning

import "math"

// dispatchChannels is the number of queue pairs to each counterpart.
const dispatchChannels = 2 // [W]

// Dispatch returns DeepEP's exchange of a rank's tokens, each for so many experts. A token
// crosses the network once for each domain that has any of them, and NVLink once for each
// GPU. Its kernels fill the links, with the latencies of NCCL's send and receive.
func (t *Tuner) Dispatch(s *Set, tokenBytes int64, experts int) Choice {
	share := func(places int) float64 { // of the tokens that one of so many places needs
		missed := 1.0
		for range experts {
			missed *= 1 - 1/float64(places)
		}
		return float64(tokenBytes) * (1 - float64(missed))
	}
	domains, choice := float64(s.Domains()), Choice{Algorithm: DeepEP, Protocol: Simple, Channels: dispatchChannels}
	choice.NVLink = t.nvLinkLeg(Simple, domains*share(s.Ranks)*(s.perDomain()-1), t.gpu.sendRate)
	choice.Latency = t.gpu.launch + times(sendHop, t.nvLinkLatency)
	if domains > 1 {
		senders := float64(s.fewest) / float64(s.NICs)
		choice.Network = t.networkLeg(netSendShare*t.net.share, share(s.Domains())/dispatchChannels, math.Inf(1), times(senders, domains-1)*dispatchChannels)
		choice.Latency += t.networkHop(Simple, s.Delay)
	}
	return choice
}
