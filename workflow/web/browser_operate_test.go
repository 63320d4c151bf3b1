package web_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/workflow/web"
)

type rowFunc = func(context.Context, *importer.Row[product]) error

// withSteps is a site with a worker, whose importer has those steps.
func withSteps(t *testing.T, steps ...importer.Step[product]) *site {
	s := newSiteFor(t, web.Options{}, declare(t, importer.Config[product]{Workflow: steps}))
	s.work()
	return s
}

func returning(err error) rowFunc {
	return func(context.Context, *importer.Row[product]) error { return err }
}

func TestFindingInABrowser(t *testing.T) {
	s := withSteps(t, importer.Step[product]{Name: "build",
		Run: func(_ context.Context, row *importer.Row[product]) error {
			if row.Value.SKU == "E-5" {
				row.Warn("the price fell")
			}
			return nil
		}})
	s.finished(mixedSheet)
	s.finished(goodSheet)
	b := openTab(s)
	b.open("/")
	b.click("[name=problems]")
	b.submit("#find button")
	b.holds(`location.search && document.querySelectorAll("#imports tbody tr").length === 1`)
	b.click("#imports a")
	b.sees("#tiles", "With warnings")
	equal(t, "the buttons, when only a cell is invalid and nothing has an undo", b.buttons("#controls"), "Delete")
	b.do(chromedp.Focus(chromedp.CSS("[name=q]")), chromedp.KeyEvent("easel"+kb.Enter))
	b.sees("tbody", "the price fell")
	equal(t, "the rows found", b.evaluate(`String(document.querySelectorAll("tbody tr").length)`), "1")
}

func TestDeadLettersInABrowser(t *testing.T) {
	var failures atomic.Int32
	var held atomic.Bool
	held.Store(true)
	s := newSiteFor(t, web.Options{}, declare(t, importer.Config[struct{}]{
		Columns: []importer.Column{{Name: "order"}, {Name: "line"}}, GroupBy: "order",
		Workflow: []importer.Step[struct{}]{{Name: "send", Attempts: 1, ItemSize: 1,
			Run: func(ctx context.Context, row *importer.Row[struct{}]) error {
				for row.Text("order") == "slow" && held.Load() && ctx.Err() == nil {
					time.Sleep(10 * time.Millisecond)
				}
				return fmt.Errorf("failure %d", failures.Add(1))
			}}},
	}))
	s.work()
	id := s.upload("order,line\nquick,1\nquick,2\nslow,1\n").ID
	b := openTab(s)
	eventually(t, "a group dies", func() bool { return strings.Contains(s.get("/api/dead-letters").body, id) })
	b.open("/dead-letters?import=" + id)
	b.submit(".requeue-all") // while the import runs
	b.sees("#live", "Requeued rows run again")
	held.Store(false)
	b.holds(`!document.getElementById("busy") && document.querySelectorAll("tbody tr").length === 3`)
	b.open("/imports/" + id)
	b.sees("#state .failed", "No row succeeded")

	held.Store(true)
	b.open("/dead-letters")
	b.submit(".requeue-all")
	b.sees("#busy", "will appear here")
	b.holds(`!document.getElementById("none")`)
	held.Store(false)
	b.holds(`!document.getElementById("busy") && document.querySelectorAll("tbody tr").length === 3`)

	b.click(`button[aria-label="Drop row 2"]`)
	b.evaluate(`document.querySelector("#live h2 small").textContent = "stale"`)
	b.sees("#live h2", "3 rows") // the dialog outlasts a refresh
	b.sees(":popover-open", "All 2 rows of the group")
	b.submit(":popover-open [value=drop]")
	b.sees("#live h2", "1 row")
	b.click(".drop-all")
	b.submit(":popover-open [value=drop]")
	b.sees("#none", "No dead letters")
}

func TestARevertIsCalledWhatItIs(t *testing.T) {
	var undoResult atomic.Pointer[error]
	undoResult.Store(new(importer.Misconfigured(errors.New("the shop is locked"))))
	s := withSteps(t, importer.Step[product]{Name: "build", Run: build,
		Undo: func(context.Context, *importer.Row[product]) error { return *undoResult.Load() }})
	b := openTab(s)
	b.open("/imports/" + s.finished(goodSheet))
	revert := func() {
		b.click("#ask-revert")
		b.submit(":popover-open [value=revert]")
	}
	revert()
	b.sees("#state", "Revert paused")
	b.click("#ask-cancel")
	b.sees(":popover-open", "Cancel this revert?")
	b.submit(":popover-open [value=cancel]")
	b.sees("#controls", "Revert the rest")
	b.sees("#state", "Revert canceled")
	equal(t, "the buttons", b.buttons("#controls"), "Revert the rest, Delete")

	undoResult.Store(new(importer.Reject("it has been sold")))
	revert()
	b.sees("#state", "Nothing was reverted")
	b.sees("#progress", "0 rows reverted, 3 left in place")
}

func TestAWaitIsExplained(t *testing.T) {
	hangs := func(ctx context.Context, _ *importer.Row[product]) error {
		<-ctx.Done()
		return errors.New("timed out")
	}
	for want, run := range map[string]rowFunc{
		"502 Bad Gateway":       returning(errors.New("the server answered 502 Bad Gateway")),
		"429 Too Many Requests": returning(importer.Unavailable(errors.New("429 Too Many Requests"), time.Hour)),
		"timed out":             hangs,
	} {
		s := withSteps(t, importer.Step[product]{
			Name: "publish", Run: run, Backoff: time.Hour, Timeout: 50 * time.Millisecond,
		})
		b := openTab(s)
		b.open("/imports/" + s.upload(goodSheet).ID)
		b.sees("#reason", want)
		b.sees("#next-try", "The next try is in")
	}
}

func TestAWaitForTheTargetCanBeCutShort(t *testing.T) {
	var isUp atomic.Bool
	s := withSteps(t, importer.Step[product]{Name: "publish",
		Run: func(context.Context, *importer.Row[product]) error {
			if isUp.Load() {
				return nil
			}
			return importer.Unavailable(errors.New("down for maintenance"), time.Hour)
		}})
	b := openTab(s)
	b.open("/imports/" + s.upload("SKU,Name\nA-1,Anvil\n").ID)
	b.sees("#reason", "down for maintenance")
	isUp.Store(true)
	b.submit("#try-now button")
	b.sees("#state", "Completed")
}

func TestRecordsAreCountedThoughALaterStepFails(t *testing.T) {
	s, _ := newShop(t)
	shop := httptest.NewServer(http.NotFoundHandler())
	defer shop.Close()
	t.Setenv("SHOP_URL", shop.URL)
	s.work()
	b := openTab(s)
	b.open("/imports/" + s.finished("SKU,Name,Price\nA-1,Anvil,12\nB-2,Bolt,2\nC-3,Clamp,7\nV-1,Vault,900\n"))
	b.sees("#failures", "404 Not Found")
	b.sees("#figures", "1 created")
}

func TestTheLimitOnMissingRowsIsLiftedOnThePage(t *testing.T) {
	s, contents := newShop(t)
	s.work()
	b := openUpload(s)
	b.choose("short.csv", "SKU,Name,Price\nA-1,Anvil,12\n")
	b.click("#try")
	b.sees("#dry-run", "the option “Missing rows allowed”")
	b.sees("#verdict", "would stop before its end")
	b.start()
	b.sees("#reason", `"B-2"`)
	b.click("#ask-retry")
	b.do(chromedp.Focus(chromedp.CSS("[name=allow_missing]")), chromedp.KeyEvent("2"))
	b.submit(":popover-open [value=retry]")
	b.sees("#figures", "2 stored rows that the file lacks")
	equal(t, "the table", contents(), "A-1:12:1 B-2:2:0 C-3:7:0")
}

func TestAWaitingImportLinksToTheOneAhead(t *testing.T) {
	s := newSiteFor(t, web.Options{}, declare(t, importer.Config[product]{Run: build, OneAtATime: new(true)}))
	first := s.upload(goodSheet).ID
	b := openTab(s)
	b.open("/imports/" + s.upload(mixedSheet).ID)
	b.sees("#state", "Waiting its turn")
	b.click("#reason a")
	b.sees("#figures", first)
}

func TestAnImportThatNothingHereCanRunOffersNoRetry(t *testing.T) {
	s := newSite(t, web.Options{})
	stop := s.work()
	at := "/imports/" + s.finished(mixedSheet)
	other, err := importer.New(importer.Config[product]{Name: "other", Run: build})
	s.check(err)
	s.products = other
	s.serve(web.Options{})
	b := openTab(s)
	b.open(at)
	equal(t, "the buttons while a worker has the importer", b.buttons("#controls"), "Retry, Revert, Delete")
	stop()
	b.sees("#unserved", "does not run the importer products")
	equal(t, "the buttons", b.buttons("#controls"), "Delete")
}
