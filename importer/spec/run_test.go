package spec_test

import (
	"database/sql"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/rowstep/rowstep/workflow"
	"github.com/rowstep/rowstep/workflow/workflowtest"
)

// serveShop starts a server at ${SHOP_URL}. The function returns the requests
// since it was last called.
func serveShop(t *testing.T) func() string {
	var (
		mu  sync.Mutex
		got strings.Builder
	)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		fmt.Fprintf(&got, "%s %s %s\n", r.Method, r.RequestURI, body)
		fmt.Fprint(w, `{"listing": {"id": "L/1", "rank": 4}}`)
	}))
	t.Cleanup(server.Close)
	t.Setenv("SHOP_URL", server.URL)
	return func() string {
		mu.Lock()
		defer mu.Unlock()
		defer got.Reset()
		return got.String()
	}
}

// useSQLite makes an empty database at ${DATABASE_URL}. The function returns a query's one value.
func useSQLite(t *testing.T) func(query string) string {
	path := filepath.Join(t.TempDir(), "test.db")
	t.Setenv("DATABASE_URL", "sqlite:"+path)
	db, err := sql.Open("sqlite", path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return func(query string) string {
		t.Helper()
		var value sql.NullString
		if err := db.QueryRow(query).Scan(&value); err != nil {
			t.Fatal(err)
		}
		return value.String
	}
}

func same(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func outcomes(r *workflowtest.Result) string {
	var all []string
	for _, row := range r.Results {
		all = append(all, strings.TrimSpace(string(row.State)+" "+row.Message))
	}
	return strings.Join(all, "; ") + r.Reason
}

const bundles = `name: bundles
database: ${DATABASE_URL}
setup:
  - CREATE TABLE IF NOT EXISTS bundles (id INTEGER PRIMARY KEY, code TEXT UNIQUE,
      shop TEXT, origin TEXT, note TEXT, listing TEXT)
  - CREATE TABLE IF NOT EXISTS contents (bundle INTEGER, sku TEXT, quantity INTEGER)
columns:
  - sku
  - {name: price, type: decimal}
  - {name: parts, type: list, separator: "|", element: '(?P<sku>.+) x (?P<qty>\d+)'}
workflow:
  - name: build
    do:
      - upsert:
          table: bundles
          key: code
          columns: {code: sku, shop: params.shop, origin: {value: "it's a sheet"}, note: null}
          returning: id
      - sync: {table: contents, parent: {bundle: id}, each: parts, columns: {sku: item.sku, quantity: item.qty}}
        when: item.qty > 0
  - name: list
    when: price > 0
    http:
      method: PUT
      url: ${SHOP_URL}/bundles/{id}
      body: {price: "{price:number}", tax: 0.10, code: 007, live: True, parts: {$each: parts, sku: "{item.sku}"}}
      outputs: {listing: listing.id, rank: listing.rank}
    undo: {method: DELETE, url: "${SHOP_URL}/listings/{listing}"}
  - name: note
    when: rank >= 4
    sql: UPDATE bundles SET listing = :listing WHERE id = :id
    undo: UPDATE bundles SET listing = NULL WHERE id = :id
`

func TestOutputsPassBetweenSQLAndHTTPSteps(t *testing.T) {
	requests, query := serveShop(t), useSQLite(t)
	const stored = `SELECT string_agg(concat_ws(' ', code, shop, origin, note, listing), '; ' ORDER BY id) FROM bundles`
	result := workflowtest.Run(t, load(t, bundles),
		strings.NewReader("sku,price,parts\nKIT,2.50,BOLT x 2 | NUT x 0\nSAMPLE,,\n"),
		workflow.SubmitOptions{Params: map[string]string{"shop": "north"}})
	same(t, outcomes(result), "succeeded; succeeded")
	same(t, query(stored), "KIT north it's a sheet L/1; SAMPLE north it's a sheet")
	same(t, query(`SELECT string_agg(concat_ws(' ', bundle, sku, quantity), '; ') FROM contents`), "1 BOLT 2")
	same(t, requests(),
		`PUT /bundles/1 {"code":"007","live":true,"parts":[{"sku":"BOLT"},{"sku":"NUT"}],"price":2.5,"tax":0.10}`+"\n")

	same(t, outcomes(result.Revert()), "reverted; reverted")
	same(t, requests(), "DELETE /listings/L%2F1 \n")
	same(t, query(stored), "")
}

func TestRulesFailARowBeforeAnyStep(t *testing.T) {
	requests := serveShop(t)
	result := workflowtest.Run(t, load(t, `name: offers
columns: [sku, {name: price, type: decimal}, {name: sale, type: decimal}]
validate:
  - {when: sale >= price, reject: must be below the price, column: sale}
  - {when: sale != nil and price == nil, reject: a sale needs a price}
workflow: {http: {method: GET, url: "${SHOP_URL}/{sku}"}}
`), strings.NewReader("sku,price,sale\nA,10,9\nB,9,10\nC,,1\n"))
	same(t, outcomes(result), "succeeded; failed column C (sale): must be below the price; failed a sale needs a price")
	same(t, requests(), "GET /A \n")
}

func TestWhatOnlyARunNeedsIsMissedOnlyByARun(t *testing.T) {
	t.Setenv("DATABASE_URL", "")
	for rest, want := range map[string]string{
		"":                          "has no workflow",
		"workflow: {sql: SELECT 1}": "has SQL but no database",
		"workflow: {sql: SELECT 1}\ndatabase: ${DATABASE_URL}": "DATABASE_URL is not set",
	} {
		result := workflowtest.Run(t, load(t, "name: x\ncolumns: [sku]\n"+rest), strings.NewReader("sku\nA\n"))
		if result.State != workflow.Paused || !strings.Contains(result.Reason, want) {
			t.Errorf("%s\nthe import is %s: %s", rest, result.State, result.Reason)
		}
	}
}
