package server

import (
	"context"
	"math"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"sweepbot/internal/store"
)

type metrics struct {
	registry                  *prometheus.Registry
	webhooks                  *prometheus.CounterVec
	requests                  *prometheus.CounterVec
	passes                    prometheus.Histogram
	failures, catchUpFailures prometheus.Counter
}

func newMetrics(db *store.Store) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	auto := promauto.With(registry)
	gauge := func(name, help string, read func(context.Context) (int, error)) {
		auto.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 {
			ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
			defer cancel()
			count, err := read(ctx)
			if err != nil {
				return math.NaN()
			}
			return float64(count)
		})
	}
	gauge("sweepbot_pulls_owed", "Pull requests, merge groups and repositories that are owed work, now or later.", db.Backlog)
	gauge("sweepbot_runs_active", "Runs that have been sent and have not ended.", db.ActiveRuns)
	gauge("sweepbot_sweeps_queued", "Sweeps that wait in line.", db.QueuedSweeps)
	return &metrics{
		registry:        registry,
		webhooks:        auto.NewCounterVec(prometheus.CounterOpts{Name: "sweepbot_webhooks_total", Help: "Webhooks, by the status they were answered with."}, []string{"code"}),
		failures:        auto.NewCounter(prometheus.CounterOpts{Name: "sweepbot_pass_failures_total", Help: "Passes that ended in an error."}),
		requests:        auto.NewCounterVec(prometheus.CounterOpts{Name: "sweepbot_github_requests_total", Help: "Requests to GitHub's API; the code 0 is no reply."}, []string{"method", "code"}),
		passes:          auto.NewHistogram(prometheus.HistogramOpts{Name: "sweepbot_pass_seconds", Help: "How long passes take."}),
		catchUpFailures: auto.NewCounter(prometheus.CounterOpts{Name: "sweepbot_catch_up_failures_total", Help: "Searches for missed webhooks and installations that failed."}),
	}
}

func (m *metrics) countRequest(method string, status int) {
	m.requests.WithLabelValues(method, strconv.Itoa(status)).Inc()
}
