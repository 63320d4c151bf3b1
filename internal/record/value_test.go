package record

import (
	"cmp"
	"encoding/json"
	"slices"
	"testing"
)

func TestLiteral(t *testing.T) {
	const refused = "refused"
	for typ, cases := range map[Type]map[string]string{
		Text:     {" a b ": "a b", " ": ""},
		Integer:  {"+007": "7", "-0": "0", "1.0": refused, "9223372036854775808": refused},
		Decimal:  {"12.50": "12.5", ".5": "0.5", "1e3": "1000", "-0.0": "0", "1,5": refused, "1e999999999": refused},
		Boolean:  {"TRUE": "true", "0": "false", "perhaps": refused},
		Date:     {"2026-03-25": "2026-03-25", "2026-02-30": refused, "25.3.2026": refused},
		Datetime: {"2026-03-25T11:30:00+01:00": "2026-03-25T11:30:00+01:00", "2026-03-25": refused},
	} {
		for text, want := range cases {
			got, err := typ.Literal(text)
			if err != nil {
				got = refused
			}
			if got != want {
				t.Errorf("%s %q is %q, want %q", typ, text, got, want)
			}
		}
	}
}

func TestCompare(t *testing.T) {
	for typ, rising := range map[Type][]string{
		Decimal:  {"-10", "-9.5", "-9", "-0.1", "0", "0.05", "0.5", "9", "9.01", "10"},
		Date:     {"1999-12-31", "2026-03-25"},
		Datetime: {"2026-03-25T12:00:00+02:00", "2026-03-25T11:00:00Z", "2026-03-25T11:00:00.5Z"},
	} {
		for i, a := range rising {
			for j, b := range rising {
				if got := typ.Compare(a, b); got != cmp.Compare(i, j) {
					t.Errorf("comparing %s with %s gives %d", a, b, got)
				}
			}
		}
	}
}

func TestSplitList(t *testing.T) {
	for text, want := range map[string][]string{" a | b c||": {"a", "b c"}, "a\x1fb": {"a b"}, " | ": nil} {
		if got := Elements(SplitList(text, "|")); !slices.Equal(got, want) {
			t.Errorf("%q has the elements %q, want %q", text, got, want)
		}
	}
}

func TestLayoutFormat(t *testing.T) {
	const golden = `{"sheet":"Data","headers":["Parts"],"columns":[` +
		`{"name":"parts","title":"Parts","type":"list","separator":",","default":"a","cell":0,"present":true}],` +
		`"key":[0],"steered":[0]}`
	parts := Column{Name: "parts", Title: "Parts", Type: List, Separator: ",", Default: "a", Present: true}
	got, err := json.Marshal(Layout{"Data", []string{"Parts"}, []Column{parts}, []int{0}, []int{0}})
	if err != nil || string(got) != golden {
		t.Errorf("the layout is stored as %s; error %v", got, err)
	}
}
