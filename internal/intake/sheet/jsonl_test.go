package sheet

import (
	"slices"
	"testing"

	"github.com/rowstep/rowstep/internal/wording"
)

func TestJSONLines(t *testing.T) {
	const text = "\ufeff" + `{"sku": "H-1", "n": 4.50, "tags": [ "a, b", 1.10, null, {"k": "]"} ]}` + "\r\n\n" +
		`{"n":12345678901234567890,"sku":"\u00e9\"\ud83d\ude00","ok":false, "tags":[]}` + "\n" +
		`{"sku":null}` + "\n" + `{"n":-1.5e-3,"sku":"'=1","more":{"a": 1}}`
	wantRows(t, []byte(text), Options{}, `0[sku][n][tags][ok][more] 1[H-1][4.50][["a, b",1.10,null,{"k":"]"}]] `+
		`3[é"😀][12345678901234567890][][FALSE] 5['=1][-0.0015][][][{"a":1}]`)

	rows, err := read([]byte(text), Options{})
	must(t, err)
	if items := rows[1].Cells[2].Items(); !slices.Equal(items, []string{"a, b", "1.10", `{"k":"]"}`}) {
		t.Errorf("the items are %q", items)
	}
	if price, long := rows[1].Cells[1], rows[2].Cells[1]; price.Text != "4.5" || long.Kind != Number || long.Rounded() {
		t.Errorf("the numbers are %+v and %+v", price, long)
	}
}

func TestJSONLinesRefusals(t *testing.T) {
	for second, want := range map[string]wording.Code{
		`{"a":12`: CodeInvalidJSON, `[1]`: CodeInvalidJSON, `{"a":1}{"a":2}`: CodeInvalidJSON,
		`{"a":1,"a":2}`: CodeInvalidJSON, `{"a":"\ud83d"}`: CodeInvalidJSON, "{\"a\":\"caf\xe9\"}": CodeWrongEncoding,
	} {
		err := wantRefusal(t, []byte("{\"a\":1}\n"+second), Options{}, "line 2 ")
		if facts := wording.FactsOf(err); facts.Code != want || facts.Values["line"] != "2" {
			t.Errorf("%s: %v has the facts %v", second, err, facts)
		}
	}
	_ = wantRefusal(t, []byte("[\n  {\"a\": 1}\n]"), Options{}, "JSON array", "one object on each line")
}
