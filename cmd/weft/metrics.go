package main

import (
	"context"
	"fmt"
	"net"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/weftsim/weft/internal/atomicfile"
	"github.com/weftsim/weft/internal/metrics"
	"github.com/weftsim/weft/internal/sim"
	"github.com/weftsim/weft/internal/textfile"
)

// endpointSettings are those of every command that serves metrics.
func endpointSettings() []setting {
	return []setting{
		{name: "metrics", usage: "serve Prometheus metrics and /waits at `ADDR` (127.0.0.1:9464) while the command lasts", set: setMetricsAddress},
		{name: "metrics-linger", usage: "serve the final metrics for this wall `TIME` (30s) after the end", set: setMetricsLinger},
		{name: "metrics-label", kind: repeatedSetting, usage: "give every series the label `NAME=VALUE`; may be repeated", set: addMetricsLabel},
	}
}

func setMetricsAddress(s *sim.Settings, value string) error {
	s.MetricsAddress = value
	if _, port, err := net.SplitHostPort(value); err != nil || port == "" {
		return textfile.Unexpected(value, "HOST:PORT, such as 127.0.0.1:9464, or :PORT for every interface")
	}
	return nil
}

func setMetricsLinger(s *sim.Settings, value string) (err error) {
	if s.MetricsLinger, err = parseWallTime(value); err != nil || s.MetricsLinger < 0 {
		return textfile.Unexpected(value, "a time with its unit, such as 30s or 2m")
	}
	return nil
}

func addMetricsLabel(s *sim.Settings, text string) error {
	name, value, err := metrics.ParseLabel(text)
	if err != nil {
		return err
	}
	if _, given := s.MetricsLabels[name]; given {
		return fmt.Errorf("the label %s has two values", name)
	}
	if s.MetricsLabels == nil {
		s.MetricsLabels = map[string]string{}
	}
	s.MetricsLabels[name] = value
	return nil
}

// endpoint serves what --metrics asks for, if anything.
type endpoint struct {
	stop       func()
	lingerTime time.Duration
}

func startEndpoint(c *cli.Context, settings sim.Observation, exporter *metrics.Exporter) (endpoint, error) {
	if settings.MetricsAddress == "" {
		return endpoint{stop: func() {}}, nil
	}
	listener, err := net.Listen("tcp", settings.MetricsAddress)
	if err != nil {
		return endpoint{}, fmt.Errorf("--metrics: %w", err)
	}
	fmt.Fprintf(c.App.ErrWriter, "metrics: http://%s/metrics\n", listener.Addr())
	return endpoint{exporter.Serve(listener, liveViewOf(c).text), settings.MetricsLinger}, nil
}

// linger is for when all results are out. A signal only cuts it short, and leaves
// the command the status that its work has earned.
func (e endpoint) linger(ctx context.Context, c *cli.Context) {
	if e.lingerTime == 0 || ctx.Err() != nil {
		return
	}
	fmt.Fprintf(c.App.ErrWriter, "serving the final metrics for %s\n", e.lingerTime)
	select {
	case <-ctx.Done():
	case <-time.After(e.lingerTime):
	}
}

// runMetrics serves and writes a run's metrics.
type runMetrics struct {
	endpoint
	exporter *metrics.Run // nil without --metrics and --metrics-file
	file     string
}

func startMetrics(c *cli.Context, simulation *sim.Simulation) (m runMetrics, err error) {
	settings := simulation.Observation()
	m.file, m.stop = settings.MetricsFile, func() {}
	if settings.HasMetrics() {
		m.exporter = metrics.NewRun(settings.MetricsLabels, simulation.Fidelity())
		m.endpoint, err = startEndpoint(c, settings, m.exporter.Exporter)
	}
	return m, err
}

func (m runMetrics) publish(state sim.Progress) {
	if m.exporter != nil {
		m.exporter.Publish(state)
	}
}

// writeFile uses the same name for an incomplete run, as a collector that found
// both files would see every series twice.
func (m runMetrics) writeFile() error {
	if m.file == "" {
		return nil
	}
	return atomicfile.Write(m.file, m.exporter.WriteText)
}
