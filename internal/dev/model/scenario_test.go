package model

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/importer/spec"
	"github.com/rowstep/rowstep/internal/dev/testserver/testdb"
	"github.com/rowstep/rowstep/workflow"
	"github.com/rowstep/rowstep/workflow/embedded"
)

const movesPerScenario = 10

// A scenario makes each move on rowstep and on the model, and compares the two.
type scenario struct {
	*world
	features
	t      *testing.T
	ctx    context.Context
	random *rand.Rand
	story  []string // shown if the test fails

	db         *testdb.DB
	shop       *shop
	importer   *importer.Importer
	folder     string // of the local store, or "" for one in memory
	client     *workflow.Client
	closeStore func()
}

func newScenario(t *testing.T, random *rand.Rand, db *testdb.DB) *scenario {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	s := &scenario{t: t, ctx: ctx, random: random, db: db, shop: &shop{}}
	s.world = &world{tables: tables{map[string]*brand{}, map[string]*product{}, map[[2]string]int{}}}
	s.features = drawFeatures(s.random)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log("\n" + strings.Join(s.story, "\n"))
		}
	})

	server := httptest.NewServer(s.shop)
	t.Cleanup(server.Close)
	text := s.yaml(db.URL, server.URL)
	s.tell("%s", text)
	imp, err := spec.Parse("model.yaml", []byte(text))
	check(t, err)
	s.importer = imp
	closeDatabasesOf(t, imp)

	// SQLite must not use an ID again here, or a restored foreign key could mean another row.
	db.Exec(t, strings.ReplaceAll(schema, "{serial}", "{serial}"+when(db.Kind == testdb.SQLite, " AUTOINCREMENT")))
	s.fill()

	if chance(s.random, 40) {
		s.folder = t.TempDir()
	}
	s.openStore()
	t.Cleanup(func() { s.closeStore() })
	return s
}

func (s *scenario) tell(format string, args ...any) {
	s.story = append(s.story, fmt.Sprintf(format, args...))
}

func (s *scenario) exec(format string, args ...any) {
	s.tell(format, args...)
	s.db.Exec(s.t, fmt.Sprintf(format, args...))
}

func (s *scenario) openStore() {
	open := embedded.Open
	if s.folder != "" {
		open = func() (*embedded.Store, error) { return embedded.OpenFolder(s.folder) }
	}
	store, err := open()
	check(s.t, err)
	quiet := slog.New(slog.DiscardHandler)
	s.client = workflow.NewClient(store.Client(), workflow.ClientOptions{Logger: quiet})
	worker, err := workflow.NewWorker(store.Client(), workflow.WorkerOptions{Logger: quiet}, s.importer)
	check(s.t, err)
	ctx, stop := context.WithCancel(s.ctx)
	var working sync.WaitGroup
	working.Go(func() { _ = worker.Run(ctx) })
	s.closeStore = func() {
		stop()
		working.Wait()
		_ = store.Close()
	}
}

func (s *scenario) play() {
	s.upload()
	for range movesPerScenario {
		s.refused = map[string]bool{}
		for _, sku := range some(s.random, allSKUs, pick(s.random, 0, 25)) {
			s.refused[sku] = true
		}
		s.shop.set(s.refused, nil)
		// The newest import is the likeliest to be taken up again.
		u := pick(s.random, s.uploads[len(s.uploads)-1], pick(s.random, s.uploads...))
		pick(s.random,
			s.upload, s.upload, s.dryRunAndUpload, s.uploadAndCancel, s.applicationWrites, s.applicationWrites, s.reopenStore,
			func() { s.retry(u) }, func() { s.requeue(u) }, func() { s.revert(u) }, func() { s.revert(u) },
		)()
		s.compareTables()
	}
	for _, u := range slices.Backward(s.uploads) {
		s.revert(u)
	}
}

func (s *scenario) reopenStore() {
	if s.folder == "" {
		return
	}
	s.tell("the store is closed and opened")
	s.closeStore()
	s.openStore()
	for _, u := range s.uploads {
		s.compareImport(u, s.wait(u))
	}
}

func (s *scenario) draw() *upload {
	u := &upload{
		world: s.world, sheet: drawSheet(s.random, s.features), name: fmt.Sprint("u", len(s.uploads)+1),
		built: map[*record]*product{},
	}
	s.tell("%s is %s", u.name, u.sheet)
	return u
}

func (u *upload) options() workflow.SubmitOptions {
	return workflow.SubmitOptions{
		File: u.name + "." + u.format, Params: map[string]string{"upload": u.name},
		Read: workflow.ReadOptions{Again: true},
	}
}

func (s *scenario) submit(u *upload) {
	s.tell("upload %s; the shop refuses %v", u.name, s.refused)
	status, err := s.client.Submit(s.ctx, s.importer, u.file(), u.options())
	check(s.t, err)
	u.id = status.ID
	s.uploads = append(s.uploads, u)
}

// finish waits for a forward pass, and holds it to the model's.
func (s *scenario) finish(u *upload, canceledAt string) {
	status := s.wait(u)
	u.run(canceledAt)
	s.compareImport(u, status)
	s.compareTables()
}

func (s *scenario) wait(u *upload) *workflow.Status {
	for status, err := range s.client.Watch(s.ctx, u.id) {
		check(s.t, err)
		if status.State == workflow.Paused {
			s.t.Fatalf("%s paused: %s", u.name, status.Reason)
		}
		if status.Finished() {
			return status
		}
	}
	s.t.Fatalf("%s did not finish", u.name)
	return nil
}

func (s *scenario) upload() {
	u := s.draw()
	s.submit(u)
	s.finish(u, "")
}

// dryRunAndUpload sees that a dry run changes nothing, and predicts the real one.
func (s *scenario) dryRunAndUpload() {
	s.refused = nil // a dry run calls no API, so it cannot know
	s.shop.set(nil, nil)
	u := s.draw()
	s.tell("dry run of %s", u.name)
	before := s.snapshot()
	dry, err := s.client.Run(s.ctx, s.importer, u.file(), workflow.RunOptions{SubmitOptions: u.options(), DryRun: true})
	check(s.t, err)
	s.same("the tables after a dry run", s.snapshot(), before)
	predicted := s.prediction(dry)

	s.submit(u)
	s.finish(u, "")
	s.same("the dry run's prediction", predicted, s.prediction(s.wait(u)))
}

// uploadAndCancel cancels the import while the shop has its first request.
func (s *scenario) uploadAndCancel() {
	if !s.publish {
		return
	}
	u := s.draw()
	submitted := make(chan struct{})
	canceledAt := ""
	s.refused = nil
	s.shop.set(nil, sync.OnceFunc(func() {
		<-submitted
		if _, err := s.client.Cancel(s.ctx, u.id); err != nil {
			s.t.Error(err)
		}
	}))
	s.submit(u)
	close(submitted)
	if s.wait(u).State == workflow.Canceled { // or else no row came as far as the shop
		s.tell("%s is canceled", u.name)
		canceledAt = publish
	}
	s.finish(u, canceledAt)
	s.notePublished(u)
}

func (s *scenario) retry(u *upload) {
	s.tell("retry %s; the shop refuses %v", u.name, s.refused)
	if u.reverted {
		_, err := s.client.Retry(s.ctx, u.id, workflow.RetryOptions{})
		if !errors.Is(err, workflow.ErrConflict) {
			s.t.Fatalf("a retry after a revert gives %v", err)
		}
		return
	}
	before := s.wait(u)
	after, err := s.client.Retry(s.ctx, u.id, workflow.RetryOptions{})
	hasWork := u.state != "completed" || u.any("failed", "dead")
	if !hasWork && errors.Is(err, workflow.ErrConflict) {
		return
	}
	check(s.t, err)
	if hasWork || after.Pass > before.Pass {
		u.reopen("failed", "blocked", "dead")
		s.finish(u, "")
	}
}

// any reports whether a record that a pass could take up is in one of the states.
func (u *upload) any(states ...string) bool {
	return slices.ContainsFunc(u.records, func(r *record) bool { return !r.invalid && slices.Contains(states, r.state) })
}

func (s *scenario) requeue(u *upload) {
	if u.reverted || !u.any("dead") {
		return
	}
	s.tell("requeue %s; the shop refuses %v", u.name, s.refused)
	_, err := s.client.RequeueDead(s.ctx, u.id)
	check(s.t, err)
	u.reopen("dead", "blocked")
	s.finish(u, "")
}

func (s *scenario) revert(u *upload) {
	s.tell("revert %s", u.name)
	s.shop.set(nil, nil)
	_, err := s.client.Revert(s.ctx, u.id, workflow.RevertOptions{})
	nothingLeft := !slices.ContainsFunc(u.records, func(r *record) bool { return len(r.undo) > 0 })
	if u.reverted && nothingLeft && errors.Is(err, workflow.ErrConflict) {
		return
	}
	check(s.t, err)
	status, rows := s.wait(u), s.rows(u.id)
	u.actuallyFailed = func(r *record) bool { return rows[r.rows[0]].State == workflow.RowFailed }
	u.revert()
	s.compareImport(u, status)
	s.compareTables()
}
