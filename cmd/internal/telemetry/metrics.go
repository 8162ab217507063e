// Package telemetry turns what the handlers and adapters do into metrics and log lines.
package telemetry

import (
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"headcount.dev/headcount/handlers"
)

// Metrics are the Prometheus metrics of serve and agent.
type Metrics struct {
	registry  *prometheus.Registry
	events    *prometheus.CounterVec
	lag       prometheus.Histogram
	changes   *prometheus.CounterVec
	calls     *prometheus.CounterVec
	throttles prometheus.Counter
	dropped   prometheus.Counter
}

// NewMetrics returns metrics in a registry of their own.
func NewMetrics() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(registry)
	m := &Metrics{
		registry: registry,
		events:   with.NewCounterVec(prometheus.CounterOpts{Name: "headcount_events_total", Help: "Events by outcome."}, []string{"outcome"}),
		lag: with.NewHistogram(prometheus.HistogramOpts{Name: "headcount_event_lag_seconds", Help: "From an event's own time to its outcome.",
			Buckets: prometheus.ExponentialBuckets(0.25, 4, 9)}),
		changes:   with.NewCounterVec(prometheus.CounterOpts{Name: "headcount_cluster_writes_total", Help: "Writes to the cluster by action."}, []string{"action"}),
		calls:     with.NewCounterVec(prometheus.CounterOpts{Name: "headcount_azure_requests_total", Help: "Requests to Azure; code 0 is no reply."}, []string{"method", "code"}),
		throttles: with.NewCounter(prometheus.CounterOpts{Name: "headcount_azure_throttled_total", Help: "Requests that Azure answered with 429."}),
		dropped:   with.NewCounter(prometheus.CounterOpts{Name: "headcount_changes_dropped_total", Help: "Cluster changes given up undelivered."}),
	}
	// A series that starts at zero lets a rule see its first increase.
	for _, outcome := range []handlers.Outcome{handlers.Handled, handlers.Ignored, handlers.Malformed, handlers.Failed} {
		m.events.WithLabelValues(string(outcome))
	}
	return m
}

// Handler serves the metrics.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4})
}

// Watch adds the metrics of the ledger's pools, and the number of changes that are waiting. Both are read at each scrape.
func (m *Metrics) Watch(ledger Ledger, pending func() int) {
	m.registry.MustRegister(newPoolCollector(ledger))
	promauto.With(m.registry).NewGaugeFunc(prometheus.GaugeOpts{Name: "headcount_changes_pending", Help: "Cluster changes that wait to be delivered."},
		func() float64 { return float64(pending()) })
}

// Received implements handlers.Observer.
func (m *Metrics) Received(outcome handlers.Outcome, lag time.Duration) {
	m.events.WithLabelValues(string(outcome)).Inc()
	if lag > 0 {
		m.lag.Observe(lag.Seconds())
	}
}

// Changed implements handlers.Observer.
func (m *Metrics) Changed(change handlers.Change) {
	m.changes.WithLabelValues(string(change.Action)).Inc()
}

// Called counts a request to Azure.
func (m *Metrics) Called(method string, status int) {
	m.calls.WithLabelValues(method, strconv.Itoa(status)).Inc()
	if status == http.StatusTooManyRequests {
		m.throttles.Inc()
	}
}

// Dropped counts a change that was never delivered.
func (m *Metrics) Dropped() {
	m.dropped.Inc()
}
