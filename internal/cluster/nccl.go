package cluster

import (
	"maps"
	"slices"

	"github.com/weftsim/weft/collectives"
	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/textfile"
	"github.com/weftsim/weft/netmodel"
)

// CalibrationKeys holds the keys under calibration: those of collectives.Calibration.
type CalibrationKeys struct {
	Launch         float64 `json:"launch,omitempty" range:"0.01 100" jsonschema:"A factor on the time before any collective."`
	NVLinkLatency  float64 `json:"nvlink_latency,omitempty" range:"0.01 100" jsonschema:"A factor on the latency of a hop over NVLink."`
	NVLinkRate     float64 `json:"nvlink_rate,omitempty" range:"0.01 100" jsonschema:"A factor on the rate of rings and trees over NVLink."`
	NVLSRate       float64 `json:"nvls_rate,omitempty" range:"0.01 100" jsonschema:"A factor on the rate of NVLS."`
	SendRate       float64 `json:"send_rate,omitempty" range:"0.01 100" jsonschema:"A factor on the rate of send, receive and all-to-all over NVLink."`
	Drain          float64 `json:"drain,omitempty" range:"0.01 100" jsonschema:"A factor on the time after a large collective."`
	NetworkLatency float64 `json:"network_latency,omitempty" range:"0.01 100" jsonschema:"A factor on the latency of a hop over the network."`
	NetworkRate    float64 `json:"network_rate,omitempty" range:"0.01 100" jsonschema:"A factor on the share of a NIC's rate that is payload."`
	ChannelRate    float64 `json:"channel_rate,omitempty" range:"0.01 100" jsonschema:"A factor on the top rate of one channel."`
}

const calibrationKey = "calibration"

func readVariables(c completer) {
	for _, name := range slices.Sorted(maps.Keys(c.NCCL.Env)) {
		line := c.line(variablesKey + "." + name)
		if hasEffect, err := c.env.Set(name, c.NCCL.Env[name]); err != nil {
			c.Errorf(line, "%s: %v", name, err)
		} else if !hasEffect {
			c.Warnf(line, "%s has no effect: it is not one of the variables that Weft's model of NCCL follows", textfile.Quote(name))
		}
	}
}

// ForNCCL describes the cluster to the model of NCCL, on a network with a config that
// Configure has had.
func ForNCCL(c *Cluster, config *netmodel.Config) *collectives.NCCL {
	s := c.Shape
	hashes := config.Routing == netmodel.ECMP
	return &collectives.NCCL{
		Generation: c.Device.Generation.String(), Network: c.Network.Kind,
		NVLink: c.Device.NVLink, NIC: c.NIC * netmodel.Rate(s.Bundle), NVLinkFraming: netmodel.PayloadShare(config),
		GPUsPerServer: c.GPUsPerServer, GPUsPerNIC: s.GPUsPerNIC, Domain: c.NVLinkDomain,
		Env: c.env, Calibration: collectives.Calibration(c.Calibration),
		Path: func(from, to int32) (delay engine.Time, hashed bool) {
			if int(from)/s.Domain == int(to)/s.Domain {
				return 2 * nvLinkDelay, false
			}
			cables, paths := s.between(int(from)/s.GPUsPerNIC, int(to)/s.GPUsPerNIC)
			return engine.Time(cables) * c.Network.LinkDelay, hashes && paths > 1
		},
	}
}

// IdleWithoutNCCL tells of the keys that only the model of NCCL reads, for a run that has
// a reason not to use it.
func IdleWithoutNCCL(c *Cluster, reason string) []string {
	report := textfile.Report{File: c.file}
	for _, path := range []string{variablesKey, calibrationKey} {
		if c.States(path) {
			report.Warnf(c.line(path), "%s has no effect: %s", path, reason)
		}
	}
	return report.Warnings()
}
