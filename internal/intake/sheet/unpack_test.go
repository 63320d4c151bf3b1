package sheet

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/rowstep/rowstep/internal/wording"
)

func gzipped(tb testing.TB, text string) []byte {
	var buf bytes.Buffer
	w := gzip.NewWriter(&buf)
	_, err := io.WriteString(w, text)
	must(tb, errors.Join(err, w.Close()))
	return buf.Bytes()
}

// unpack returns what comes out and then the worksheet to look for, or "as it is".
func unpack(data []byte, sheetName string) (string, error) {
	packed, err := Unpack(bytes.NewReader(data), int64(len(data)), sheetName)
	if packed == nil {
		return "as it is", err
	}
	content, err := io.ReadAll(packed)
	return strings.TrimSpace(string(content) + " " + packed.Sheet), err
}

func TestUnpack(t *testing.T) {
	several := parts{"in/a.csv": "A", "b.csv": "B", "c.xlsx": "C"}.zip(t)
	for name, c := range map[string]struct {
		data        []byte
		sheet, want string
	}{
		"CSV":               {[]byte("a,b"), "", "as it is"},
		"xlsx":              {book("").zip(t), "", "as it is"},
		"ods":               {ods(t, ""), "", "as it is"},
		"gzip":              {gzipped(t, "A"), "Data", "A Data"},
		"gzips joined":      {append(gzipped(t, "A"), gzipped(t, "B")...), "", "AB"},
		"one file":          {parts{"export": "A"}.zip(t), "Data", "A Data"},
		"among attachments": {parts{"a.csv": "A", "__MACOSX/._a.csv": "", "README.txt": "", "a.jpg": ""}.zip(t), "", "A"},
		"by path":           {several, "in/a.csv", "A"},
		"by name":           {several, "A.csv", "A"},
		"by stem":           {several, "b", "B"},
		"with a worksheet":  {several, "c.xlsx/Data", "C Data"},
	} {
		if got, err := unpack(c.data, c.sheet); got != c.want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, c.want)
		}
	}
	for _, name := range []string{"", "d.csv"} {
		_, err := unpack(several, name)
		choice, ok := errors.AsType[*ChoiceError](err)
		if !ok || !slices.Equal(choice.Names, []string{"b.csv", "c.xlsx", "in/a.csv"}) ||
			wording.FactsOf(err).Code != CodeSeveralFiles {
			t.Errorf("sheet %q: %v", name, err)
		}
	}
}

func TestAnArchiveThatIsCutOffOrChangedIsRefused(t *testing.T) {
	const text = "sku,price\nA,12345\n"
	for _, data := range [][]byte{gzipped(t, text), parts{"a.csv": text}.zip(t)} {
		for cut := 4; cut < len(data); cut++ {
			if got, err := unpack(data[:cut], ""); wording.FactsOf(err).Code != CodeDamaged {
				t.Errorf("cut at %d: %q, %v", cut, got, err)
			}
			changed := bytes.Clone(data)
			changed[cut] ^= 0x10
			if got, err := unpack(changed, ""); err == nil && got+"\n" != text {
				t.Errorf("changed at %d: %q", cut, got)
			}
		}
	}
}

func TestTheLimitHoldsForWhatComesOut(t *testing.T) {
	packed := &Packed{content: strings.NewReader("ab"), size: MaxFileBytes - 1}
	if _, err := io.ReadAll(packed); !errors.Is(err, ErrTooLarge) {
		t.Errorf("got %v", err)
	}
	_ = wantRefusal(t, gzipped(t, "a"), Options{}, "inside an archive")
}
