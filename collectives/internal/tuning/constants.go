package tuning

// This file is the one table of the model's constants. Each is marked:
//
//   - [N] NCCL's own, as of releases 2.27 to 2.29
//   - [D] from a data sheet
//   - [F] fitted to published nccl-tests measurements, for a GPU generation or a kind of network
//   - [W] Weft's simplification
//
// The fitted ones work as a set, so none is a measurement by itself. Times are in
// nanoseconds, and rates in bytes a nanosecond, which is GB/s.

const (
	us  = 1000.0
	kiB = 1024.0
	miB = 1024 * kiB
)

type byProtocol [protocols]float64

// generation holds what depends on the GPU.
type generation struct {
	line     float64    // [D] NVLink, one way
	channels int        // [W] within a domain, and where domains span servers
	perRank  int        // [W] channels for each rank in a server, where a server is a domain
	efaHop   float64    // [F] added to a network hop on EFA
	launch   float64    // [F] as are all below
	hop      byProtocol // over NVLink
	rate     byProtocol // of one GPU's payload
	tail     float64    // the step that ends a ring's loop, in steps
	drain    float64    // at 1 MiB; it grows with the root of the size
	nvlsRate float64    // 0 without NVLS
	nvlsHop  float64
	// Send and receive over NVLink: the rate of one channel, and of one GPU.
	sendChannelRate, sendRate float64
}

func generationOf(name string) (_ generation, known bool) {
	switch name {
	case "ampere":
		return generation{300, 24, 2, 36.7 * us, 10.2 * us, byProtocol{781, 2040, 3710}, byProtocol{115, 167, 271}, 0.944, 13.5 * us, 0, 0, 17.2, 239}, true
	case "hopper":
		return generation{450, 24, 4, 23 * us, 5.02 * us, byProtocol{927, 2060, 3600}, byProtocol{199, 293, 404}, 0.571, 5.38 * us, 320, 19.9 * us, 25.3, 355}, true
	case "blackwell":
		return generation{900, 32, 4, 23 * us, 8.48 * us, byProtocol{1230, 2140, 12900}, byProtocol{331, 370, 757}, 0.504, 2.52 * us, 574, 26.4 * us, 22.1, 595}, true
	}
	return generation{}, false
}

// network holds what depends on the kind of network.
type network struct {
	hop         byProtocol // [F] over a path of fittedDelay
	channelRate byProtocol // [F] the top rate of one channel
	share       float64    // [F] of the line rate that is payload
}

func networkOf(kind string, gpu *generation) (_ network, known bool) {
	var added, share float64
	switch kind {
	case "infiniband":
		added, share = 0, 0.957
	case "roce":
		added, share = 5.75*us, 0.957
	case "efa":
		added, share = gpu.efaHop, 0.89
	}
	return network{byProtocol{7.98*us + added, 14.7*us + added, 29.1*us + added}, byProtocol{2.09, 25.2, 25.2}, share}, share > 0
}

// The measurements do not state their switches. They are taken to have had two cables
// of 100 m between servers, and packets of 4,096 bytes with a header and an ACK.
const (
	fittedDelay   = 1 * us                    // [W]
	fittedFraming = 4096.0 / (4096 + 52 + 60) // [W]
)

// protocol holds what depends on the protocol alone.
type protocol struct {
	name       string
	payload    float64 // [N] of each byte on the wire
	chunkBytes float64 // [N] of a ring; Simple's is half its buffer
	slices     float64 // [N] of such a chunk
	pieceBytes float64 // [F] that a tree or a broadcast forwards at a time
}

func protocolOf(p Protocol) protocol {
	return [protocols]protocol{
		LL:     {"LL", 0.5, 32 * kiB, 1, 1.43 * kiB},
		LL128:  {"LL128", 120.0 / 128, 576_000, 1, 20.6 * kiB},
		Simple: {"Simple", 1, 2 * miB, 2, 568 * kiB},
	}[p]
}

// Channels.
const (
	maxChannels       = 64  // [N]
	maxQueuePairs     = 128 // [N] of one connection
	maxServerChannels = 16  // [W] where a server is a domain
)

// Trees.
const (
	treeShare = 0.812 // [F] of NVLink's rate
	patShare  = 0.75  // [N] of the network's rate

	nvlsPerRank     = 6.78 * us // [F] latency
	nvlsRackShare   = 0.771     // [F] of the rate, in a domain of more than nvlsServerRanks that spans servers
	nvlsServerRanks = 8

	nvlsTreePieceBytes = 79.1 * kiB // [F]
	nvlsTreeShare      = 0.885      // [F] of the rate
	nvlsWideTreeShare  = 0.304      // [F] from nvlsWideTree domains; poorly determined
	nvlsWideTree       = 4          // [N]
)

// Send and receive.
const (
	smallSendBytes, largeSendBytes = 64 * kiB, 16 * miB // [N] for a channel within a domain
	netChunkBytes                  = 128 * kiB          // [N]
	mostLLSendBytes                = 16 * kiB           // [N] for each channel

	llSendHop, sendHop = 1.91 * us, 4.62 * us // [F] within a domain
	llSendShare        = 0.235                // [F] of a channel's rate there
	llPerPeer, perPeer = 1 * us, 7.91 * us    // [N], [F] for each peer over the network
	netSendShare       = 0.963                // [F]
)
