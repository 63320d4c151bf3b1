package scope_test

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/plan/scope"
	"github.com/rowstep/rowstep/internal/record"
)

var sample = &plan.Plan{
	GroupBy: -1,
	Columns: []plan.Column{
		{Name: "sku", Title: "Item no", Type: record.Text},
		{Name: "price", Type: record.Decimal},
		{Name: "stock", Type: record.Integer, Default: "7"},
		{Name: "active", Type: record.Boolean},
		{Name: "due", Type: record.Date},
		{Name: "seen", Type: record.Datetime},
		{Name: "parts", Type: record.List, Element: regexp.MustCompile(`(?P<sku>\w+)(?:\*(?P<qty>\w+))?`)},
		{Name: "note", Type: record.Text},
	},
	Steps: []*plan.Step{{Name: "build", Outputs: []string{"id", "sku"}}},
}

// callWith returns a record with a row for each "name=value name=value". The file lacks the column note.
func callWith(t *testing.T, rows ...string) *plan.Call {
	t.Helper()
	imp := &plan.Import{Plan: sample, ID: "01K", Tenant: "acme", Params: map[string]string{"floor": "9.50"}}
	layout := sample.Layout()
	layout.Columns[sample.Column("note")].Present = false
	if err := imp.Bind(layout); err != nil {
		t.Fatal(err)
	}
	c := &plan.Call{Item: &plan.Item{Import: imp}, Record: &record.Record{}, Earlier: &outcome.Outcome{
		RecordID: "r-1",
		Outputs: []outcome.Output{{Name: "id", Type: record.Integer, Value: "41"},
			{Name: "sku", Type: record.Text, Value: "stored"}},
	}}
	for i, cells := range rows {
		values := make([]string, len(sample.Columns))
		for cell := range strings.FieldsSeq(cells) {
			name, value, _ := strings.Cut(cell, "=")
			values[sample.Column(name)] = record.SplitList(value, "|")
		}
		c.Record.Rows = append(c.Record.Rows, record.Row{Number: i + 2, Values: values})
	}
	return c
}

func newScope(t *testing.T, each string) *scope.Scope {
	t.Helper()
	s, err := scope.New(sample, &plan.Step{}, each)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestNames(t *testing.T) {
	c := callWith(t, "sku=A parts=x*2|y", "sku=B stock=1")
	for _, tc := range []struct{ each, name, want string }{
		{"", "sku", "A"},
		{"", "output.sku", "stored"},
		{"", "id", "41"},
		{"", "record_id", "r-1"},
		{"", "import.id", "01K"},
		{"", "import.tenant", "acme"},
		{"", "params.floor", "9.50"},
		{"", "params.unset", ""},
		{"parts", "item", "x*2,y"},
		{"parts", "item.qty", "2,"},
		{"parts", "index", "1,2"},
		{"rows", "sku", "A,B"},
		{"rows", "stock", "7,1"},
		{"rows", "row", "2,3"},
	} {
		s := newScope(t, tc.each)
		ref, err := s.Ref(tc.name)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for at := range s.Each(c) {
			got = append(got, ref.Get(at).Text)
		}
		if strings.Join(got, ",") != tc.want {
			t.Errorf("each %q: %s = %q, want %q", tc.each, tc.name, got, tc.want)
		}
	}
}

func TestAbsentBlankAndDefault(t *testing.T) {
	at := scope.Record(callWith(t, "sku=A"))
	for name, want := range map[string][2]bool{"sku": {false, true}, "price": {}, "stock": {}, "note": {true, false}} {
		ref, _ := newScope(t, "").Ref(name)
		if got := [2]bool{ref.Absent(at.Import), ref.Given(at)}; got != want {
			t.Errorf("%s: absent, given = %v, want %v", name, got, want)
		}
	}
	if places := slices.Collect(newScope(t, "parts").Each(at.Call)); len(places) != 0 {
		t.Errorf("a blank list has %d elements", len(places))
	}
}

func TestUnknownNames(t *testing.T) {
	for _, tc := range []struct{ each, name, want string }{
		{"", "prise", `did you mean "price"?`},
		{"", "item_no", `did you mean "sku"?`},
		{"", "item", "it needs each"},
		{"rows", "item", "name the row's columns"},
		{"parts", "item.qyt", `did you mean "item.qty"?`},
		{"", "warehouse", "the names here are sku, price,"},
		{"sku", "", "is not a list"},
		{"part", "", `did you mean "parts"?`},
	} {
		s, err := scope.New(sample, &plan.Step{}, tc.each)
		if err == nil {
			_, err = s.Ref(tc.name)
		}
		if _, ok := errors.AsType[*scope.Error](err); !ok || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("each %q, name %q: %v, want %s", tc.each, tc.name, err, tc.want)
		}
	}
	if _, err := scope.OfImport(sample).Ref("sku"); !strings.Contains(fmt.Sprint(err), "no row here") {
		t.Errorf("a column outside a step: %v", err)
	}
	afterGo, _ := scope.New(sample, &plan.Step{AnyOutputs: true}, "")
	if ref, err := afterGo.Ref("warehouse"); err != nil || ref.Kind != scope.Output {
		t.Errorf("an output of a Go step: %+v, %v", ref, err)
	}
}

func TestColumnNamedLikeTheElement(t *testing.T) {
	p := &plan.Plan{Columns: []plan.Column{{Name: "item", Type: record.Text}, {Name: "tags", Type: record.List}}}
	for each, ambiguous := range map[string]bool{"": false, "rows": false, "tags": true} {
		s, _ := scope.New(p, &plan.Step{}, each)
		if _, err := s.Ref("item"); (err != nil) != ambiguous {
			t.Errorf("each %q: %v", each, err)
		}
	}
}

func TestReadingDoesNotAllocate(t *testing.T) {
	c, s := callWith(t, "sku=A price=2.5 parts=x|y|z"), newScope(t, "parts")
	item, _ := s.Ref("item")
	when, _ := s.When(`price > 0 and item != "y"`)
	var size int
	allocs := testing.AllocsPerRun(100, func() {
		for at := range s.Each(c) {
			if holds, _ := when.Holds(at); holds {
				size += len(item.Get(at).Text)
			}
		}
	})
	if allocs != 0 || size == 0 {
		t.Errorf("%v allocations for a record, %d bytes read", allocs, size)
	}
}
