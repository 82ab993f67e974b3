package server

import (
	"context"
	"math"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"sweepbot/internal/store"
)

type metrics struct {
	registry *prometheus.Registry
	webhooks *prometheus.CounterVec
	failures prometheus.Counter
}

func newMetrics(db *store.Store) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	auto := promauto.With(registry)
	auto.NewGaugeFunc(prometheus.GaugeOpts{Name: "sweepbot_pulls_owed", Help: "Pull requests that are owed work, now or later."}, func() float64 {
		ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
		defer cancel()
		backlog, err := db.Backlog(ctx)
		if err != nil {
			return math.NaN()
		}
		return float64(backlog)
	})
	return &metrics{
		registry: registry,
		webhooks: auto.NewCounterVec(prometheus.CounterOpts{Name: "sweepbot_webhooks_total", Help: "Webhooks, by the status they were answered with."}, []string{"code"}),
		failures: auto.NewCounter(prometheus.CounterOpts{Name: "sweepbot_pass_failures_total", Help: "Passes over a pull request that ended in an error."}),
	}
}
