package sheet

import (
	"bytes"
	"encoding/json"
	"io"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/rowstep/rowstep/internal/intake/sheet/sheettest"
	"github.com/rowstep/rowstep/internal/wording"
)

func FuzzCSV(f *testing.F) {
	for _, seed := range []string{
		"a,b\n1,2\n", "sep=;\r\na;\"b\r\n\"\"c\";'=d\r\n", "\xef\xbb\xbfa\tb\r\r12\" pipe\t\"x\" y",
		"\xff\xfea\x00|\x00b\x00", "title, here\na;b\n1,5; \"2\" \n\"open", "<html>", "sep=§\na§b", `"a\",b",c\,d`,
	} {
		f.Add([]byte(seed), "", false, false)
	}
	f.Fuzz(func(t *testing.T, data []byte, delimiter string, legacy, backslash bool) {
		opts := Options{Delimiter: delimiter}
		if legacy {
			opts.Encoding = "shift_jis"
		}
		if backslash {
			opts.Escape = "backslash"
		}
		file, err := open(data, opts)
		if err != nil {
			return
		}
		rows := checkPromises(t, file.Sheets[0])
		if d := file.Sheets[0].Delimiter; d != 0 && len(data) < 300 && utf8.Valid(data) {
			checkCuts(t, string(data), dialect{delimiter: string(d), quote: '"', backslash: backslash, escapeStated: backslash})
		}
		for _, row := range rows {
			for _, c := range row.Cells {
				if got := unescape(Escape(c.Text)); got != c.Text {
					t.Errorf("%q comes back as %q", c.Text, got)
				}
			}
		}
	})
}

// checkCuts requires that where a block ends has no bearing on the first row.
func checkCuts(t *testing.T, text string, d dialect) {
	whole := newRowParser(d)
	want, wantErr := whole.parse(text, true)
	for cut := range len(text) {
		p := newRowParser(d)
		n, err := p.parse(text[:cut], false)
		if n == 0 && err == nil {
			continue
		}
		if n != want || (err == nil) != (wantErr == nil) ||
			spell([]Row{{Cells: p.cells}}) != spell([]Row{{Cells: whole.cells}}) {
			t.Fatalf("cut at %d: %d, %v, %v; whole: %d, %v, %v", cut, n, p.cells, err, want, whole.cells, wantErr)
		}
	}
}

func FuzzXLSX(f *testing.F) {
	const shared = `<sst><si><t>a_x000D_&amp;</t></si><si><r><t>b</t></r><rPh><t>c</t></rPh></si></sst>`
	for code, rows := range map[string]string{
		`00000`:              `<row r="2"><c r="B2" s="1"><v>17</v></c><c t="s"><v>1</v></c></row>`,
		`"SKU-"000\-00;;@`:   `<row><c s="1"><v>1.7E+3</v></c><c t="b"><v>1</v></c><c t="e"><v>#N/A</v></c></row>`,
		`[$-409]d/m/yy h:mm`: `<row><c s="1"><v>46106.479166</v></c><c t="d"><v>2026-03-25T11:30:00+01:00</v></c></row>`,
		`[h]:mm`: `<row><c s="1"><f>A1</f><v/></c>` +
			`<c t="inlineStr"><is><t><![CDATA[x]]></t></is></c></row><!-- -->`,
	} {
		p := book(rows).edit(sheetPart, "</sheetData>", `</sheetData><mergeCells><mergeCell ref="A1:B2"/></mergeCells>`)
		f.Add(p[sheetPart], shared, code, p[workbookName], uint16(0), byte(0))
	}
	f.Fuzz(func(t *testing.T, sheet, shared, code, workbook string, at uint16, flip byte) {
		data := book("").with(sheetPart, sheet).with(stringsPart, shared).with(workbookName, workbook).formatted(code).zip(t)
		if at > 0 {
			data[int(at)%len(data)] ^= flip
		}
		checkFile(t, data)
	})
}

func FuzzJSONLines(f *testing.F) {
	f.Add(`"a\u00e9\\", "n": -1.50e+2,"l":[1,{"k":"]"},null],"b":true}` + "\r\n" + `{"n":0.10,"":{}}`)
	f.Fuzz(func(t *testing.T, rest string) {
		text := `{"a":` + rest
		rows := checkFile(t, []byte(text))
		lines := strings.Split(text, "\n")
		for _, row := range rows[min(len(rows), 1):] {
			var object map[string]json.RawMessage
			must(t, json.Unmarshal([]byte(lines[row.Number-1]), &object))
			for i, c := range row.Cells {
				var want string
				isString := json.Unmarshal(object[elementOrZero(rows[0].Cells, i).Text], &want) == nil
				if isString && c.Text != want {
					t.Fatalf("line %d has %q for %q", row.Number, c.Text, want)
				}
			}
		}
	})
}

func FuzzODS(f *testing.F) {
	for _, c := range odsCases {
		f.Add(odsTestStyles, odsTable(c.rows))
	}
	f.Fuzz(func(t *testing.T, styles, tables string) {
		checkFile(t, parts{"mimetype": "", "content.xml": odsContent(styles, tables)}.zip(t))
	})
}

// FuzzXLS changes the records, and overwrites a few bytes of the container's header, directory or table.
func FuzzXLS(f *testing.F) {
	for _, c := range xlsCases {
		f.Add(xlsStream(c.records...), uint16(0), []byte{})
	}
	f.Fuzz(func(t *testing.T, stream []byte, at uint16, patch []byte) {
		data := sheettest.Compound("Workbook", stream)
		const header, trailer = 512, 1536
		offset := int(at) % (header + trailer)
		if offset >= header {
			offset += len(data) - header - trailer
		}
		copy(data[max(offset, len(compoundSignature)):], patch)
		checkFile(t, data)
	})
}

func FuzzUnpack(f *testing.F) {
	f.Add(gzipped(f, "a,b\n1,2\n"), "")
	f.Add(parts{"a.csv": "a,b", "in/b.jsonl": `{"a":1}`}.zip(f), "b")
	f.Add(ods(f, odsTable(`<row><c n="1"/></row>`)), "")
	f.Fuzz(func(t *testing.T, data []byte, sheetName string) {
		packed, err := Unpack(bytes.NewReader(data), int64(len(data)), sheetName)
		if packed != nil {
			data, err = io.ReadAll(packed)
		}
		if err == nil {
			checkFile(t, data)
		} else if wording.FactsOf(err).Code == "" {
			t.Fatalf("%v has no code", err)
		}
	})
}

var spellings = map[Kind]*regexp.Regexp{
	Number: regexp.MustCompile(`^(0|-?[1-9]\d*|-?(0|[1-9]\d*)\.\d*[1-9])$`),
	Bool:   regexp.MustCompile(`^(TRUE|FALSE)$`),
	Time:   regexp.MustCompile(`^-?\d\d+:[0-5]\d:[0-5]\d(\.\d*[1-9])?$`),
}

// checkFile holds every sheet to its promises, and returns the first rows of the last.
func checkFile(t *testing.T, data []byte) (rows []Row) {
	file, err := open(data, Options{})
	if err != nil {
		if wording.FactsOf(err).Code == "" {
			t.Fatalf("%v has no code", err)
		}
		return nil
	}
	for _, s := range file.Sheets {
		rows = checkPromises(t, s)
	}
	return rows
}

// checkPromises reads the first rows of a sheet and holds them to what the types document.
func checkPromises(t *testing.T, s *Sheet) (rows []Row) {
	previous, cells := -1, 0
	for row, err := range s.Rows() {
		if err != nil && wording.FactsOf(err).Code == "" {
			t.Fatalf("%v has no code", err)
		}
		if err != nil || cells > 20_000 {
			break
		}
		if row.Number <= previous || len(row.Cells) > MaxColumns || row.Cells[len(row.Cells)-1].Kind == Blank {
			t.Fatalf("after row %d comes %v", previous, row)
		}
		for i, c := range row.Cells {
			if !isWellSpelled(c) || !utf8.ValidString(row.Link(i)) {
				t.Fatalf("row %d has %+v, shown as %q", row.Number, c, c.Shown())
			}
		}
		previous = row.Number
		cells += len(row.Cells)
		rows = append(rows, row.Clone())
	}
	return rows
}

func isWellSpelled(c Cell) bool {
	var err error
	switch c.Kind {
	case Date:
		_, err = time.Parse(time.DateOnly, c.Text)
	case Datetime:
		_, err = time.Parse("2006-01-02 15:04:05", strings.Replace(c.Text[:len(time.DateTime)], "T", " ", 1))
	case Number, Bool, Time:
		if !spellings[c.Kind].MatchString(c.Text) {
			return false
		}
	default:
	}
	return err == nil && utf8.ValidString(c.Shown()) && (c.Text == "") == (c.Kind == Blank)
}
