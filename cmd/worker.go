package cmd

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/spf13/cobra"

	"github.com/rowstep/rowstep/workflow"
)

const metricsTimeout = 30 * time.Second

type workerOptions struct {
	workflow.WorkerOptions
	metricsAddr string
}

func (a *app) workerCommand() *cobra.Command {
	var o workerOptions
	c := a.command(&cobra.Command{
		Use:   "worker [IMPORTER...]",
		Short: "Run the steps of uploaded imports",
		Long: `Run the steps of the imports in Redis, beside any number of other workers.
With no IMPORTER, it serves those that are built into this program.

On SIGTERM or Ctrl-C it commits the finished rows, hands back the rest and exits.`,
		Example: `  rowstep worker products.yaml --redis redis://127.0.0.1:6379
  rowstep worker products.yaml --concurrency 32 --metrics-listen 127.0.0.1:9464`,
		RunE: a.action(func(ctx context.Context, args []string) error { return a.work(ctx, args, o) }),
	})
	workerFlags(c, &o.WorkerOptions)
	c.Flags().StringVar(&o.metricsAddr, "metrics-listen", "", "serve Prometheus metrics at http://`ADDR`/metrics")
	return c
}

func (a *app) work(ctx context.Context, args []string, o workerOptions) error {
	importers, err := a.loadImporters(args)
	if err != nil {
		return err
	}
	s, err := a.openRedis(ctx)
	if err != nil {
		return err
	}
	defer a.closeStore(s)
	if o.metricsAddr != "" {
		registry := newRegistry()
		server, err := a.serveMetrics(o.metricsAddr, registry)
		if err != nil {
			return err
		}
		defer server.Close()
		o.Metrics = registry
	}
	o.Logger = a.log
	worker, err := workflow.NewWorker(s.redis, o.WorkerOptions, importers...)
	if err != nil {
		return err
	}
	return worker.Run(ctx)
}

// newRegistry starts with the metrics of the Go runtime and the process.
func newRegistry() *prometheus.Registry {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector())
	registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return registry
}

func (a *app) serveMetrics(addr string, registry *prometheus.Registry) (*http.Server, error) {
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("--metrics-listen: %w", err)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	server := &http.Server{Handler: mux, ReadTimeout: metricsTimeout, WriteTimeout: metricsTimeout}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			a.log.Error("metrics are no longer served", "error", err)
		}
	}()
	a.log.Info("serving metrics", "url", "http://"+listener.Addr().String()+"/metrics")
	return server, nil
}
