package report

import (
	"bufio"
	"fmt"

	"github.com/weftsim/weft/engine"
	"github.com/weftsim/weft/internal/fabricfile"
	"github.com/weftsim/weft/netmodel"
)

// SimAI's ports have eight queues, and all data and ACKs use one of them.
const (
	queuesPerPort = 8
	dataQueue     = 3
)

// MonitorWriters holds the monitor files.
type MonitorWriters struct{ Queue, Bandwidth, Rate, CNP *bufio.Writer }

// Monitors samples a paused fabric at fixed simulated times. Write errors stay
// in the writers.
type Monitors struct {
	writers  MonitorWriters
	monitors []*monitor
	end      engine.Time
}

type monitor struct {
	due, interval engine.Time
	sample        func(at engine.Time)
}

// NewMonitors writes the files' headers. The fabric must not replay, as that
// hides flows and books their bytes early.
func NewMonitors(fabric *netmodel.Fabric, config fabricfile.Monitors, w MonitorWriters) *Monitors {
	m := &Monitors{writers: w, end: config.End}
	add := func(w *bufio.Writer, header string, interval engine.Time, sample func(engine.Time)) {
		fmt.Fprintln(w, header)
		m.monitors = append(m.monitors, &monitor{config.Start, interval, sample})
	}
	const flowColumns = "time, src, dst, sport, dport, size, "
	add(w.Queue, "time, sw_id, port_id, q_id, q_len, port_len", config.QueueInterval, queueSampler(w.Queue, fabric))
	add(w.Bandwidth, "time, node_id, port_id, bandwidth", config.BandwidthInterval, bandwidthSampler(w.Bandwidth, fabric, config))
	add(w.Rate, flowColumns+"curr_rate", config.QueuePairInterval,
		flowSampler(w.Rate, fabric, func(f netmodel.FlowState) int64 { return int64(f.Rate) }))
	add(w.CNP, flowColumns+"cnp_number", config.QueuePairInterval,
		flowSampler(w.CNP, fabric, func(f netmodel.FlowState) int64 { return f.MarkedAcks }))
	return m
}

// Sample takes the samples that are due by now, before which all has happened,
// and returns when the next one is. No event may have run at or after the time
// that the last call returned.
func (m *Monitors) Sample(now engine.Time) (next engine.Time) {
	next = engine.Never
	for _, monitor := range m.monitors {
		if monitor.due <= min(now, m.end) {
			monitor.sample(monitor.due)
			// Nothing changes until now, so the samples between would have no rows.
			monitor.due += ((now-monitor.due)/monitor.interval + 1) * monitor.interval
		}
		if monitor.due <= m.end {
			next = min(next, monitor.due)
		}
	}
	return next
}

// Finish takes one more sample of a fabric that has fallen idle, so that a run
// shorter than an interval has rows too.
func (m *Monitors) Finish() {
	for _, monitor := range m.monitors {
		if monitor.due <= m.end {
			monitor.sample(monitor.due)
		}
	}
}

// Failed reports whether a write has failed.
func (m *Monitors) Failed() bool {
	return hasFailed(m.writers.Queue, m.writers.Bandwidth, m.writers.Rate, m.writers.CNP)
}

// portChanges remembers one value of every port.
type portChanges struct{ last []int64 }

// each calls changed with every port whose value is not that of the last call.
func (c *portChanges) each(fabric *netmodel.Fabric, value func(netmodel.PortState) int64, changed func(p netmodel.PortState, by int64)) {
	index := 0
	for port := range fabric.Ports() {
		if index == len(c.last) {
			c.last = append(c.last, 0)
		}
		if by := value(port) - c.last[index]; by != 0 {
			c.last[index] += by
			changed(port, by)
		}
		index++
	}
}

func queueSampler(w *bufio.Writer, fabric *netmodel.Fabric) func(engine.Time) {
	var changes portChanges
	return func(at engine.Time) {
		changes.each(fabric, func(p netmodel.PortState) int64 { return p.QueueBytes }, func(p netmodel.PortState, _ int64) {
			for queue, bytes := range [queuesPerPort]int64{dataQueue: p.QueueBytes} {
				fmt.Fprintf(w, "%d, %d, %d, %d, %d, %d\n", at, p.Node, p.Port, queue, bytes, p.QueueBytes)
			}
		})
	}
}

func bandwidthSampler(w *bufio.Writer, fabric *netmodel.Fabric, config fabricfile.Monitors) func(engine.Time) {
	var changes portChanges
	return func(at engine.Time) {
		changes.each(fabric, func(p netmodel.PortState) int64 { return p.SentBytes }, func(p netmodel.PortState, bytes int64) {
			if at > config.Start { // the first sample only opens an interval
				fmt.Fprintf(w, "%d, %d, %d, %.6f\n", at, p.Node, p.Port, 8*float64(bytes)/float64(config.BandwidthInterval))
			}
		})
	}
}

type flowKey struct {
	from, to   int32
	sourcePort uint16
}

// flowSampler writes a row for each running flow whose value has changed, from
// 0 at first. It forgets a flow that has ended.
func flowSampler(w *bufio.Writer, fabric *netmodel.Fabric, value func(netmodel.FlowState) int64) func(engine.Time) {
	last, current := map[flowKey]int64{}, map[flowKey]int64{}
	return func(at engine.Time) {
		for f := range fabric.Flows() {
			key := flowKey{f.From, f.To, f.SourcePort}
			if current[key] = value(f); current[key] != last[key] {
				fmt.Fprintf(w, "%d, %d, %d, %d, %d, %d, %d\n", at, f.From, f.To, f.SourcePort, netmodel.DestinationPort, f.Bytes, current[key])
			}
		}
		clear(last)
		last, current = current, last
	}
}
