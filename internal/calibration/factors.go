package calibration

import (
	"cmp"

	"github.com/weftsim/weft/internal/cluster"
)

// The factors, in the order of the cluster file's keys.
const (
	launch = iota
	nvLinkLatency
	nvLinkRate
	nvlsRate
	sendRate
	drain
	networkLatency
	networkRate
	channelRate
	factorCount
)

// The range that a cluster file allows.
const minFactor, maxFactor = 0.01, 100

// factors holds a value for each, and never 0.
type factors [factorCount]float64

type factorKind struct {
	key, meaning string
	// spread is how far healthy clusters are expected to lie from 1, as a logarithm.
	spread float64
	// low is the value below which a rate suggests a fault, and 0 for a time.
	low float64
}

func (k factorKind) isRate() bool { return k.low > 0 }

func factorKinds() [factorCount]factorKind {
	return [...]factorKind{
		launch:         {"launch", "the time before any collective", 0.4, 0},
		nvLinkLatency:  {"nvlink_latency", "the latency of a hop over NVLink", 0.2, 0},
		nvLinkRate:     {"nvlink_rate", "the rate of rings and trees over NVLink", 0.08, 0.8},
		nvlsRate:       {"nvls_rate", "the rate of NVLS", 0.08, 0.8},
		sendRate:       {"send_rate", "the rate of send, receive and all-to-all over NVLink", 0.08, 0.8},
		drain:          {"drain", "the time after a large collective", 0.3, 0},
		networkLatency: {"network_latency", "the latency of a hop over the network", 0.3, 0},
		networkRate:    {"network_rate", "the share of a NIC's rate that is payload", 0.12, 0.85},
		channelRate:    {"channel_rate", "the top rate of one channel", 0.12, 0.6},
	}
}

func fieldsOf(k *cluster.CalibrationKeys) [factorCount]*float64 {
	return [...]*float64{&k.Launch, &k.NVLinkLatency, &k.NVLinkRate, &k.NVLSRate, &k.SendRate, &k.Drain, &k.NetworkLatency, &k.NetworkRate, &k.ChannelRate}
}

// factorsOf takes a key that is left out for 1.
func factorsOf(keys cluster.CalibrationKeys) (f factors) {
	for i, field := range fieldsOf(&keys) {
		f[i] = cmp.Or(*field, 1)
	}
	return f
}

func (f factors) keys() (keys cluster.CalibrationKeys) {
	for i, field := range fieldsOf(&keys) {
		*field = f[i]
	}
	return keys
}

// with returns a copy with one factor changed, as far as the range allows.
func (f factors) with(index int, value float64) factors {
	f[index] = min(max(value, minFactor), maxFactor)
	return f
}

func defaultFactors() factors { return factorsOf(cluster.CalibrationKeys{}) }
