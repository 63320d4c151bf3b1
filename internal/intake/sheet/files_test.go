package sheet

import (
	"archive/zip"
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/rowstep/rowstep/internal/wording"
)

// parts are the files of a workbook, by name.
type parts map[string]string

const (
	sheetPart     = "xl/worksheets/sheet1.xml"
	stringsPart   = "xl/sharedStrings.xml"
	stylesName    = "xl/styles.xml"
	workbookName  = "xl/workbook.xml"
	relationsName = "xl/_rels/workbook.xml.rels"
	relationTypes = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
)

// book returns the least that makes a workbook with these row elements.
func book(rows string) parts {
	return parts{
		"_rels/.rels": `<Relationships><Relationship Id="a" Type="` + relationTypes +
			`/officeDocument" Target="xl/workbook.xml"/></Relationships>`,
		workbookName: `<workbook xmlns:r="` + relationTypes + `"><sheets><sheet name="Data" r:id="s1"/></sheets></workbook>`,
		relationsName: `<Relationships><Relationship Id="s1" Type="` + relationTypes +
			`/worksheet" Target="worksheets/sheet1.xml"/></Relationships>`,
		sheetPart: `<?xml version="1.0"?><worksheet><dimension ref="A1"/><sheetData>` + rows + `</sheetData></worksheet>`,
	}
}

func (p parts) with(name, content string) parts {
	p[name] = content
	return p
}

func (p parts) edit(name, old, replacement string) parts {
	return p.with(name, strings.ReplaceAll(p[name], old, replacement))
}

// formatted gives style 1 the number format.
func (p parts) formatted(code string) parts {
	code = strings.NewReplacer(`&`, "&amp;", `"`, "&quot;", `<`, "&lt;").Replace(code)
	return p.with(stylesName, `<styleSheet><numFmts><numFmt numFmtId="164" formatCode="`+code+`"/></numFmts>`+
		`<cellStyleXfs><xf numFmtId="14"/></cellStyleXfs>`+
		`<cellXfs><xf numFmtId="0"/><xf numFmtId="164"/><xf numFmtId="14"/></cellXfs></styleSheet>`)
}

// zip stores the parts uncompressed, so that a test can damage their text.
func (p parts) zip(tb testing.TB) []byte {
	tb.Helper()
	var buf bytes.Buffer
	z := zip.NewWriter(&buf)
	for _, name := range slices.Sorted(maps.Keys(p)) {
		w, err := z.CreateHeader(&zip.FileHeader{Name: name})
		must(tb, err)
		_, err = w.Write([]byte(p[name]))
		must(tb, err)
	}
	must(tb, z.Close())
	return buf.Bytes()
}

type failer interface {
	Helper()
	Fatal(args ...any)
}

func must(f failer, err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func open(data []byte, opts Options) (*File, error) {
	return Open(bytes.NewReader(data), int64(len(data)), opts)
}

// read returns the rows of a file's first sheet.
func read(data []byte, opts Options) ([]Row, error) {
	f, err := open(data, opts)
	if err != nil {
		return nil, err
	}
	return collect(f.Sheets[0])
}

func collect(s *Sheet) (rows []Row, _ error) {
	for row, err := range s.Rows() {
		if err != nil {
			return rows, err
		}
		rows = append(rows, row.Clone())
	}
	return rows, nil
}

// spell writes rows as 1[a][b] 3[][c].
func spell(rows []Row) string {
	var s strings.Builder
	for _, row := range rows {
		fmt.Fprintf(&s, " %d", row.Number)
		for _, c := range row.Cells {
			s.WriteString("[" + c.Shown() + "]")
		}
	}
	return strings.TrimSpace(s.String())
}

func wantRows(t *testing.T, data []byte, opts Options, want string) {
	t.Helper()
	rows, err := read(data, opts)
	if got := spell(rows); err != nil || got != want {
		t.Errorf("got %.300q, %v\nwant %.300q", got, err, want)
	}
}

// spellDetails is spell with all else that a row and its cells say: 2 hidden[a struck].
func spellDetails(rows []Row) string {
	var s strings.Builder
	note := func(holds bool, words string) {
		if holds {
			s.WriteString(" " + words)
		}
	}
	for _, row := range rows {
		fmt.Fprintf(&s, " %d", row.Number)
		note(row.Filtered && row.Hidden, "filtered")
		note(!row.Filtered && row.Hidden, "hidden")
		for i, c := range row.Cells {
			s.WriteString("[" + c.Shown())
			note(c.Fault() != "" && c.FaultCode() != "", "faulty")
			note(c.Struck, "struck")
			note(c.FromAbove, "from above")
			note(c.Across > 0, fmt.Sprintf("and %d more", c.Across))
			note(c.Percent(), "percent")
			note(c.Grouped(), "grouped")
			note(c.PartialDate(), "partial")
			note(row.Link(i) != "", "to "+row.Link(i))
			s.WriteString("]")
		}
	}
	return strings.TrimSpace(s.String())
}

func wantDetails(t *testing.T, data []byte, want string) {
	t.Helper()
	rows, err := read(data, Options{})
	if got := spellDetails(rows); err != nil || got != want {
		t.Errorf("got %q, %v\nwant %q", got, err, want)
	}
}

func wantSheets(t *testing.T, data []byte, want string) {
	t.Helper()
	f, err := open(data, Options{})
	must(t, err)
	var sheets []string
	for _, s := range f.Sheets {
		rows, err := collect(s)
		must(t, err)
		name := s.Name
		if s.Hidden {
			name += " hidden"
		}
		sheets = append(sheets, strings.TrimSpace(name+": "+spell(rows)))
	}
	if got := strings.Join(sheets, " | "); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

// wantNoRows requires a file to be refused before its first row.
func wantNoRows(t *testing.T, data []byte) {
	t.Helper()
	if rows, err := read(data, Options{}); len(rows) > 0 || wording.FactsOf(err).Code != CodeDamaged {
		t.Fatalf("%d bytes are read as %.200q, %v", len(data), spell(rows), err)
	}
}

func wantRefusal(t *testing.T, data []byte, opts Options, words ...string) error {
	t.Helper()
	rows, err := read(data, opts)
	if err == nil {
		t.Fatalf("read as %.200q", spell(rows))
	}
	if wording.FactsOf(err).Code == "" {
		t.Errorf("%q has no code", err)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("%q does not say %q", err, word)
		}
	}
	return err
}
