package cmd

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/spf13/cobra"

	"github.com/rowstep/rowstep/cmd/internal/console"
	"github.com/rowstep/rowstep/workflow"
	"github.com/rowstep/rowstep/workflow/web"
)

// Uploads, downloads and event streams set their own deadlines; see package web.
const (
	headerTimeout  = 10 * time.Second
	requestTimeout = time.Minute
	idleTimeout    = 2 * time.Minute
	// drainTimeout is how long requests under way may go on once serve is stopping.
	drainTimeout = 20 * time.Second
)

type serveOptions struct {
	worker workflow.WorkerOptions
	web    web.Options
	access accessOptions
}

func (a *app) serveCommand() *cobra.Command {
	var o serveOptions
	c := a.command(&cobra.Command{
		Use:   "serve [IMPORTER...]",
		Short: "Serve the web pages and the HTTP API, and run the steps",
		Long: `Serve the web pages, the HTTP API and /metrics, and run a worker.
With no IMPORTER, it serves those that are built into this program.

Imports are kept in the local store, or in Redis if one is named.
Every caller needs the token. Unless one is given, serve makes one and prints an
address that signs a browser in. API clients send it as a bearer token.`,
		Example: `  rowstep serve products.yaml
  ROWSTEP_TOKEN=$secret rowstep serve products.yaml --listen :8080 --redis redis://127.0.0.1:6379`,
		RunE: a.action(func(ctx context.Context, args []string) error { return a.serve(ctx, args, o) }),
	})
	flags := c.Flags()
	flags.StringVar(&o.access.listen, "listen", "127.0.0.1:8080", "listen on this `ADDR`")
	flags.StringVar(&o.access.token, "token", "",
		"require this `SECRET` of every caller (default $"+tokenVariable+", or a new one)")
	flags.BoolVar(&o.access.noToken, "no-token", false, "let in every user of this machine; for loopback only")
	flags.Func("max-upload", "refuse a file over this `SIZE` (default 256MiB)", func(text string) (err error) {
		o.web.MaxUploadBytes, err = parseSize(text)
		return err
	})
	flags.Var(positive{&o.web.MaxConcurrentUploads}, "max-uploads",
		"read `N` uploads at a time, and let the others wait (default 2)")
	flags.Var(duration{&o.web.DryRunTimeout}, "dry-run-timeout", "end a dry run after this `DURATION` (default 2m)")
	flags.Var(duration{&o.web.Retention}, "retention", "keep a finished import for this `DURATION` (default 30d)")
	jobVersionFlag(c, &o.web.JobVersion)
	workerFlags(c, &o.worker)
	return c
}

func (a *app) serve(ctx context.Context, args []string, o serveOptions) error {
	access, err := o.access.resolve()
	if err != nil {
		return err
	}
	importers, err := a.loadImporters(args)
	if err != nil {
		return err
	}
	s, err := a.openForImports(ctx)
	if err != nil {
		return err
	}
	defer a.closeStore(s)
	a.workWith(s, true, importers...)
	registry := newRegistry()
	o.worker.Logger = a.log
	o.worker.Metrics = registry
	o.web.Logger = a.log
	worker, err := workflow.NewWorker(s.redis, o.worker, importers...)
	if err != nil {
		return err
	}
	handler, err := web.NewHandler(s.Client, o.web, importers...)
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.Handle("/", handler)
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))

	listener, err := net.ListenTCP("tcp", access.addr)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	if s.kind == inMemory {
		a.log.Warn("imports are kept in memory and end with this process; to keep them, use --store or --redis")
	}
	a.takeUpLeftovers(ctx, s, true, importers...)
	a.temporary.captureLibraries()
	address := "http://" + listener.Addr().String() + "/"
	a.log.Info("serving", "url", address)
	if access.generated { // not in the log, which may be kept and read by others
		console.Line(a.stdout, "open %s?token=%s", address, access.token)
	}
	return a.serveAndWork(ctx, listener, access.guard(mux), worker)
}

// serveAndWork stops both halves when ctx ends or either of them fails.
func (a *app) serveAndWork(
	ctx context.Context, listener net.Listener, handler http.Handler, worker *workflow.Worker,
) error {
	server := &http.Server{
		Handler: handler, ErrorLog: slog.NewLogLogger(a.log.Handler(), slog.LevelWarn),
		ReadHeaderTimeout: headerTimeout, ReadTimeout: requestTimeout, WriteTimeout: requestTimeout,
		IdleTimeout: idleTimeout,
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	served, worked := make(chan error, 1), make(chan error, 1)
	go func() {
		defer stop()
		served <- server.Serve(listener)
	}()
	go func() {
		defer stop()
		worked <- worker.Run(ctx)
	}()
	<-ctx.Done()

	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	if server.Shutdown(drain) != nil {
		a.log.Warn("requests that were still under way are cut off")
		_ = server.Close() // reports on the listener, which is closed already
	}
	if err := <-served; !errors.Is(err, http.ErrServerClosed) {
		return errors.Join(err, <-worked)
	}
	return <-worked
}

var sizePattern = regexp.MustCompile(`^([1-9]\d{0,9}) ?(?:([KMG])I?)?B?$`)

// parseSize reads a number of bytes. Its units count in 1024s, however they are spelled.
func parseSize(text string) (int64, error) {
	if m := sizePattern.FindStringSubmatch(strings.ToUpper(text)); m != nil {
		if n, err := strconv.ParseInt(m[1], 10, 32); err == nil {
			return n << map[string]int{"K": 10, "M": 20, "G": 30}[m[2]], nil
		}
	}
	return 0, errors.New("must be a size such as 500KiB, 50MiB or 1GiB")
}
