package web_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/xuri/excelize/v2"

	"github.com/rowstep/rowstep/internal/dev/testserver"
	"github.com/rowstep/rowstep/workflow/web"
)

// A tab is a page in a real Chromium. Anything on its console fails the test,
// and that is where violations of the content security policy go.
type tab struct {
	*site
	ctx context.Context
}

// chromium is the one browser of all tests, with one tab. The first that needs it starts it.
var chromium struct {
	ctx  context.Context
	stop func()
}

func TestMain(m *testing.M) {
	m.Run()
	if chromium.stop != nil {
		chromium.stop()
	}
}

func startChromium(s *site) {
	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]),
		chromedp.ExecPath(testserver.Program(s, "chromium", "chromium-browser", "google-chrome")),
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.WindowSize(1200, 800), chromedp.WSURLReadTimeout(time.Minute))
	if os.Geteuid() == 0 { // Chromium does not start as root with its sandbox
		options = append(options, chromedp.NoSandbox)
	}
	allocator, release := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeBrowser := chromedp.NewContext(allocator)
	chromium.stop = func() {
		closeBrowser()
		release()
	}
	s.check(chromedp.Do(ctx))
	_, err := chromedp.Call(ctx, page.AddScriptToEvaluateOnNewDocument,
		page.AddScriptToEvaluateOnNewDocumentParams{Source: hurry})
	s.check(err)
	chromium.ctx = ctx
}

// hurry has the pages refresh themselves sooner than they would.
const hurry = `{
	const later = setTimeout;
	window.setTimeout = (call, wait) => later(call, Math.min(wait, 150));
}`

func openTab(s *site) *tab {
	s.Helper()
	if chromium.ctx == nil {
		startChromium(s)
	}
	ctx, cancel := context.WithTimeout(chromium.ctx, 3*time.Minute)

	messages, read := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(read)
		for message, err := range messages {
			if err == nil && !strings.Contains(fmt.Sprint(message), "Failed to load resource") {
				s.Errorf("console: %s", message)
			}
		}
	}()
	s.Cleanup(func() {
		s.check(chromedp.Do(ctx, chromedp.Navigate("about:blank"))) // or the page would go on asking
		cancel()
		<-read
	})
	return &tab{s, ctx}
}

func (b *tab) do(actions ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	b.check(chromedp.Do(b.ctx, actions...))
}

func (b *tab) evaluate(script string) string {
	b.Helper()
	result, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](script))
	b.check(err)
	return result
}

// sees waits until an element shows the text, through any change of page.
func (b *tab) sees(selector, text string) {
	b.Helper()
	script := fmt.Sprintf(`document.readyState === "complete" && document.querySelector(%q)?.innerText || ""`, selector)
	for began := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		shown, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string](script))
		if strings.Contains(shown, text) {
			return
		}
		if time.Since(began) > patience {
			b.Fatalf("%s does not show %q; the page has:\n%s", selector, text, b.evaluate("document.body.innerText"))
		}
	}
}

func (b *tab) click(selector string) {
	b.Helper()
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

// submit presses a form's button, and waits for the page that answers.
func (b *tab) submit(selector string) {
	b.Helper()
	b.evaluate(`window.submitted = "yes"`)
	b.click(selector)
	b.holds(`!window.submitted && document.readyState === "complete"`)
}

func (b *tab) open(path string) {
	b.Helper()
	b.do(chromedp.Navigate(b.url + path))
}

// choose puts a file with that content into the upload form.
func (b *tab) choose(name, content string) {
	b.Helper()
	path := filepath.Join(b.TempDir(), name)
	b.check(os.WriteFile(path, []byte(content), 0o600))
	b.do(chromedp.SetUploadFiles(chromedp.CSS(`input[type=file]`), []string{path}))
}

// pick chooses the option of a list whose label has the text.
func (b *tab) pick(selector, text string) {
	b.Helper()
	b.evaluate(fmt.Sprintf(`{
		const list = document.querySelector(%q);
		list.dispatchEvent(new Event("focusin", {bubbles: true}));
		[...list.options].find((option) => option.text.includes(%q)).selected = true;
		String(list.dispatchEvent(new Event("change", {bubbles: true})));
	}`, selector, text))
}

// holds waits until a JavaScript expression is true.
func (b *tab) holds(expression string) {
	b.Helper()
	eventually(b.T, expression, func() bool {
		holds, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("Boolean("+expression+")"))
		return holds
	})
}

// buttons returns the labels of the buttons that an element shows.
func (b *tab) buttons(selector string) string {
	b.Helper()
	return b.evaluate(fmt.Sprintf(
		`[...document.querySelectorAll(%q)].filter((b) => b.checkVisibility()).map((b) => b.innerText).join(", ")`,
		selector+" button"))
}

func (b *tab) download(selector string) (name, path string) {
	b.Helper()
	dir := b.TempDir()
	_, err := chromedp.Call(b.ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{
		Behavior: "allow", DownloadPath: dir, EventsEnabled: new(true),
	})
	b.check(err)
	_, err = chromedp.Run(b.ctx, chromedp.WaitEvent(browser.DownloadProgress,
		func(e browser.EventDownloadProgress) bool { return e.State == "completed" }, chromedp.Click(chromedp.CSS(selector))))
	b.check(err)
	saved, err := os.ReadDir(dir)
	b.check(err)
	if len(saved) != 1 {
		b.Fatalf("the downloads are %v", saved)
	}
	return saved[0].Name(), filepath.Join(dir, saved[0].Name())
}

func TestImportInABrowser(t *testing.T) {
	s := newSite(t, web.Options{})
	s.work()
	release := s.hold()
	b := openTab(s)

	// The required column Name is under another header, and row 3 has a bad price.
	sheet := filepath.Join(t.TempDir(), "spring list.xlsx")
	book := excelize.NewFile()
	for i, row := range [][]string{
		{"SKU", "Title", "Price"}, {"A-1", "Anvil", "12.5"}, {"B-2", "Bolt", "cheap"}, {"C-3", "Clamp", "7"},
	} {
		s.check(book.SetSheetRow("Sheet1", fmt.Sprint("A", i+1), &row))
	}
	s.check(book.SaveAs(sheet))

	b.do(chromedp.Navigate(s.url))
	b.click(`nav a[href$="upload"]`)
	b.sees("h1", "Import products")
	b.do(chromedp.SetUploadFiles(chromedp.CSS(`input[type=file]`), []string{sheet}))
	b.sees("#refusal", "no header matches Name")
	b.do(chromedp.Focus(chromedp.CSS(`select[data-key="Title"]`)), chromedp.KeyEvent("N"))
	b.sees("#verdict", "2 of 3 rows ready")
	b.sees("#problems", `"cheap" is not a number`)
	b.sees("#first", "Clamp")
	equal(t, "the focused header", b.evaluate("document.activeElement.dataset.key"), "Title")
	equal(t, "imports before the start", s.importCount(), 0)

	b.do(chromedp.Focus(chromedp.CSS("#start")), chromedp.KeyEvent(kb.Enter))
	b.sees("#state", "Running")
	b.sees(".steps li", "3 / 3")
	b.evaluate(`window.mark = "same page"`)
	release()
	b.sees("#count", "6 of 6")
	b.sees("#state", "Completed")
	b.sees("#failures", "Row 3")
	equal(t, "the mark", b.evaluate("window.mark"), "same page")

	name, path := b.download("#results")
	equal(t, "the download's name", name, "spring list-results-"+b.evaluate(`location.href.split("/").pop()`)+".xlsx")
	results, err := excelize.OpenFile(path)
	s.check(err)
	defer results.Close()
	rows, err := results.GetRows(results.GetSheetName(0))
	s.check(err)
	if len(rows) != 4 || !slices.Contains(rows[1], "succeeded") || !slices.Contains(rows[2], "failed") {
		t.Errorf("the results are %q", rows)
	}

	b.click("#failures dt a")
	b.sees("h1", "Row 3")
}

func TestPagesStayCurrentInABrowser(t *testing.T) {
	s := newSite(t, web.Options{})
	b := openTab(s)
	b.do(chromedp.Navigate(s.url + "/"))
	b.sees("#live", "No imports yet")
	id := s.upload(mixedSheet).ID
	b.sees("#live", "Queued")
	b.click("#imports a")
	b.sees("#reason", "no worker")

	// A dialog stays open while the page changes behind it.
	b.click("#ask-cancel")
	s.post("/api/imports/"+id+"/pause", "").is(http.StatusOK)
	b.sees("#state", "Paused")
	b.sees(":popover-open", "Cancel this import?")
	b.do(chromedp.KeyEvent(kb.Escape))

	s.work()
	b.submit(`[value=resume]`)
	b.sees("#state", "Completed")
	equal(t, "the buttons", b.buttons("#controls"), "Retry, Revert, Delete")

	b.do(chromedp.EmulateViewport(320, 700))
	defer b.do(chromedp.EmulateViewport(1200, 800))
	at := "/imports/" + id
	for _, path := range []string{"/", "/upload", at, at + "/rows", at + "/rows/5", "/dead-letters", "/workers"} {
		b.open(path)
		overflow := b.evaluate(`String(document.documentElement.scrollWidth - document.documentElement.clientWidth)`)
		equal(t, "the overflow of "+path, overflow, "0")
	}
}
