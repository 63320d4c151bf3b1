package web_test

import (
	"context"
	"database/sql"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/workflow"
	"github.com/rowstep/rowstep/workflow/web"
)

// shopSheet leaves A-1 as it is, changes B-2, adds N-9, has a row that the table
// refuses and one that is a draft, and lacks the stored C-3.
const shopSheet = "SKU,Name,Price\nA-1,Anvil,12\nB-2,Bolt,3\nN-9,Nail,1\nX-0,Axe,-1\nD-0,draft,1\n"

// newShop is a site whose importer writes to SQLite. contents returns the table.
func newShop(t *testing.T) (s *site, contents func() string) {
	path := filepath.Join(t.TempDir(), "shop.db")
	s = newSiteFor(t, web.Options{}, declareInYAML(t, `database: sqlite:`+path+`
key: sku
exclude: name == "draft"
columns: [{name: sku, required: true}, name, {name: price, type: integer}]
workflow:
  - name: store
    upsert: {table: products, key: [sku], columns: {sku: sku, name: name, price: price}}
  - name: retire
    missing: {table: products, key: [sku], set: {active: false}, max: 1}
  - name: publish
    when: price > 100
    http: {url: "${SHOP_URL}"}
`))
	db, err := sql.Open("sqlite", path)
	s.check(err)
	t.Cleanup(func() { db.Close() })
	_, err = db.Exec(`
		CREATE TABLE products (sku TEXT PRIMARY KEY, name TEXT, price INTEGER CHECK (price > 0), active BOOLEAN DEFAULT 1);
		INSERT INTO products (sku, name, price) VALUES ('A-1', 'Anvil', 12), ('B-2', 'Bolt', 2), ('C-3', 'Clamp', 7)`)
	s.check(err)
	return s, func() (all string) {
		s.check(db.QueryRow(`SELECT group_concat(sku || ':' || price || ':' || active, ' ') FROM products`).Scan(&all))
		return all
	}
}

func TestADryRunStoresNothingAndPredictsTheImport(t *testing.T) {
	s, contents := newShop(t)
	before := contents()
	tried := decode[struct {
		workflow.Status
		Changes     []workflow.Row
		MissingRows []workflow.Change `json:"missing_rows"`
	}](s.tryUpload(shopSheet, "dry_run=true"), http.StatusOK)
	equal(t, "the table", contents(), before)
	equal(t, "imports", s.importCount(), 0)
	if !tried.DryRun || len(tried.Actions) != 0 || len(tried.Changes) != 2 || len(tried.MissingRows) != 1 {
		t.Fatalf("%+v", tried)
	}
	equal(t, "the change", tried.Changes[0].Changes[0].Old+" to "+tried.Changes[0].Changes[0].New, "2 to 3")

	s.work()
	counts := func(s *workflow.Status) [6]int {
		return [...]int{s.Created, s.Updated, s.Unchanged, s.Failed, s.Excluded, s.Missing}
	}
	equal(t, "the dry run's counts", counts(&tried.Status), [6]int{1, 1, 1, 1, 1, 1})
	equal(t, "the import's counts", counts(s.wait(s.upload(shopSheet).ID)), counts(&tried.Status))
}

// stalling returns an importer whose step also runs in a dry run, and never ends by itself.
func stalling(t *testing.T) (imp *importer.Importer, running *atomic.Int32) {
	running = new(atomic.Int32)
	return declare(t, importer.Config[product]{Workflow: []importer.Step[product]{{
		Name: "stall", DryRun: true, Concurrency: 1,
		Run: func(ctx context.Context, _ *importer.Row[product]) error {
			if running.Add(1) > 1 {
				t.Error("two dry runs are at work")
			}
			defer running.Add(-1)
			<-ctx.Done()
			return ctx.Err()
		},
	}}}), running
}

// uploadUntil sends an upload, and leaves when ctx ends.
func (s *site) uploadUntil(ctx context.Context, fields ...string) {
	contentType, body := encodeForm(append(fields, "importer=products", "file=@list.csv:"+goodSheet)...)
	// A body of unknown length is not at its end when the form is.
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url+"/api/imports", struct{ *strings.Reader }{
		strings.NewReader(body.String())})
	if err != nil {
		s.Error(err)
		return
	}
	request.Header.Set("Content-Type", contentType)
	if response, err := s.server.Client().Do(request); err == nil {
		response.Body.Close()
	}
}

func TestDryRunsTakeTurnsAndEndWithTheirCaller(t *testing.T) {
	t.Parallel()
	imp, running := stalling(t)
	s := newSiteFor(t, web.Options{}, imp)
	ctx, leave := context.WithCancel(t.Context())
	go s.uploadUntil(ctx, "dry_run=true")
	go s.uploadUntil(ctx, "dry_run=true")
	eventually(t, "a dry run begins", func() bool { return running.Load() == 1 })
	s.upload(goodSheet) // it does not hold up uploads
	leave()
	eventually(t, "it ends", func() bool { return running.Load() == 0 })
}

func TestADryRunHasATimeLimit(t *testing.T) {
	t.Parallel()
	imp, _ := stalling(t)
	s := newSiteFor(t, web.Options{DryRunTimeout: 100 * time.Millisecond}, imp)
	p := s.tryUpload(goodSheet, "dry_run=true").refused(http.StatusGatewayTimeout, "limit of 100ms")
	equal(t, "the code", p.Code, "dry_run_timeout")
}

func TestUploadsQueueAndOneThatIsLeftImportsNothing(t *testing.T) {
	var reading atomic.Int32
	gate := make(chan struct{})
	s := newSiteFor(t, web.Options{MaxConcurrentUploads: 1}, declare(t, importer.Config[product]{
		Run: build,
		Validate: func(row *importer.Row[product]) error {
			if row.Value.SKU == "A-1" {
				reading.Add(1)
				<-gate
			}
			return nil
		},
	}))
	go s.uploadUntil(t.Context())
	eventually(t, "a file is read", func() bool { return reading.Load() == 1 })
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	s.uploadUntil(ctx)
	equal(t, "files being read", reading.Load(), 1)
	time.Sleep(100 * time.Millisecond) // for the server to see the connection close
	close(gate)
	s.upload(goodSheet)
	s.server.Close() // waits for all requests
	imports, err := s.client.List(t.Context(), workflow.ListOptions{})
	s.check(err)
	equal(t, "imports", len(imports), 2)
}
