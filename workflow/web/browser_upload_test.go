package web_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/workflow/web"
)

const hasFocusInView = `document.activeElement.id === %q && document.activeElement.getBoundingClientRect().top >= 0 &&
	document.activeElement.getBoundingClientRect().top < innerHeight`

func openUpload(s *site) *tab {
	s.Helper()
	b := openTab(s)
	b.open("/upload")
	return b
}

func (b *tab) start() {
	b.Helper()
	b.holds(`document.querySelector("[aria-busy=false] #start")`)
	b.click("#start")
}

func TestAFileIsStartedOnce(t *testing.T) {
	s, lose := newSite(t, web.Options{}).behindProxy(httptest.NewServer)
	b := openUpload(s)
	b.choose("list.csv", goodSheet)
	lose.Store(true)
	b.start()
	b.sees("#activity", "Press Start again")
	b.holds(fmt.Sprintf(hasFocusInView, "activity"))
	b.start()
	b.sees("#repeated", "not imported a second time")

	for _, comeBack := range []string{"history.back()", `location.assign("../upload")`} {
		b.evaluate("String(" + comeBack + ")")
		b.sees("h1", "Import products")
		b.choose("list.csv", goodSheet)
		b.start()
		b.sees("#state", "Queued")
		equal(t, "imports", s.importCount(), 1)
	}

	b.click("#repeated a")
	b.sees("h1", "Import products")
	b.choose("list.csv", goodSheet)
	b.start()
	b.sees("#state", "Queued")
	equal(t, "imports after asking for another", s.importCount(), 2)
}

func TestAFailedStartIsInView(t *testing.T) {
	s := newSiteFor(t, web.Options{}, declareInYAML(t, "columns: [sku, name]\nworkflow: [{http: {url: '${SHOP}'}}]"))
	sheet := "sku,name\n" + strings.Repeat("A,Anvil\n", 20)
	s.upload(sheet) // without a key, the same file is refused the second time
	b := openUpload(s)
	b.choose("list.csv", sheet)
	b.start()
	b.sees("#refusal", "the option “Import again")
	b.holds(fmt.Sprintf(hasFocusInView, "refusal"))
}

func TestMappingByHand(t *testing.T) {
	s := newSite(t, web.Options{})
	b := openUpload(s)
	const sheet = "SKU,Name,\"Cost\nin EUR\",Label\nA-1,Anvil,12,Heavy\n"
	b.choose("Acme_12.csv", sheet)
	b.sees("#verdict", "1 of 1 row ready")
	b.pick(`[data-key=C]`, "Price")
	b.sees("#yaml", "price")
	b.pick(`[data-key=Label]`, "Price")
	b.sees("#refusal", "Not ready")
	b.pick(`[data-key=Label]`, "Leave out") // the card is still there
	b.sees("#yaml", `Label: "-"`)
	pasted := b.evaluate(`document.getElementById("yaml").textContent`)
	b.start()
	b.sees("#state", "Queued")
	id := decode[importList](s.get("/api/imports"), http.StatusOK).Imports[0].ID
	s.get("/api/imports/"+id+"/rows").is(http.StatusOK, `"price":"12"`)

	b = openUpload(newSiteFor(t, web.Options{}, declareInYAML(t, "columns: [sku, name, price]\n"+pasted)))
	b.choose("acme_13.csv", sheet)
	b.sees("#source", "acme")
	b.sees("#first", "12")
}

func TestLeavingOutAColumnWithoutHeaderShiftsNoOther(t *testing.T) {
	b := openUpload(newSiteFor(t, web.Options{}, declareInYAML(t, "columns: [sku, name, colour]")))
	b.evaluate(`String(document.querySelector("[name=no_header]").click())`)
	b.choose("list.csv", "A-1,Anvil,red\n")
	b.sees("#first", "Anvil")
	b.pick(`[data-key=B]`, "Leave out")
	b.sees("#yaml", "no_header: true")
	equal(t, "the column of C", b.evaluate(`document.querySelector("[data-key=C]").selectedOptions[0].text`), "colour")
}

func TestChoicesAreListedAndEndWithTheirFile(t *testing.T) {
	b := openUpload(newSite(t, web.Options{}))
	b.choose("old.csv", "SKU,Name\nA-1,M\xfcller\n")
	b.sees("#refusal", "the option “Encoding”")
	b.pick("[name=encoding]", "windows-1252")
	b.sees("#first", "Müller")

	book := excelize.NewFile()
	for _, name := range []string{"North", "South"} {
		_, err := book.NewSheet(name)
		b.check(err)
		b.check(book.SetSheetRow(name, "A1", &[]string{"SKU", "Name"}))
		b.check(book.SetSheetRow(name, "A2", &[]string{"A-1", "Anvil of the " + name}))
	}
	saved, err := book.WriteToBuffer()
	b.check(err)
	b.choose("regions.xlsx", saved.String())
	b.sees("#refusal", "North")
	b.pick("[name=sheet]", "South")
	b.sees("#first", "Anvil of the South")

	b.choose("new.csv", "SKU,Name\nA-1,Möller\n")
	b.sees("#first", "Möller")
	equal(t, "the sheets", b.evaluate(`String(document.querySelector("[name=sheet]").length)`), "1")
}

func TestThePreviewHasTheCountsOfTheImport(t *testing.T) {
	b := openUpload(newSiteFor(t, web.Options{}, declareInYAML(t, `key: sku
columns: [sku, {name: price, type: decimal}, {name: parts, type: list, references: sku}]`)))
	sheet := "sku,price,parts\nOK,1,\nKIT,1,P1\n"
	for i := range 5 {
		sheet += fmt.Sprintf("P%d,cheap,\n", i)
	}
	b.choose("kits.csv", sheet)
	b.sees("#verdict", "1 of 7 rows ready. 5 have problems. 1 is blocked")

	name, path := b.download("#download-problems")
	equal(t, "the download's name", name, "kits-problems.xlsx")
	problems, err := excelize.OpenFile(path)
	b.check(err)
	defer problems.Close()
	rows, err := problems.GetRows(problems.GetSheetName(0))
	b.check(err)
	equal(t, "its rows", len(rows), 1+6)

	b.evaluate(`{
		const limit = document.querySelector("[name=max_errors]");
		limit.value = "2";
		String(limit.dispatchEvent(new Event("change", {bubbles: true})));
	}`)
	b.sees("#verdict", "Nothing would be imported")
	equal(t, "the buttons", b.buttons("#verdict"), "")
}

func TestThePreviewOfAResultsFileSaysWhatIsLeftOut(t *testing.T) {
	s := newSite(t, web.Options{})
	s.work()
	results := s.get("/api/imports/" + s.finished(mixedSheet) + "/results?format=csv").is(http.StatusOK).body
	b := openUpload(s)
	b.choose("results.csv", strings.Replace(results, ",cheap,", ",1,", 1))
	b.sees("#repeated", "2 rows of this results file had succeeded")
	b.sees("#verdict", "3 of 3 rows ready")
}

func TestADryRunInThePreview(t *testing.T) {
	s, contents := newShop(t)
	before := contents()
	b := openUpload(s)
	b.choose("list.csv", shopSheet)
	b.click("#try")
	b.holds(fmt.Sprintf(hasFocusInView, "dry-run"))
	tiles := strings.Fields(b.evaluate(`document.querySelector("#dry-run .tiles").innerText`))
	equal(t, "the counts", strings.Join(tiles, " "), "Created 1 Updated 1 Unchanged 1 Failed 1 Retired 1")
	b.sees("#verdict", "3 of 4 rows ready. 1 failed in the dry run. 1 more is excluded.")
	b.sees("#excluded", "draft")
	b.holds(`/B-2\s+row 3, updated\s+price\s+2\s+3/.test(document.getElementById("changes").innerText)`)
	b.sees("#missing", "C-3")
	b.sees("#not-tried", "publish")
	equal(t, "the table", contents(), before)

	s.work()
	b.start()
	b.sees("#state", "Completed with problems")
	b.sees("#tiles", "Excluded")
	b.sees("#figures", "1 stored row that the file lacks")
}

func TestADryRunCanBeCanceled(t *testing.T) {
	imp, running := stalling(t)
	b := openUpload(newSiteFor(t, web.Options{}, imp))
	b.choose("list.csv", goodSheet)
	b.click("#try")
	b.sees("#activity", "Trying the import")
	eventually(t, "it begins", func() bool { return running.Load() == 1 })
	b.click("#stop")
	eventually(t, "it ends", func() bool { return running.Load() == 0 })
	b.holds(`document.getElementById("activity").hidden`)
}

func TestTheWidePreviewIsLightAndCanBeMapped(t *testing.T) {
	config := importer.Config[struct{}]{Run: func(context.Context, *importer.Row[struct{}]) error { return nil }}
	headers := make([]string, 500)
	for i := range headers {
		headers[i] = fmt.Sprint("c", i)
		config.Columns = append(config.Columns, importer.Column{Name: headers[i]})
	}
	headers[3] = "Remark"
	sheet := strings.Join(headers, ",") + "\n" + strings.Repeat("x,", 3) + "found" + strings.Repeat(",x", 496) + "\n"
	s := newSiteFor(t, web.Options{}, declare(t, config))
	page := s.postParts("/upload", "importer=products", "file=@wide.csv:"+sheet).is(http.StatusOK)
	if len(page.body) > 300_000 {
		t.Errorf("the preview has %d bytes", len(page.body))
	}
	b := openUpload(s)
	b.choose("wide.csv", sheet)
	b.sees("#verdict", "1 of 1 row ready")
	b.pick("[data-key=Remark]", "c3")
	b.sees("#first", "found")
}
