package sheet

import (
	"bytes"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/xuri/excelize/v2"
	"golang.org/x/text/encoding/unicode"
)

func firstCell(t *testing.T, p parts) Cell {
	t.Helper()
	rows, err := read(p.zip(t), Options{})
	must(t, err)
	if len(rows) == 0 {
		return Cell{}
	}
	return rows[0].Cells[0]
}

func TestNumbersUnderFormats(t *testing.T) {
	for _, c := range []struct {
		stored, code string
		kind         Kind
		text, shown  string // shown only if it differs
	}{
		{"17", "General", Number, "17", ""},
		{"17.0", "0.00", Number, "17", "17.00"},
		{"8712345678901", "0.00E+00", Number, "8712345678901", ""},
		{"8.712345678901E+12", "#,##0", Number, "8712345678901", ""},
		{"133.80000000000001", "General", Number, "133.8", ""},
		{"0.30000000000000004", "General", Number, "0.3", ""},
		{"-7.0000000000000007E-2", "General", Number, "-0.07", ""},
		{"-0", "General", Number, "0", ""},
		{"0.125", "0%", Number, "0.125", ""},
		{"NaN", "General", Error, "#NUM!", ""},
		{"6791", "00000", Number, "6791", "06791"},
		{"1234567", "00000", Number, "1234567", ""},
		{"67.5", "00000", Number, "67.5", ""},
		{"12345678", `000\-00\-0000`, Number, "12345678", "012-34-5678"},
		{"42", `"SKU-"0000`, Number, "42", "SKU-0042"},
		{"6791", `[$-407]00000;@`, Number, "6791", "06791"},
		{"21341234", `[<=99999]00000;00000\-0000`, Number, "21341234", "02134-1234"},
		{"2134", `[<=99999]00000;00000-0000`, Number, "2134", "02134"},
		{"5551234567", `[<=9999999]###\-####;\(###\)\ ###\-####`, Number, "5551234567", "(555) 123-4567"},
		{"1234567", `[<=9999999]###\-####;\(###\)\ ###\-####`, Number, "1234567", "123-4567"},
		{"612345678", `0#" "##" "##" "##" "##`, Number, "612345678", "06 12 34 56 78"},
		{"7", `"10-"000`, Number, "7", "10-007"},
		{"123", `00/0000`, Number, "123", "00/0123"},
		{"0.19", `0%`, Number, "0.19", "19%"},
		{"-1.005", `0.00\ %`, Number, "-1.005", "-100.50 %"},
		{"1.1", `0.00`, Number, "1.1", "1.10"},
		{"1.1", `0.0#_)`, Number, "1.1", ""},
		{"-1.1", `0.00;[Red]\-0.00`, Number, "-1.1", "-1.10"},
		{"-1.1", `0.00;(0.00)`, Number, "-1.1", ""},
		{"0", `0.00;-0.00;"-"`, Number, "0", ""},
		{"1.125", `0.00`, Number, "1.125", ""},
		{"1234", `#\ ##0`, Number, "1234", ""},
		{"1.5", `# ?/?`, Number, "1.5", ""},
		{"1234", `Standard`, Number, "1234", ""},
		{"1234", `Estándar`, Number, "1234", ""},
		{"1234", `G/標準`, Number, "1234", ""},
		{"5", `0.00\ DM`, Number, "5", ""},
		{"46086.38541811342", `yyyy-mm-ddThh:mm:ss.000Z`, Datetime, "2026-03-05T09:15:00.125", ""},
		{"46086.99999710648", `d/m/yy h:mm:ss.00`, Datetime, "2026-03-05T23:59:59.75", ""},
		{"46086.38541811342", `d/m/yy h:mm:ssAM/PM`, Datetime, "2026-03-05T09:15:00", ""},
		{"46106.479166666657", `d/m/yy h:mm:ss.000`, Datetime, "2026-03-25T11:30:00", ""},
		{"0.00071817129", `[mm]:ss.00`, Time, "00:01:02.05", ""},
		{"5", `0 "days"`, Number, "5", ""},
		{"5", `0.0\ \m`, Number, "5", ""},
		{"5", `"$"0`, Number, "5", ""},
		{"5", `[Red]#,##0.00\ [$SEK-41D]`, Number, "5", ""},
		{"5", `#,##0.00 USD`, Number, "5", ""},
		{"5", `General\ "h"`, Number, "5", ""},
		{"5", `@`, Number, "5", ""},
		{"46106", "dd/mm/yyyy", Date, "2026-03-25", ""},
		{"46106", `[$-F800]dddd\,\ mmmm\ dd\,\ yyyy`, Date, "2026-03-25", ""},
		{"46106", `YYYY\-MM\-DD;@`, Date, "2026-03-25", ""},
		{"46106", `mmm`, Date, "2026-03-25", ""},
		{"9216", "mm-dd-yy", Date, "1925-03-25", ""},
		{"46106.479166666657", "yyyy-mm-dd h:mm", Datetime, "2026-03-25T11:30:00", ""},
		{"46106.9999999", "yyyy-mm-dd h:mm", Date, "2026-03-26", ""},
		{"46106.5", "h:mm AM/PM", Datetime, "2026-03-25T12:00:00", ""},
		{"0.47916666666666", "h:mm AM/PM", Time, "11:30:00", ""},
		{"0.5", "h:mm:ss.000", Time, "12:00:00", ""},
		{"5", `USD 0.00`, Number, "5", ""},
		{"0", "mm:ss", Time, "00:00:00", ""},
		{"10.632060185185185", "[hh]:mm:ss", Time, "255:10:10", ""},
		{"1", "d/m/yy", Date, "1900-01-01", ""},
		{"59", "d/m/yy", Date, "1900-02-28", ""},
		{"60", "d/m/yy", BadDate, "60", ""},
		{"61", "d/m/yy", Date, "1900-03-01", ""},
		{"0", "d/m/yy", BadDate, "0", ""},
		{"-3", "d/m/yy", BadDate, "-3", ""},
		{"2958465", "d/m/yy", Date, "9999-12-31", ""},
		{"2958466", "d/m/yy", BadDate, "2958466", ""},
	} {
		got := firstCell(t, book(`<row><c s="1"><v>`+c.stored+`</v></c></row>`).formatted(c.code))
		if c.shown == "" {
			c.shown = c.text
		}
		if got.Kind != c.kind || got.Text != c.text || got.Shown() != c.shown {
			t.Errorf("%s under %s: got %d %q %q, want %d %q %q",
				c.stored, c.code, got.Kind, got.Text, got.Shown(), c.kind, c.text, c.shown)
		}
	}
}

func TestThe1904System(t *testing.T) {
	p := book(`<row><c s="2"><v>44644</v></c><c s="2"><v>60</v></c><c s="2"><v>0</v></c><c s="1"><v>0.5</v></c></row>`).
		formatted("h:mm").edit(workbookName, "<sheets>", `<workbookPr date1904="true"/><sheets>`)
	wantRows(t, p.zip(t), Options{}, "1[2026-03-25][1904-03-01][1904-01-01][12:00:00]")
}

func TestLongNumbersAreKnownToBeRounded(t *testing.T) {
	for stored, want := range map[string]bool{
		"123456789012345": false, "-123456789012345": false, "0.1234567890123456": false,
		"1234567890123450": true, "1.2345678901234501E+18": true,
	} {
		if got := firstCell(t, book(`<row><c><v>`+stored+`</v></c></row>`)); got.Rounded() != want {
			t.Errorf("%s (%s): Rounded is not %v", stored, got.Text, want)
		}
	}
}

func TestCells(t *testing.T) {
	const shared = `<sst><si><t>plain</t></si><si><t/></si>` +
		`<si><r><rPr><b/></rPr><t>課</t></r><r><t xml:space="preserve"> b</t></r><rPh><t>カ</t></rPh><phoneticPr/></si></sst>`
	for _, c := range []struct {
		xml   string
		kind  Kind
		text  string
		fault string
	}{
		{`<c t="s"><v>0</v></c>`, Text, "plain", ""},
		{`<c t="s"><v>1</v></c>`, Blank, "", ""},
		{`<c t="s"><v/></c>`, Blank, "", ""},
		{`<c t = 's' s=""><v> 2 </v></c>`, Text, "課 b", ""},
		{`<c s="99"><v>2</v></c>`, Number, "2", ""},
		{`<c t="inlineStr"><is><t>a &amp; &#233;<![CDATA[ <b>&amp;]]></t></is><v>9</v></c>`, Text, "a & é <b>&amp;", ""},
		{`<c t="inlineStr"><v>9</v><is><r><t>00</t></r><r><t>7</t></r></is></c>`, Text, "007", ""},
		{`<c t="str"><v>a_x000D_` + "\r\n" + `_x005F_x000D__xD83D__xDE00_ _x_</v></c>`, Text, "a\r\n_x000D_😀 _x_", ""},
		{`<c t="b"><v>0</v></c>`, Bool, "FALSE", ""},
		{`<c t="d"><v>2026-03-25</v></c>`, Date, "2026-03-25", ""},
		{`<c t="d"><v>2026-03-25T00:00:00.000Z</v></c>`, Date, "2026-03-25", ""},
		{`<c t="d"><v>2026-03-25T11:29:59.9996</v></c>`, Datetime, "2026-03-25T11:30:00", ""},
		{`<c t="d"><v>2026-03-25T11:30:00+01:00</v></c>`, Datetime, "2026-03-25T11:30:00+01:00", ""},
		{`<c t="d"><v>11:30:00</v></c>`, Time, "11:30:00", ""},
		{`<c><f>1+1</f><v>2</v></c>`, Number, "2", ""},
		{`<c><f>1-1</f><v>0</v></c>`, Number, "0", ""},
		{`<c t="str"><f>""</f><v></v></c>`, Blank, "", ""},
		{`<c><f>1+1</f><v></v></c>`, Uncalculated, "=1+1", "no saved result"},
		{`<c t="str"><f>A2&amp;B2</f></c>`, Uncalculated, "=A2&B2", "no saved result"},
		{`<c><f t="shared" si="0"/></c>`, Uncalculated, "=", "no saved result"},
		{`<c t="e"><f>1/0</f><v>#DIV/0!</v></c>`, Error, "#DIV/0!", "#DIV/0!"},
	} {
		got := firstCell(t, book("<row>"+c.xml+"</row>").with(stringsPart, shared))
		if got.Kind != c.kind || got.Text != c.text || !strings.Contains(got.Fault(), c.fault) ||
			(got.Fault() == "") != (c.fault == "") {
			t.Errorf("%s: got %d %q %q", c.xml, got.Kind, got.Text, got.Fault())
		}
	}
}

func TestAPlaceholderZeroIsNoResult(t *testing.T) {
	p := book(`<row><c><f>6*7</f><v>0</v></c></row>`).
		edit(workbookName, "</sheets>", `</sheets><calcPr calcId="124519" fullCalcOnLoad="1"/>`)
	if got := firstCell(t, p); got.Kind != Uncalculated {
		t.Errorf("got %+v", got)
	}
}

func TestEveryWayOfSavingAWorkbookReadsAlike(t *testing.T) {
	clean := func() parts {
		return book(`<row r="1"><c r="A1" t="s"><v>0</v></c><c r="B1"><v>1</v></c></row>`+
			`<row r="2"><c r="A2" s="1"/></row><row r="3"><c r="A3"/><c r="B3"><v>2</v></c></row>`).
			with(stringsPart, `<sst><si><t>é</t></si></sst>`)
	}
	variants := map[string]func(p parts){
		"clean": func(parts) {},
		"no r attributes": func(p parts) {
			for _, r := range strings.Fields("1 2 3 A1 B1 A2 A3 B3") {
				p.edit(sheetPart, ` r="`+r+`"`, "")
			}
		},
		"r on cells only": func(p parts) {
			p.edit(sheetPart, `<row r="2"><c r="A2" s="1"/></row><row r="3">`, "<row>")
		},
		"indented": func(p parts) { p.edit(sheetPart, "><", ">\r\n\t<!-- c --><") },
		"prefixes": func(p parts) {
			for _, name := range []string{sheetPart, stringsPart, workbookName} {
				p.with(name, strings.NewReplacer("<?", "<?", "</", "</x:", "<", "<x:",
					"r:id", "ns:id", "xmlns:r", "xmlns:ns").Replace(p[name]))
			}
		},
		"strict": func(p parts) {
			for name := range p {
				p.edit(name, relationTypes, "http://purl.oclc.org/ooxml/officeDocument/relationships")
			}
		},
		"part names": func(p parts) {
			p["xl/SharedStrings.xml"], p[`XL\Worksheets\Sheet1.xml`] = p[stringsPart], p[sheetPart]
			delete(p, stringsPart)
			delete(p, sheetPart)
			p.edit(relationsName, `"worksheets/`, `"/xl/worksheets/`)
		},
		"UTF-16": func(p parts) {
			for name, text := range p {
				text = `<?xml version="1.0" encoding="UTF-16"?>` + strings.TrimPrefix(text, `<?xml version="1.0"?>`)
				p[name] = utf16Text(t, unicode.LittleEndian, text)
			}
		},
		"styled empty rows to the end": func(p parts) {
			var rows strings.Builder
			for r := MaxWorksheetRows - 5000; r <= MaxWorksheetRows; r++ {
				fmt.Fprintf(&rows, `<row r="%d" s="1" customFormat="1"><c r="XFD%[1]d" s="1"/></row>`, r)
			}
			p.edit(sheetPart, "</sheetData>", rows.String()+"</sheetData>")
		},
	}
	for name, vary := range variants {
		t.Run(name, func(t *testing.T) {
			p := clean()
			vary(p)
			wantRows(t, p.zip(t), Options{}, "1[é][1] 3[][2]")
		})
	}
}

func TestSheetsAndMergedRanges(t *testing.T) {
	x := excelize.NewFile()
	for _, name := range []string{"Data", "Secret"} {
		_, err := x.NewSheet(name)
		must(t, err)
	}
	x.SetActiveSheet(1)
	must(t, x.SetSheetVisible("Sheet1", false))
	must(t, x.SetSheetVisible("Secret", false, true))
	must(t, x.SetCellStr("Data", "A2", "order 1"))
	must(t, x.MergeCell("Data", "A2", "AB4"))
	must(t, x.AddChartSheet("Chart", &excelize.Chart{Type: excelize.Col,
		Series: []excelize.ChartSeries{{Values: "Data!$A$2:$A$3"}}}))
	buf, err := x.WriteToBuffer()
	must(t, err)

	f, err := open(buf.Bytes(), Options{})
	must(t, err)
	var got []string
	for _, s := range f.Sheets {
		rows, err := collect(s)
		must(t, err)
		got = append(got, fmt.Sprint(s.Name, " ", s.Hidden, " ", spell(rows)))
	}
	if want := "Sheet1 true , Data false 2[order 1], Secret true "; strings.Join(got, ", ") != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWhatFollowsTheCells(t *testing.T) {
	const rows = `<row><c t="str"><v>a</v></c><c s="1"><v>1234</v></c><c><v>9</v></c></row>` +
		`<row hidden="1"><c><v>9</v></c><c/><c/><c s="2"><v>46085</v></c></row><row><c><v>9</v></c></row>` +
		`<row r="5" hidden="true"><c t="str"><f>HYPERLINK("b:""c", "x")</f><v>x</v></c>` +
		`<c t="str"><f>HYPERLINK("b:"&amp;A1)</f><v>y</v></c><c t="s"><v>0</v></c><c t="s"><v>1</v></c></row>`
	const filter = `<autoFilter ref="A1:D3"><filterColumn colId="0"/></autoFilter>`
	const after = filter + `<mergeCells><mergeCell ref="B1:C1"/><mergeCell ref="A1:A3"/>` +
		`<mergeCell ref="?"/></mergeCells>` +
		`<hyperlinks><hyperlink ref="A1" r:id="h" location="top"/><hyperlink ref="B1" location="Data!A1"/></hyperlinks>`
	const want = `1[a to a:b&c#top][1234 struck and 1 more grouped] 2 filtered[a from above to a:b&c#top][][]` +
		`[2026-03-04 partial] 5 hidden[x to b:"c][y][old struck][new]`
	for name, vary := range map[string]func(parts){
		"plain": func(parts) {},
		"filter of a table": func(p parts) {
			p.edit(sheetPart, filter, "").with("xl/tables/t.xml", "<table>"+filter+"</table>")
		},
		"space in the end tag": func(p parts) { p.edit(sheetPart, "</sheetData>", "</sheetData >") },
		"end tag in a comment": func(p parts) { p.edit(sheetPart, "</row>", "</row><!-- </sheetData> -->") },
		"end tag across blocks": func(p parts) {
			padding := strings.Repeat(" ", 128<<10-strings.Index(p[sheetPart], "</sheetData>")-9)
			p.edit(sheetPart, "</sheetData>", padding+"</sheetData>")
		},
	} {
		p := book(rows).edit(sheetPart, "</sheetData>", "</sheetData>"+after).
			with(stylesName, `<styleSheet><fonts><font><strike val="0"/></font><font><strike/></font></fonts><cellXfs>`+
				`<xf fontId="0"/><xf numFmtId="3" fontId="1"/><xf numFmtId="16"/></cellXfs></styleSheet>`).
			with(stringsPart, `<sst><si><r><rPr><strike/></rPr><t>old</t></r></si><si><t>new</t></si></sst>`).
			with("xl/worksheets/_rels/sheet1.xml.rels", `<Relationships><Relationship Id="h" Type="x/hyperlink" `+
				`Target="a:b&amp;c"/><Relationship Id="t" Type="x/table" Target="../tables/t.xml"/></Relationships>`)
		vary(p)
		t.Run(name, func(t *testing.T) { wantDetails(t, p.zip(t), want) })
	}
}

func TestLongTextsGoToScratchStorage(t *testing.T) {
	const count = stringsPerPage + 10
	text := func(i int) string { return fmt.Sprint(i, strings.Repeat("x", 3*maxPageBytes/stringsPerPage)) }
	var texts, rows strings.Builder
	for i := range count {
		fmt.Fprintf(&texts, "<si><t>%s</t></si>", text(i))
		fmt.Fprintf(&rows, `<row><c t="s"><v>%d</v></c></row>`, i)
	}
	scratch := &memoryScratch{}
	got, err := read(book(rows.String()).with(stringsPart, "<sst>"+texts.String()+"</sst>").zip(t),
		Options{Scratch: scratch})
	must(t, err)
	if len(got) != count || scratch.Len() < 3*maxPageBytes {
		t.Fatalf("%d rows, and %d bytes in scratch storage", len(got), scratch.Len())
	}
	for i, row := range got {
		if row.Cells[0].Text != text(i) {
			t.Fatalf("row %d has %.20q", row.Number, row.Cells[0].Text)
		}
	}
}

func TestDamageIsRefused(t *testing.T) {
	const row = `<row><c><v>12345</v></c></row>`
	whole := book(row).zip(t)
	missing := book(row)
	delete(missing, sheetPart)
	for name, c := range map[string]struct {
		data []byte
		word string
	}{
		"cut-off download":     {whole[:len(whole)/2], "cut short"},
		"bad checksum":         {bytes.Replace(whole, []byte("12345"), []byte("12346"), 1), "checksum"},
		"missing worksheet":    {missing.zip(t), "sheet1.xml"},
		"bad string index":     {book(`<row r="7"><c r="C7" t="s"><v>3</v></c></row>`).zip(t), "column C"},
		"cut-off strings":      {book(row).with(stringsPart, "<sst><si><t>a</t></si>").zip(t), "cut off"},
		"cut-off styles":       {book(row).with(stylesName, "<styleSheet><cellXfs>").zip(t), "styles.xml"},
		"rows out of order":    {book(`<row r="3"/><row r="3"/>`).zip(t), "out of order"},
		"cells out of order":   {book(`<row><c r="B1"/><c r="A1"/></row>`).zip(t), "out of order"},
		"attribute, no quotes": {book(`<row><c t=s><v>0</v></c></row>`).zip(t), "malformed"},
		"not UTF-8":            {book("<row><c t='str'><v>\xe9</v></c></row>").zip(t), "UTF-8"},
	} {
		t.Run(name, func(t *testing.T) { _ = wantRefusal(t, c.data, Options{}, "damaged", c.word) })
	}
}

func TestAWorksheetCutOffAnywhereIsRefused(t *testing.T) {
	text := book(`<row r="1"><c t="inlineStr"><is><t>a</t></is></c><c><v>1</v></c></row><row/>`)[sheetPart]
	for cut := range len(text) {
		_ = wantRefusal(t, book("").with(sheetPart, text[:cut]).zip(t), Options{}, "cut off")
	}
}

func TestOtherFormatsAreNamed(t *testing.T) {
	encrypted, err := excelize.Encrypt(book(strings.Repeat("<row/>", 1000)).zip(t), &excelize.Options{Password: "secret"})
	must(t, err)
	for _, c := range []struct{ data, word string }{
		{string(encrypted), "encrypted"},
		{string(parts{"mimetype": "application/vnd.oasis.opendocument.text", "content.xml": "<a/>"}.zip(t)), "OpenDocument"},
		{string(book("").with("xl/workbook.bin", "\x83").edit("_rels/.rels", ".xml", ".bin").zip(t)), ".xlsb"},
		{"\ufeff\r\n<!DOCTYPE html><table><tr><td>a,b", "HTML"},
		{"<table border=1>", "HTML"},
		{utf16Text(t, unicode.LittleEndian, `<html xmlns:x="urn:x">`), "HTML"},
		{`<?xml version="1.0"?><?mso-application progid="Excel.Sheet"?><Workbook>`, "XML"},
		{"%PDF-1.7", "PDF"},
	} {
		_ = wantRefusal(t, []byte(c.data), Options{}, c.word, "as .xlsx or CSV")
	}
}

func manyRows(t *testing.T, n int) *Sheet {
	t.Helper()
	row := `<row><c><v>133.80000000000001</v></c><c t="s"><v>0</v></c><c s="2"><v>46106.5</v></c>` +
		`<c t="inlineStr"><is><t>a&amp;b</t></is></c></row>`
	f, err := open(book(strings.Repeat(row, n)).formatted("0").
		with(stringsPart, "<sst><si><t>a</t></si></sst>").zip(t), Options{})
	must(t, err)
	return f.Sheets[0]
}

// synctest fails the test if a goroutine is left behind.
func TestRowsCanBeLeftAndStartedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := manyRows(t, 30_000)
		for _, last := range []int{1, 9000, 30_000} {
			seen := 0
			for row, err := range s.Rows() {
				must(t, err)
				seen++
				if row.Number == last {
					break
				}
			}
			if seen != last {
				t.Errorf("saw %d rows up to row %d", seen, last)
			}
		}
	})
}

func TestNoAllocationPerCell(t *testing.T) {
	const rows = 30_000
	text, err := open(bytes.Repeat([]byte("a,\"b, c\",,12.5\r\n"), rows), Options{})
	must(t, err)
	for _, s := range []*Sheet{manyRows(t, rows), text.Sheets[0]} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		for _, err := range s.Rows() {
			must(t, err)
		}
		runtime.ReadMemStats(&after)
		if n := after.Mallocs - before.Mallocs; n > rows/20 {
			t.Errorf("sheet %q: %d allocations for %d rows", s.Name, n, rows)
		}
	}
}
