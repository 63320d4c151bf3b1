package sheet

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/rowstep/rowstep/internal/dev/seeded"
	"github.com/rowstep/rowstep/internal/wording"
)

func utf16Text(t *testing.T, order unicode.Endianness, text string) string {
	t.Helper()
	encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	must(t, err)
	return encoded
}

func TestEveryWayOfSavingACSVReadsAlike(t *testing.T) {
	encodings := map[string]func(string) string{
		"plain":    func(s string) string { return s },
		"BOM":      func(s string) string { return "\ufeff" + s },
		"UTF-16LE": func(s string) string { return utf16Text(t, unicode.LittleEndian, s) },
		"UTF-16BE": func(s string) string { return utf16Text(t, unicode.BigEndian, s) },
	}
	const clean = "Prices for March\n\nSKU,Name,Price\nA-1,\"Café, noir\",4\nA-2\n,,\nA-3,12\" pipe,\n"
	for _, delimiter := range Delimiters {
		for _, end := range []string{"\n", "\r\n", "\r"} {
			for _, sep := range []string{"", "sep=,\n"} {
				for name, encode := range encodings {
					text := strings.NewReplacer(", ", ", ", ",", string(delimiter), "\n", end).Replace(sep + clean)
					t.Run(fmt.Sprintf("%q %q %q %s", delimiter, end, sep, name), func(t *testing.T) {
						const want = `1[Prices for March] 3[SKU][Name][Price] 4[A-1][Café, noir][4] 5[A-2] 7[A-3][12" pipe]`
						wantRows(t, []byte(encode(text)), Options{}, want)
						wantRows(t, []byte(encode(strings.TrimSuffix(text, end))), Options{}, want)
					})
				}
			}
		}
	}
}

func TestDelimiterIsFound(t *testing.T) {
	for name, c := range map[string]struct {
		text string
		want rune
	}{
		"decimal commas":                {"a;b;c\nx;1,5;2,5\ny;3,5;4,5\n", ';'},
		"commas in title and data":      {"Prices, March\nBy sales, north\na;b\nx;1,5\ny;2,5\n", ';'},
		"lists in every row":            {"sku,parts\nK,a|b|c|d\nL,e|f|g|h\n", ','},
		"semicolons in a list":          {"sku,tags\nK,a;b;c\nL,d;e;f\n", ','},
		"comma in the header too":       {"name;price, EUR\nx;1,5\ny;2,5\n", ';'},
		"title with another":            {"North | South\na,b\n1,2\n", ','},
		"footer":                        {"a;b\n1;2\nprinted by sales, page 1, of 1\n", ';'},
		"quoted rivals":                 {"\"a;x;y\",b\n\"1;\n2;3\",2\n", ','},
		"inch marks":                    {"a\tb\n12\" x, y\t2\n3\t4\n", '\t'},
		"header alone":                  {"a;b;c, d", ';'},
		"one column":                    {"sku\nA\nB\n", ','},
		"no header, decimal commas":     {"x;1,5\ny;2,5\n", ';'},
		"no header, more commas":        {"Hinge, small;12,50;0,25\nLatch,long;3,75;1,5\n", ';'},
		"no header, tabs":               {"Hinge, small, zinc\t12,50\n", '\t'},
		"no header, numbers and a list": {"1,2,3,a;b\n4,5,6,c;d\n", ','},
		"spaces after commas":           {"sku, name\nA, Hinge\n", ','},
		"quoted sep line":               {"\"sep=:\"\na:b,c\n", ':'},
	} {
		f, err := open([]byte(c.text), Options{})
		must(t, err)
		if got := f.Sheets[0].Delimiter; got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestCSVFields(t *testing.T) {
	for name, c := range map[string]struct {
		text, want string
		opts       Options
	}{
		"line ends stay inside quotes": {text: "a,\"x\r\ny\nz\r\"\r\nb,c", want: "1[a][x\r\ny\nz\r] 2[b][c]"},
		"doubled quotes":               {text: `"ha ""ha""","""",""`, want: `1[ha "ha"]["]`},
		"quotes as part of the text":   {text: `"Acme" brand,"a" or "b",5' 3"`, want: `1["Acme" brand]["a" or "b"][5' 3"]`},
		"spaces around quotes":         {text: `a, "b, c" , d`, want: `1[a][b, c][ d]`},
		"escaped formulas":             {text: `'=1+1,''=2,'-x,'tis,'-5`, want: `1[=1+1]['=2][-x]['tis][-5]`},
		"a true replacement character": {text: "a\ufffd,b", want: "1[a\ufffd][b]"},
		"named delimiter":              {text: "a,b\tc", want: "1[a,b][c]", opts: Options{Delimiter: "tab"}},
		"wide delimiter":               {text: "a§b©§c", want: "1[a][b©][c]", opts: Options{Delimiter: "§"}},
		"option overrules sep":         {text: "sep=;\na;b|c", want: "1[a;b][c]", opts: Options{Delimiter: "|"}},
		"named encoding":               {text: "caf\xe9,\x80", want: "1[café][€]", opts: Options{Encoding: "Windows-1252"}},
		"BOM overrules encoding":       {text: "\ufeffcafé", want: "1[café]", opts: Options{Encoding: "latin1"}},
		"UTF-16 by name":               {text: "a\x00;\x00b\x00", want: "1[a][b]", opts: Options{Encoding: "utf-16le"}},
		"nothing but a BOM":            {text: "\ufeff", want: ""},
	} {
		t.Run(name, func(t *testing.T) { wantRows(t, []byte(c.text), c.opts, c.want) })
	}
}

func TestALineSaysHowItEnds(t *testing.T) {
	rows, err := read([]byte("a,b,,\nc"), Options{})
	must(t, err)
	if len(rows[0].Cells) != 2 || rows[0].Fields != 4 || rows[1].Fields != 1 ||
		rows[0].Unterminated || !rows[1].Unterminated {
		t.Errorf("got %+v", rows)
	}
}

func TestCSVRefusals(t *testing.T) {
	for name, c := range map[string]struct {
		text  string
		opts  Options
		words []string
	}{
		"open quote":                {"a,b\n\"x\ny\",1\n2,\"oops\n3,4\n", Options{}, []string{"line 4 ", "never closed"}},
		"closed by a later field":   {"a,b\r1,\"oops\r2,3\r4,\"fine\"\r", Options{}, []string{"line 2 ", "never closed"}},
		"closed on the same line":   {"sep=,\n\"oops,1,\"fine\"\n", Options{}, []string{"line 2 ", "never closed"}},
		"quote not doubled":         {"a,b\n\"12\" pipe\",1\n", Options{}, []string{"line 2 ", "twice"}},
		"not UTF-8":                 {"a,b\n1,\"x\ncaf\xe9\"\n", Options{}, []string{"line 3 ", "encoding=windows-1252"}},
		"not UTF-8 after a BOM":     {"\ufeffa\ncaf\xe9", Options{}, []string{"line 2 ", "encoding=windows-1252"}},
		"not UTF-8, though named":   {"a\ncaf\xe9", Options{Encoding: "utf-8"}, []string{"line 2 "}},
		"not UTF-8, far down":       {strings.Repeat("é,b\r\n", 50_000) + "\xe9", Options{}, []string{"line 50001 "}},
		"not the named encoding":    {"a\n\x81\x20", Options{Encoding: "shift_jis"}, []string{"line 2 ", "shift_jis"}},
		"UTF-16 without a BOM":      {"a\x00,\x00b\x00", Options{}, []string{"encoding=utf-16le"}},
		"unknown encoding":          {"a", Options{Encoding: "klingon"}, []string{"klingon", "windows-1252"}},
		"delimiter of two letters":  {"a", Options{Delimiter: "ab"}, []string{"delimiter=", "one character"}},
		"delimiter that is a quote": {"a", Options{Delimiter: `"`}, []string{"delimiter="}},
		"unknown quote":             {"a", Options{Quote: "curly"}, []string{"quote=curly", "double, single or none"}},
		"unknown escape":            {"a", Options{Escape: "caret"}, []string{"escape=caret"}},
		"empty":                     {"", Options{}, []string{"empty"}},
	} {
		t.Run(name, func(t *testing.T) { _ = wantRefusal(t, []byte(c.text), c.opts, c.words...) })
	}
}

func TestQuotingStyles(t *testing.T) {
	const stray = "sku\tname\tn\nA\t\"Open\t1\nB\tHook\t2\nC\tPipe 12\"\t3\n"
	for name, c := range map[string]struct {
		text    string
		refusal wording.Code // without the options
		opts    Options
		want    string
	}{
		"backslash":                    {`"a 12\" b","c"`, CodeBackslashQuote, Options{Escape: "backslash"}, `1[a 12" b][c]`},
		"backslash pair":               {`x,"a \"b\" c"`, CodeBackslashQuote, Options{Escape: "backslash"}, `1[x][a "b" c]`},
		"backslash at the end":         {"\"3\\\"\",b\nc,d", CodeBackslashQuote, Options{Escape: `\`}, `1[3"][b] 2[c][d]`},
		"backslash before a delimiter": {`"3\", b",c`, CodeBackslashQuote, Options{Escape: "backslash"}, `1[3", b][c]`},
		"backslash that is text":       {`"C:\a\" x,b`, CodeBackslashQuote, Options{Escape: "none"}, `1["C:\a\" x][b]`},
		"folder":                       {`"C:\a\",b`, "", Options{}, `1[C:\a\][b]`},
		"JSON in a field":              {`"{""a"":""\""""}",b`, "", Options{}, `1[{"a":"\""}][b]`},
		"database dump": {"a\\,b,\\N,c\\\\,d\\\ne\nf", "", Options{Escape: "backslash"},
			"1[a,b][\\N][c\\][d\ne] 2[f]"},
		"single quotes": {`'a;b','it''s',"c"`, "", Options{Quote: "single"}, `1[a;b][it's]["c"]`},
		"stray": {
			stray, CodeStrayQuote, Options{Quote: "none"},
			`1[sku][name][n] 2[A]["Open][1] 3[B][Hook][2] 4[C][Pipe 12"][3]`,
		},
		"meant":         {"a,b\nA,\"x\ny,z\"\n", CodeStrayQuote, Options{Quote: "double"}, "1[a][b] 2[A][x\ny,z]"},
		"stray, spaced": {"a, b\nA, \"x\nB, 2\"\n", CodeStrayQuote, Options{Quote: "none"}, `1[a][ b] 2[A][ "x] 3[B][ 2"]`},
		"never closed":  {"a,b\n\"x,1\n", CodeUnclosedQuote, Options{Quote: "none"}, `1[a][b] 2["x][1]`},
		"address":       {"a,b\nA,\"1 Elm St\nDover, DE 19901\"\n", "", Options{}, "1[a][b] 2[A][1 Elm St\nDover, DE 19901]"},
		"all quoted":    {"a,b\n\"A\",\"x\ny,z\"\n", "", Options{}, "1[a][b] 2[A][x\ny,z]"},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := read([]byte(c.text), Options{}); wording.FactsOf(err).Code != c.refusal {
				t.Errorf("without options: %v, want the code %q", err, c.refusal)
			}
			wantRows(t, []byte(c.text), c.opts, c.want)
		})
	}
}

func TestEscape(t *testing.T) {
	for text, want := range map[string]string{
		"=1+1": "'=1+1", "+31 6": "'+31 6", "@x": "'@x", "-1+1": "'-1+1", " =1": "' =1", "\t=1": "'\t=1", "'=1": "''=1",
		"-12.5": "-12.5", "-1 234,5": "-1 234,5", "-": "-", "a=b": "a=b", "'-5": "''-5",
		"'tis": "'tis", "": "",
	} {
		if got := Escape(text); got != want || unescape(got) != text {
			t.Errorf("Escape(%q) = %q, want %q; back: %q", text, got, want, unescape(got))
		}
	}
}

// failingReader fails from an offset on.
type failingReader struct {
	data []byte
	from int64
}

func (r failingReader) ReadAt(p []byte, offset int64) (int, error) {
	if offset+int64(len(p)) > r.from {
		return 0, io.ErrUnexpectedEOF
	}
	return bytes.NewReader(r.data).ReadAt(p, offset)
}

func TestAReadErrorIsNotTheEndOfTheFile(t *testing.T) {
	data := bytes.Repeat([]byte("a,b\n"), 200_000)
	f, err := Open(failingReader{data, 500_000}, int64(len(data)), Options{})
	must(t, err)
	if _, err := collect(f.Sheets[0]); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %v", err)
	}
}

func TestCSVReadsWhatEncodingCSVWrites(t *testing.T) {
	field := rapid.StringOfN(rapid.SampledFrom([]rune("ab é😀\",;|\t\r\n")), 1, 12, -1)
	seeded.Check(t, func(t *rapid.T) {
		table := rapid.SliceOfN(rapid.SliceOfN(field, 1, 5), 1, 6).Draw(t, "table")
		var buf bytes.Buffer
		// The padding puts the end of the first block somewhere in the table.
		buf.WriteString(strings.Repeat("x", blockSize-rapid.IntRange(1, 150).Draw(t, "cut")) + "\n")
		w := csv.NewWriter(&buf)
		w.Comma = rapid.SampledFrom([]rune(Delimiters)).Draw(t, "delimiter")
		must(t, w.WriteAll(table))

		rows, err := read(buf.Bytes(), Options{Delimiter: string(w.Comma)})
		must(t, err)
		if !slices.EqualFunc(rows[1:], table, func(row Row, want []string) bool {
			return slices.EqualFunc(row.Cells, want, func(c Cell, text string) bool { return c.Text == text })
		}) {
			t.Fatalf("read %q", spell(rows[1:]))
		}
	})
}
