package sheet

import (
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

func FuzzCSV(f *testing.F) {
	for _, seed := range []string{
		"a,b\n1,2\n", "sep=;\r\na;\"b\r\n\"\"c\";'=d\r\n", "\xef\xbb\xbfa\tb\r\r12\" pipe\t\"x\" y",
		"\xff\xfea\x00|\x00b\x00", "title, here\na;b\n1,5; \"2\" \n\"open", "<html>", "sep=§\na§b",
	} {
		f.Add([]byte(seed), "", false)
	}
	f.Fuzz(func(t *testing.T, data []byte, delimiter string, legacy bool) {
		opts := Options{Delimiter: delimiter}
		if legacy {
			opts.Encoding = "shift_jis"
		}
		file, err := open(data, opts)
		if err != nil {
			return
		}
		rows := checkPromises(t, file.Sheets[0])
		if d := file.Sheets[0].Delimiter; d != 0 && len(data) < 300 && utf8.Valid(data) {
			checkCuts(t, string(data), string(d))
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
func checkCuts(t *testing.T, text, delimiter string) {
	whole := newRowParser(dialect{delimiter: delimiter, quote: '"'})
	want, wantErr := whole.parse(text, true)
	for cut := range len(text) {
		p := newRowParser(dialect{delimiter: delimiter, quote: '"'})
		n, err := p.parse(text[:cut], false)
		if n == 0 && err == nil {
			continue
		}
		if n != want || (err == nil) != (wantErr == nil) || spell([]Row{{Cells: p.cells}}) != spell([]Row{{Cells: whole.cells}}) {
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
		`[h]:mm`:             `<row><c s="1"><f>A1</f><v/></c><c t="inlineStr"><is><t><![CDATA[x]]></t></is></c></row><!-- -->`,
	} {
		p := book(rows).edit(sheetPart, "</sheetData>", `</sheetData><mergeCells><mergeCell ref="A1:B2"/></mergeCells>`)
		f.Add(p[sheetPart], shared, code, p[workbookName], uint16(0), byte(0))
	}
	f.Fuzz(func(t *testing.T, sheet, shared, code, workbook string, at uint16, flip byte) {
		data := book("").with(sheetPart, sheet).with(stringsPart, shared).with(workbookName, workbook).formatted(code).zip(t)
		if at > 0 {
			data[int(at)%len(data)] ^= flip
		}
		if file, err := open(data, Options{}); err == nil {
			checkPromises(t, file.Sheets[0])
		}
	})
}

var spellings = map[Kind]*regexp.Regexp{
	Number: regexp.MustCompile(`^(0|-?[1-9]\d*|-?(0|[1-9]\d*)\.\d*[1-9])$`),
	Bool:   regexp.MustCompile(`^(TRUE|FALSE)$`),
	Time:   regexp.MustCompile(`^-?\d\d+:[0-5]\d:[0-5]\d$`),
}

// checkPromises reads a sheet as far as it goes and holds it to what the types document.
func checkPromises(t *testing.T, s *Sheet) []Row {
	rows, _ := collect(s)
	previous := 0
	for _, row := range rows {
		if row.Number <= previous || len(row.Cells) > MaxColumns || row.Cells[len(row.Cells)-1].Kind == Blank {
			t.Fatalf("after row %d comes %v", previous, row)
		}
		previous = row.Number
		for _, c := range row.Cells {
			if !isWellSpelled(c) {
				t.Fatalf("row %d has %+v, shown as %q", row.Number, c, c.Shown())
			}
		}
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
