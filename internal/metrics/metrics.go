// Package metrics shows a run or a sweep to Prometheus. A scrape reads the latest
// snapshot that a run has published, and never the simulation itself.
package metrics

import (
	"strconv"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/weftsim/weft/internal/report"
	"github.com/weftsim/weft/internal/sim"
)

// Run exports a run's metrics.
type Run struct {
	*Exporter
	latest atomic.Pointer[sim.Progress]
}

// NewRun returns metrics that are 0 until the first Publish. The labels go on
// every series. The fidelity is that of summary.json.
func NewRun(labels map[string]string, fidelity string) *Run {
	r, start := &Run{}, sim.Progress{}
	if fidelity == report.FlowFidelity {
		start.ContendedShare = new(0.0)
	}
	r.Publish(start)
	r.Exporter = newExporter(labels, func(s sink) { s.all(r.latest.Load()) })
	return r
}

// Publish makes a snapshot the one that scrapes see.
func (r *Run) Publish(p sim.Progress) { r.latest.Store(&p) }

type sink chan<- prometheus.Metric

// label is a name and its value.
type label [2]string

func describe(name, help string, labels []label) (desc *prometheus.Desc, values []string) {
	var names []string
	for _, l := range labels {
		names, values = append(names, l[0]), append(values, l[1])
	}
	return prometheus.NewDesc("weft_"+name, help, names, nil), values
}

func (s sink) gauge(name, help string, value float64, labels ...label) {
	desc, values := describe(name, help, labels)
	s <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, values...)
}

func (s sink) counter(name, help string, value float64, labels ...label) {
	desc, values := describe(name, help, labels)
	s <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, value, values...)
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

// The histograms have a bucket for every second power of two, from 1 µs to 69 s.
const (
	firstBucket = 10
	lastBucket  = 36
)

// histogram takes counts by the bit length of a time in nanoseconds.
func (s sink) histogram(name, help string, counts []int64, seconds float64, labels ...label) (total uint64) {
	buckets := map[float64]uint64{}
	for bits, count := range counts {
		total += uint64(count)
		if bits >= firstBucket && bits <= lastBucket && bits%2 == 0 {
			buckets[float64(int64(1)<<bits-1)/1e9] = total
		}
	}
	desc, values := describe(name, help, labels)
	s <- prometheus.MustNewConstHistogram(desc, total, seconds, buckets, values...)
	return total
}

func (s sink) all(p *sim.Progress) {
	s.execution(p)
	s.flows(p)
	if p.ContendedShare == nil {
		s.packets(p)
	} else {
		s.gauge("contended_share", "Share of the finished flows' bytes between servers that were slowed at a switch's port.", *p.ContendedShare)
	}
	for _, c := range p.Collectives {
		labels := []label{{"operation", c.Op}, {"group", c.Group}}
		total := s.histogram("collective_duration_seconds", "Simulated time from a collective's issue until it is done.", c.Times[:], c.Seconds, labels...)
		s.counter("collectives_completed_total", "Collectives finished, one for each set of ranks.", float64(total), labels...)
	}
}

func (s sink) execution(p *sim.Progress) {
	s.gauge("complete", "1 once every rank has finished.", oneIf(p.Complete))
	s.gauge("simulated_seconds", "Simulated time reached.", float64(p.Now)/1e9)
	s.gauge("wall_seconds", "Wall time from the start of the run to these values.", p.Wall.Seconds())
	s.gauge("progress_ratio", "Share of the run that is done.", p.Share)
	s.counter("events_total", "Events simulated.", float64(p.Engine.Events))
	s.counter("windows_total", "Windows of simulated time that the workers have run.", float64(p.Engine.Windows))
	s.counter("collectives_replayed_total", "Collectives whose outcome was replayed.", float64(p.Status.Replayed))
	s.gauge("pending_receives", "Receives that are posted and wait for their data.", float64(p.Status.PendingReceives))
	for i, spent := range p.Engine.Workers {
		worker := label{"worker", strconv.Itoa(i)}
		s.counter("worker_busy_seconds_total", "Wall time in which a worker simulated.", spent.Busy.Seconds(), worker)
		s.counter("worker_barrier_seconds_total", "Wall time in which a worker waited for the others.", spent.Waiting.Seconds(), worker)
	}
}

func (s sink) flows(p *sim.Progress) {
	c := &p.Counters
	s.gauge("flows_active", "Flows begun and not finished.", float64(c.FlowsStarted-c.Flows))
	s.counter("flows_completed_total", "Flows finished.", float64(c.Flows))
	s.counter("flow_bytes_total", "Payload of the finished flows.", float64(c.Bytes))
	s.histogram("flow_duration_seconds", "Simulated time from a flow's start until its last ACK.",
		c.FlowTimes[:], float64(c.FlowSeconds)+float64(c.FlowNanoseconds)/1e9)
}

func (s sink) packets(p *sim.Progress) {
	c := &p.Counters
	s.counter("packet_hops_total", "Packets and ACKs sent, on each link.", float64(c.PacketHops))
	s.counter("packet_hops_simulated_total", "Those of the packet-hops that were simulated one by one.", float64(c.PacketHops-p.SkippedHops))
	s.counter("packet_hops_skipped_total", "Those of the packet-hops that were replayed or fast-forwarded.", float64(p.SkippedHops))
	s.counter("ecn_marks_total", "Packets marked by a switch.", float64(c.ECNMarks))
	s.counter("pfc_pauses_total", "Pause frames sent.", float64(c.PFCPauses))
	s.counter("drops_total", "Packets lost on a link or refused by a switch.", float64(c.Drops))
	s.counter("retransmits_total", "Data packets sent again.", float64(c.Retransmits))
	s.counter("trims_total", "Data packets cut to their headers by a full switch port.", float64(c.Trims))
	s.counter("out_of_order_total", "Data packets that a receiver kept ahead of a gap.", float64(c.OutOfOrder))
	for i, q := range p.Queues {
		tier := label{"tier", strconv.Itoa(i + 1)}
		s.gauge("queue_depth_bytes", "Deepest port queue in a tier of switches, now.", float64(q.Bytes), tier)
		s.gauge("queue_peak_bytes", "Deepest port queue in a tier of switches, so far.", float64(q.PeakBytes), tier)
	}
}
