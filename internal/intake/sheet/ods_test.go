package sheet

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/rowstep/rowstep/internal/intake/sheet/sheettest"
)

// The reader ignores prefixes, so these files leave them out.
const odsTestStyles = `
<number-style name="short"><number decimal-places="0" min-integer-digits="5"/></number-style>
<number-style name="zip"><number decimal-places="0" min-integer-digits="9">
  <embedded-text position="4">-</embedded-text></number>
  <map condition="value()&lt;=99999" apply-style-name="short"/></number-style>
<percentage-style name="pc"><number decimal-places="1" min-integer-digits="1"/><text>%</text></percentage-style>
<time-style name="ms"><minutes/><text>:</text><seconds decimal-places="3"/></time-style>
<date-style name="dm"><day/><text>-</text><month/></date-style>
<style name="zip" family="table-cell" data-style-name="zip"/>
<style name="child" family="table-cell" parent-style-name="zip">
<text-properties text-line-through-style="solid"/></style>
<style name="pc" family="table-cell" data-style-name="pc"/>
<style name="ms" family="table-cell" data-style-name="ms"/>
<style name="dm" family="table-cell" data-style-name="dm"/>
<style name="gone" family="text"><text-properties text-line-through-style="solid"/></style>
<style name="hide" family="table"><table-properties display="false"/></style>`

func ods(tb testing.TB, tables string) []byte {
	tb.Helper()
	var buf bytes.Buffer
	must(tb, sheettest.WriteODS(&buf, odsTestStyles, func(w io.Writer) { _, _ = io.WriteString(w, tables) }))
	return buf.Bytes()
}

// odsTable spells out the short tags of its rows.
func odsTable(rows string) string {
	long := strings.NewReplacer("<row", "<table-row", "</row", "</table-row", "<c>", "<table-cell>",
		"</c>", "</table-cell>", " n=", ` office:value-type="float" office:value=`, " s=", " table:style-name=")
	return `<table name="Data">` + long.Replace(strings.ReplaceAll(rows, "<c ", "<table-cell ")) + `</table>`
}

var odsCases = map[string]struct{ rows, want string }{
	"types": {`<row><c n="1.5E3"><p>1.500</p></c><c value-type="boolean" boolean-value="true"/>` +
		`<c value-type="date" date-value="2026-03-25T11:29:59.9999"/><c value-type="time" time-value="-P1DT2H3M4S"/>` +
		`<c value-type="percentage" value="0.19"/><c value-type="string" string-value="a&amp;b"><p>A</p></c></row>`,
		"1[1500][TRUE][2026-03-25T11:30:00][-26:03:04][19% percent][a&b]"},
	"formats": {`<table-column default-cell-style-name="zip"/><table-column number-columns-repeated="9"/>` +
		`<row><c n="2134"/><c n="2134"/><c s="child" n="21341234"/><c s="pc" n="0.19"/>` +
		`<c s="ms" value-type="time" time-value="PT1M2.1249S"/><c s="dm" value-type="date" date-value="2026-03-04"/></row>`,
		"1[02134][2134][02134-1234 struck][19.0% percent][00:01:02.125][2026-03-04 partial]"},
	"zeros that only the text has": {`<row><c n="612"><p>06 12</p></c><c n="5"><p>05</p></c><c n="5"><p>06</p></c></row>`,
		"1[06 12][05][5]"},
	"texts": {`<row><c><annotation><p>note</p></annotation><p><s/>a<span>b</span><s c="2"/>c<tab/>d</p><p/><p>e</p></c>` +
		`<c><p><span style-name="gone">9</span> 8</p></c></row>`, "1[ ab  c\td\n\ne][9 8 struck]"},
	"formulas": {`<row><c formula="of:=1+1" n="2"><p>2</p></c><c formula="of:=1+1"/><c formula="of:=A9"><p/></c>` +
		`<c formula="of:=1/0" office:value-type="string" string-value="" calcext:value-type="error"><p>#DIV/0!</p></c>` +
		`<c formula="of:=x" n="0"><p>Err:502</p></c></row>`, "1[2][=1+1 faulty][][#DIV/0! faulty][Err:502 faulty]"},
	"repeats and groups": {`<table-header-rows><row><c number-columns-repeated="2"/>` +
		`<c n="1" number-columns-repeated="2"/>` +
		`</row></table-header-rows><row number-rows-repeated="3"><c number-columns-repeated="1000000"/></row>` +
		`<table-row-group><row number-rows-repeated="2" visibility="collapse"><c n="2"/></row></table-row-group>` +
		`<row number-rows-repeated="99999999999"><c s="pc" number-columns-repeated="1000000"/></row>`,
		"1[][][1][1] 5 hidden[2] 6 hidden[2]"},
	"merged": {`<row><c n="1" number-rows-spanned="2"/><c n="2" number-columns-spanned="2"/></row>` +
		`<row visibility="filter"><covered-table-cell n="9"/><c n="3"/></row>`,
		"1[1][2 and 1 more] 2 filtered[1 from above][3]"},
	"links": {`<row><c><p><a href="a:b">x</a></p></c><c><p><a href="#Sheet2">y</a></p></c>` +
		`<c formula="of:=HYPERLINK(&quot;b:c&quot;;&quot;z&quot;)" value-type="string"><p>z</p></c></row>`,
		"1[x to a:b][y][z to b:c]"},
}

func TestODSCells(t *testing.T) {
	for name, c := range odsCases {
		t.Run(name, func(t *testing.T) { wantDetails(t, ods(t, odsTable(c.rows)), c.want) })
	}
}

func TestODSSheets(t *testing.T) {
	tables := `<table name="A &amp; B" style-name="hide"/>` +
		odsTable(`<row><c n="1"/></row>`) + odsTable(`<row><c n="2"/></row>`)
	wantSheets(t, ods(t, tables), "A & B hidden: | Data: 1[1] | Data: 1[2]")
}

func odsContent(styles, tables string) string {
	return "<document-content><automatic-styles>" + styles + "</automatic-styles><body><spreadsheet>" + tables +
		"</spreadsheet></body></document-content>"
}

func TestAnODSCutOffAnywhereIsRefused(t *testing.T) {
	content := odsContent("", odsTable(`<row><c><p>a<s/></p></c></row><row><c n="1"/></row>`))
	for cut := range len(content) {
		wantNoRows(t, parts{"mimetype": "", "content.xml": content[:cut]}.zip(t))
	}
}

func TestAnEncryptedODSIsNamed(t *testing.T) {
	const manifest = `<manifest><file-entry full-path="content.xml"><encryption-data/></file-entry></manifest>`
	_ = wantRefusal(t, parts{"mimetype": "", odsManifest: manifest, "content.xml": "\x9c"}.zip(t), Options{}, "encrypted")
}
