package httpstep_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/dev/testserver"
	"github.com/rowstep/rowstep/workflow"
)

// fleet is two workers and a client on a real Redis.
type fleet struct {
	*workflow.Client
	t        *testing.T
	ctx      context.Context
	importer *importer.Importer
	redis    *testserver.RedisServer
	log      string // the path of the file that all of them log to
}

func startFleet(t *testing.T, c config, redisArgs ...string) *fleet {
	t.Helper()
	f := &fleet{t: t, redis: testserver.Redis(t, redisArgs...), log: filepath.Join(t.TempDir(), "log")}
	var err error
	f.importer, err = importer.New(c)
	f.check(err)
	file, err := os.Create(f.log)
	f.check(err)
	logger := slog.New(slog.NewTextHandler(file, &slog.HandlerOptions{Level: slog.LevelDebug}))

	var (
		stop    context.CancelFunc
		working sync.WaitGroup
	)
	f.ctx, stop = context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(func() { stop(); working.Wait(); file.Close() })
	for i := range 2 {
		worker, err := workflow.NewWorker(f.redis.Client(), workflow.WorkerOptions{Concurrency: 2, Logger: logger},
			f.importer)
		f.check(err)
		working.Go(func() { _ = worker.Run(context.WithValue(f.ctx, workerKey{}, i)) })
	}
	f.Client = workflow.NewClient(f.redis.Client(), workflow.ClientOptions{Logger: logger})
	return f
}

// workerKey gives the number of the worker whose context it is.
type workerKey struct{}

func (f *fleet) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fleet) run(sheet string) *workflow.Status {
	f.t.Helper()
	return f.settle(f.Submit(f.ctx, f.importer, strings.NewReader(sheet), workflow.SubmitOptions{}))
}

// settle waits for an import to finish, or to pause with no call under way.
func (f *fleet) settle(status *workflow.Status, err error) *workflow.Status {
	f.t.Helper()
	f.check(err)
	for status, err = range f.Watch(f.ctx, status.ID) {
		if f.check(err); status.State == workflow.Paused {
			items, err := f.Items(f.ctx, status.ID)
			if f.check(err); !slices.ContainsFunc(items, func(it workflow.Item) bool { return it.State == "running" }) {
				break
			}
		}
	}
	return status
}

func (f *fleet) rows(id string) (rows []workflow.Row) {
	f.t.Helper()
	for row, err := range f.Rows(f.ctx, id, workflow.RowsOptions{}) {
		f.check(err)
		rows = append(rows, row)
	}
	return rows
}

func (f *fleet) expect(s *workflow.Status, want string) {
	f.t.Helper()
	got := fmt.Sprintf("%s: %d succeeded, %d failed, %d dead, %d retries", s.State, s.Succeeded, s.Failed, s.Dead,
		s.Retries)
	if got != want {
		f.t.Fatalf("got  %s (%s)\nwant %s\n%+v", got, s.Reason, want, f.rows(s.ID))
	}
}
