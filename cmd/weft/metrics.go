package main

import (
	"fmt"
	"net"

	"github.com/urfave/cli/v2"

	"github.com/weftsim/weft/internal/atomicfile"
	"github.com/weftsim/weft/internal/metrics"
	"github.com/weftsim/weft/internal/sim"
)

// runMetrics serves and writes what --metrics and --metrics-file ask for.
type runMetrics struct {
	exporter *metrics.Exporter // nil without either
	file     string
	stop     func()
}

func startMetrics(c *cli.Context, settings sim.Observation) (*runMetrics, error) {
	m := &runMetrics{file: settings.MetricsFile, stop: func() {}}
	if settings.HasMetrics() {
		m.exporter = metrics.New()
	}
	if settings.MetricsAddress != "" {
		listener, err := net.Listen("tcp", settings.MetricsAddress)
		if err != nil {
			return nil, fmt.Errorf("--metrics: %w", err)
		}
		fmt.Fprintf(c.App.ErrWriter, "metrics: http://%s/metrics\n", listener.Addr())
		m.stop = m.exporter.Serve(listener)
	}
	return m, nil
}

func (m *runMetrics) publish(state sim.Progress) {
	if m.exporter != nil {
		m.exporter.Publish(state)
	}
}

// writeFile uses the same name for an incomplete run, as a collector that found
// both files would see every series twice.
func (m *runMetrics) writeFile() error {
	if m.file == "" {
		return nil
	}
	return atomicfile.Write(m.file, m.exporter.WriteText)
}
