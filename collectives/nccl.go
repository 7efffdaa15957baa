package collectives

import (
	"fmt"

	"github.com/weftsim/weft/collectives/internal/schedule/nccl"
	"github.com/weftsim/weft/collectives/internal/tuning"
	"github.com/weftsim/weft/netmodel"
)

// NCCL describes a cluster to the model of NCCL on real hardware. Its network needs
// [ConfigureForNCCL]. Its fields:
//
//   - Generation string is "ampere", "hopper" or "blackwell", and Network string is
//     "infiniband", "roce" or "efa". They choose the constants.
//   - NVLink, NIC netmodel.Rate are those of a GPU's two links.
//   - NVLinkFraming float64 is the share of a busy NVLink that the network's headers
//     and ACKs leave to messages.
//   - GPUsPerServer, GPUsPerNIC, Domain int count the consecutive GPUs of a server, of
//     a NIC, and of an NVLink domain.
//   - Path func(from, to int32) (delay engine.Time, hashed bool) gives the sum of the
//     link delays between two GPUs, and whether a source port chooses those links.
//   - Env NCCLEnv and Calibration Calibration may be left out.
type NCCL = tuning.Cluster

// NCCLEnv holds NCCL's environment variables. Its method
// Set(name, value string) (hasEffect bool, err error) takes one.
type NCCLEnv = tuning.Env

// Calibration multiplies the constants of NCCL's model. Its fields are float64, and 0
// stands for 1:
//
//   - Launch is the time before any collective, and Drain that after a large one.
//   - NVLinkLatency and NetworkLatency are those of a hop.
//   - NVLinkRate is that of rings and trees, NVLSRate that of NVLS, and SendRate that of
//     send, receive and all-to-all within a domain.
//   - NetworkRate is the share of a NIC's rate that is payload, and ChannelRate the top
//     rate of one channel.
type Calibration = tuning.Calibration

// ConfigureForNCCL gives a network lasting connections, and the send latency that
// NCCL's model allows for.
func ConfigureForNCCL(config *netmodel.Config) {
	config.Lasting, config.SendLatency = true, nccl.SendLatency
}

// Tuning is how NCCL runs an operation.
type Tuning struct {
	Algorithm, Protocol string // such as "ring" and "LL128"
	Channels            int
	// IdleMicroseconds is the closed form by which it was chosen. A run's time comes from flows.
	IdleMicroseconds float64
}

// Tune returns how NCCL runs an operation on a cluster's first ranks, of which there are
// at least two. For a Transfer each sends to the next, and the slowest pair counts.
func Tune(cluster *NCCL, op Op, ranks int, bytes int64) (Tuning, error) {
	tuner, err := tuning.New(cluster)
	if err != nil {
		return Tuning{}, err
	} else if ranks < 2 || bytes < 1 || op > Transfer {
		return Tuning{}, fmt.Errorf("NCCL has nothing to choose for %d bytes on %d ranks", bytes, ranks)
	}
	set := tuning.NewSet(cluster, ranks, func(member int) int32 { return int32(member) })
	var choice tuning.Choice
	if op != Transfer {
		choice = tuner.Choose(op, &set, bytes)
	} else if choice = tuner.Message(&set, bytes, set.Domains() > 1, set.Delay); set.Domains() < ranks {
		if inside := tuner.Message(&set, bytes, false, 0); inside.Time() > choice.Time() {
			choice = inside
		}
	}
	return Tuning{choice.Algorithm.String(), choice.Protocol.String(), choice.Channels, choice.Time() / 1000}, nil
}
