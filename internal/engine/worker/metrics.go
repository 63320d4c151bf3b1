package worker

import (
	"context"
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/rowstep/rowstep/internal/engine/tracker"
	"github.com/rowstep/rowstep/internal/outcome"
)

// metrics is a worker's Prometheus collector. No label names an import.
type metrics struct {
	worker *Worker

	outcomes, retries, recovered, dead *prometheus.CounterVec
	stepTime, queueWait                *prometheus.HistogramVec
	vectors                            []prometheus.Collector // all of the above
}

var (
	openItemsDesc = prometheus.NewDesc("rowstep_open_items",
		"Items that are queued, running or waiting, in imports that are not paused.", []string{"importer"}, nil)
	oldestItemDesc = prometheus.NewDesc("rowstep_oldest_item_age_seconds",
		"Age of the oldest open item, in imports that are not paused.", []string{"importer"}, nil)
	oldestImportDesc = prometheus.NewDesc("rowstep_oldest_import_age_seconds",
		"Time since the oldest import that has not finished was uploaded, retried or reverted.", []string{"importer"}, nil)
	pausedDesc = prometheus.NewDesc("rowstep_paused_imports", "Imports that are paused.", []string{"importer"}, nil)
)

func newMetrics(w *Worker) (*metrics, error) {
	m := &metrics{worker: w}
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		v := prometheus.NewCounterVec(prometheus.CounterOpts{Namespace: "rowstep", Name: name, Help: help}, labels)
		m.vectors = append(m.vectors, v)
		return v
	}
	histogram := func(name, help string, labels ...string) *prometheus.HistogramVec {
		v := prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Namespace: "rowstep", Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(0.001, 4, 10),
		}, labels)
		m.vectors = append(m.vectors, v)
		return v
	}
	m.outcomes = counter("row_outcomes_total", "Rows that left a step, by outcome.", "importer", "step", "outcome")
	m.retries = counter("retries_total", "Attempts of rows that erred and will be tried again.", "importer", "step")
	m.recovered = counter("recovered_leases_total", "Items taken back because their lease ran out.", "importer")
	m.dead = counter("dead_letters_total", "Rows that became dead letters, by reason.", "importer", "step", "reason")
	m.stepTime = histogram("step_seconds", "Time that a step took for one item.", "importer", "step")
	m.queueWait = histogram("queue_wait_seconds", "Time from an item's task being made to its claim.", "importer")
	if w.opts.Metrics == nil {
		return m, nil
	}
	// Alerts are on increases, which need a zero to start from.
	for name, p := range w.plans {
		m.recovered.WithLabelValues(name)
		for _, step := range p.Steps {
			m.retries.WithLabelValues(name, step.Name)
			for _, reason := range []string{"attempts", "poison", "expired"} {
				m.dead.WithLabelValues(name, step.Name, reason)
			}
		}
	}
	if err := w.opts.Metrics.Register(m); err != nil {
		return nil, fmt.Errorf("registering the worker's metrics: %w", err)
	}
	return m, nil
}

func (m *metrics) count(li *leasedItem, label string, rows int) {
	if rows > 0 {
		m.outcomes.WithLabelValues(li.spec.Importer, li.step.Name, label).Add(float64(rows))
	}
}

func (m *metrics) committed(c *commit) {
	li := c.item
	for _, state := range []outcome.State{outcome.Succeeded, outcome.Skipped, outcome.Rejected, outcome.Dead} {
		m.count(li, state.String(), c.rows[state])
	}
	if rows := c.rows[outcome.Erred]; rows > 0 {
		m.retries.WithLabelValues(li.spec.Importer, li.step.Name).Add(float64(rows))
	}
	if rows := c.rows[outcome.Dead]; rows > 0 {
		m.dead.WithLabelValues(li.spec.Importer, li.step.Name, c.deadReason).Add(float64(rows))
	}
}

func (m *metrics) Describe(out chan<- *prometheus.Desc) {
	for _, v := range m.vectors {
		v.Describe(out)
	}
	out <- openItemsDesc
	out <- oldestItemDesc
	out <- oldestImportDesc
	out <- pausedDesc
}

// Collect reads the gauges from Redis, and leaves them out if it does not answer.
func (m *metrics) Collect(out chan<- prometheus.Metric) {
	for _, v := range m.vectors {
		v.Collect(out)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	t := m.worker.store.Tracker
	ids, err := t.Active(ctx)
	if err != nil {
		return
	}
	byImporter := map[string]backlog{}
	for name := range m.worker.plans {
		byImporter[name] = backlog{}
	}
	for _, id := range ids {
		if s, err := t.Snapshot(ctx, id); err == nil && s.FinishedAt.IsZero() {
			byImporter[s.Spec.Importer] = byImporter[s.Spec.Importer].with(s)
		}
	}
	for name, b := range byImporter {
		gauge := func(desc *prometheus.Desc, value float64) {
			out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, name)
		}
		gauge(openItemsDesc, float64(b.items))
		gauge(oldestItemDesc, b.oldestItem.Seconds())
		gauge(oldestImportDesc, b.oldestImport.Seconds())
		gauge(pausedDesc, float64(b.paused))
	}
}

// backlog sums up an importer's imports that have not finished.
type backlog struct {
	items, paused            int
	oldestItem, oldestImport time.Duration
}

func (b backlog) with(s *tracker.Snapshot) backlog {
	b.oldestImport = max(b.oldestImport, s.Now.Sub(s.PassAt))
	if s.State == tracker.Paused {
		b.paused++
	} else if s.OpenItems > 0 {
		b.items += s.OpenItems
		b.oldestItem = max(b.oldestItem, s.Now.Sub(s.OldestItem))
	}
	return b
}
