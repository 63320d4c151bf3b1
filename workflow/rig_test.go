package workflow_test

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/dev/testserver"
	"github.com/rowstep/rowstep/workflow"
	"github.com/rowstep/rowstep/workflow/embedded"
)

type part struct {
	SKU   string   `sheet:"SKU,required,key"`
	Price int      `sheet:"Price" min:"0"`
	Parts []string `sheet:"Parts,references"`
}

type (
	row  = importer.Row[part]
	step = importer.Step[part]
)

func pass(context.Context, *row) error { return nil }

// numbered is a sheet of the parts P1 to Pn, so that Pk is in row k+1.
func numbered(n int) string {
	var sheet strings.Builder
	sheet.WriteString("SKU\n")
	for i := range n {
		fmt.Fprintf(&sheet, "P%d\n", i+1)
	}
	return sheet.String()
}

// rig is a store with a client, whose workers stop with the test.
type rig struct {
	*workflow.Client
	t   *testing.T
	ctx context.Context
	rdb redis.UniversalClient
	log *logBuffer
}

// inBubble runs a test on the embedded store, where waiting takes no time.
func inBubble(t *testing.T, test func(r *rig)) {
	t.Helper()
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		test(newRig(t, openEmbedded(t), time.Hour))
	})
}

// onBothStores runs a test in real time, on the embedded store and on Redis.
func onBothStores(t *testing.T, test func(r *rig)) {
	t.Helper()
	t.Run("embedded", func(t *testing.T) { test(newRig(t, openEmbedded(t), time.Minute)) })
	t.Run("redis", func(t *testing.T) { test(newRig(t, testserver.Redis(t).Client(), time.Minute)) })
}

func openEmbedded(t *testing.T) redis.UniversalClient {
	store, err := embedded.Open()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	return store.Client()
}

func newRig(t *testing.T, rdb redis.UniversalClient, patience time.Duration) *rig {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	r := &rig{t: t, ctx: ctx, rdb: rdb, log: &logBuffer{}}
	r.Client = workflow.NewClient(rdb, workflow.ClientOptions{Logger: r.logger()})
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the log:\n%.4000s", r.log)
		}
	})
	return r
}

func (r *rig) logger() *slog.Logger { return slog.New(slog.NewTextHandler(r.log, nil)) }

func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// ok returns the status of a call that must succeed.
func (r *rig) ok(s *workflow.Status, err error) *workflow.Status {
	r.t.Helper()
	r.check(err)
	return s
}

func (r *rig) importer(steps ...step) *importer.Importer {
	r.t.Helper()
	return r.configure(importer.Config[part]{Workflow: steps})
}

func (r *rig) configure(config importer.Config[part]) *importer.Importer {
	r.t.Helper()
	config.Name = "parts"
	imp, err := importer.New(config)
	r.check(err)
	return imp
}

// work starts a worker, and returns a function that stops it in good order.
func (r *rig) work(imp *importer.Importer, opts workflow.WorkerOptions) (stop func()) {
	r.t.Helper()
	return r.workOn(r.rdb, imp, opts)
}

func (r *rig) workOn(
	rdb redis.UniversalClient, imp *importer.Importer, opts workflow.WorkerOptions, others ...*importer.Importer,
) (stop func()) {
	r.t.Helper()
	opts.Logger = r.logger()
	w, err := workflow.NewWorker(rdb, opts, append(others, imp)...)
	r.check(err)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := w.Run(ctx); err != nil {
			r.t.Error(err)
		}
	})
	stop = func() { cancel(); running.Wait() }
	r.t.Cleanup(stop)
	return stop
}

func (r *rig) submit(imp *importer.Importer, sheet string, opts workflow.SubmitOptions) string {
	r.t.Helper()
	return r.ok(r.Submit(r.ctx, imp, strings.NewReader(sheet), opts)).ID
}

// run imports a sheet on a worker that stays for later passes.
func (r *rig) run(imp *importer.Importer, sheet string) *workflow.Status {
	r.t.Helper()
	r.work(imp, workflow.WorkerOptions{})
	return r.wait(r.submit(imp, sheet, workflow.SubmitOptions{}))
}

func (r *rig) wait(id string) *workflow.Status {
	r.t.Helper()
	return r.until(id, (*workflow.Status).Finished)
}

// until watches an import, and holds it to the rules of counting meanwhile.
func (r *rig) until(id string, reached func(*workflow.Status) bool) *workflow.Status {
	r.t.Helper()
	last := &workflow.Status{}
	for s, err := range r.Watch(r.ctx, id) {
		if err != nil {
			r.t.Fatalf("%v; the last status was %+v", err, last)
		}
		if s.Done > s.Total || s.Pass == last.Pass && s.Done < last.Done {
			r.t.Errorf("the count went from %d to %d of %d", last.Done, s.Done, s.Total)
		}
		last = s
		if reached(s) {
			return s
		}
	}
	r.t.Fatalf("the import finished first: %+v", last)
	return nil
}

// want compares a status with a line such as "completed 6/6 succeeded=2 failed=1".
func (r *rig) want(s *workflow.Status, want string) {
	r.t.Helper()
	got := fmt.Sprintf("%s %d/%d", s.State, s.Done, s.Total)
	names := []string{"succeeded", "failed", "blocked", "dead", "reverted"}
	for i, n := range []int{s.Succeeded, s.Failed, s.Blocked, s.Dead, s.Reverted} {
		if n != 0 {
			got += fmt.Sprintf(" %s=%d", names[i], n)
		}
	}
	if got != want {
		r.t.Errorf("the import is\n\t%s (%s), want\n\t%s", got, s.Reason, want)
	}
}

// wantRows compares the rows with lines of number, state, step and message.
func (r *rig) wantRows(id string, opts workflow.RowsOptions, want ...string) {
	r.t.Helper()
	var got []string
	for row, err := range r.Rows(r.ctx, id, opts) {
		r.check(err)
		got = append(got, strings.Join(strings.Fields(fmt.Sprintf("%d %s %s %s", row.Number, row.State, row.Step,
			row.Message)), " "))
	}
	if !slices.Equal(got, want) {
		r.t.Errorf("the rows are\n\t%s\nwant\n\t%s", strings.Join(got, "\n\t"), strings.Join(want, "\n\t"))
	}
}

// calls notes the calls of steps, as "step SKU".
type calls struct {
	mu   sync.Mutex
	list []string
}

// of wraps a step's function.
func (c *calls) of(run func(context.Context, *row) error) func(context.Context, *row) error {
	return func(ctx context.Context, r *row) error {
		c.mu.Lock()
		c.list = append(c.list, r.Step()+" "+r.Value.SKU)
		c.mu.Unlock()
		return run(ctx, r)
	}
}

// take returns the calls so far, and forgets them.
func (c *calls) take() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	list := c.list
	c.list = nil
	return list
}

// repeated returns how often each call was made that was made more than once.
func repeated(list []string) map[string]int {
	counts, again := map[string]int{}, map[string]int{}
	for _, call := range list {
		counts[call]++
		if counts[call] > 1 {
			again[call] = counts[call]
		}
	}
	return again
}

func wantList(t *testing.T, what string, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: %q, want %q", what, got, want)
	}
}

type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
