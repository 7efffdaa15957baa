package metrics

import (
	"io"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/prometheus/common/expfmt"
)

const requestTimeout = 10 * time.Second

// Exporter serves and writes a set of metrics. It is safe for concurrent use.
type Exporter struct {
	labels   prometheus.Labels    // which have passed ParseLabel
	registry *prometheus.Registry // without the Go runtime's
}

func newExporter(labels map[string]string, collect func(sink)) *Exporter {
	e := &Exporter{labels, prometheus.NewRegistry()}
	prometheus.WrapRegistererWith(labels, e.registry).MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) { collect(out) }))
	return e
}

// Serve answers GET /metrics and GET /waits on the listener until stop is called, which
// closes it. waits returns the latter's text, and is called by several goroutines at once.
func (e *Exporter) Serve(listener net.Listener, waits func() string) (stop func()) {
	process := prometheus.NewRegistry()
	prometheus.WrapRegistererWith(e.labels, process).MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux := http.NewServeMux()
	// A page is some 15 kB, and compressing it would take time from the workers.
	mux.Handle("GET /metrics", promhttp.HandlerFor(prometheus.Gatherers{e.registry, process}, promhttp.HandlerOpts{DisableCompression: true}))
	mux.HandleFunc("GET /waits", func(w http.ResponseWriter, _ *http.Request) {
		// The text has users' names in it, which no browser may take for a page.
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		_, _ = io.WriteString(w, waits()) // a reader that has gone is no concern of the run
	})
	server := &http.Server{Handler: mux, ReadHeaderTimeout: requestTimeout, WriteTimeout: requestTimeout}
	done := make(chan struct{})
	go func() {
		defer close(done)
		_ = server.Serve(listener) // a run outlives its endpoint, whose loss Prometheus reports
	}()
	return func() {
		server.Close()
		<-done
	}
}

// WriteText writes the metrics for a textfile collector. It leaves out the
// Go runtime's, which would clash with the collector's own.
func (e *Exporter) WriteText(w io.Writer) error {
	families, err := e.registry.Gather()
	for _, family := range families {
		if _, err := expfmt.MetricFamilyToText(w, family); err != nil {
			return err
		}
	}
	return err
}
