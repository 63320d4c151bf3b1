package spec_test

import (
	"fmt"
	"reflect"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/importer/spec"
	"github.com/rowstep/rowstep/internal/plan"
)

func load(t *testing.T, file string) *importer.Importer {
	t.Helper()
	imp, err := spec.Parse("test.yaml", []byte(file))
	if err != nil {
		t.Fatal(err)
	}
	return imp
}

const everySetting = `---
name: parts
introduction: |
  Größen in mm.
  One row each.
database: ${NOT_SET_ANYWHERE}
key: [sku]
group_by: sku
unknown_columns: refuse
expiry: 48h
columns:
  - name: sku
    title: 2026
    aliases: [Item no, no]
    required: true
    fill_down: true
    pattern: '\d+'
    allowed: [007, 1.10, 0x1F, 1_000, 7]
    default: 007
    hint: "Digits: all of them"
    example: 1.10
  - &money {name: price, type: decimal, min: 0.10000000000000000001, max: 123456789012345678901234567890}
  - {<<: *money, name: cost, min: }
  - {name: due, type: date, min: 2026-03-25}
  - {name: parts, type: list, separator: "|", element: '(?P<sku>\d+)x', references: sku, max: 3}
  - note
workflow:
  - http: {url: "${NOT_SET_ANYWHERE}/{sku}", rate: 5/10s}
    attempts: 2
    backoff: 250ms
    timeout: 3s
    concurrency: 1
    item_size: 10
`

func TestAFileSaysWhatGoSays(t *testing.T) {
	const huge = "123456789012345678901234567890"
	inGo, err := importer.New(importer.Config[struct{}]{
		Name: "parts", Key: []string{"sku"}, GroupBy: "sku",
		Workflow: []importer.Step[struct{}]{{Name: "build", Action: importer.Action(
			plan.NewAction(func(*plan.Plan, *plan.Step) error { return nil }))}},
		Columns: []importer.Column{
			{Name: "sku", Title: "2026", Aliases: []string{"Item no", "no"}, Required: true, FillDown: true, Pattern: `\d+`,
				Allowed: []string{"007", "1.10", "0x1F", "1_000", "7"}, Default: "007",
				Hint: "Digits: all of them", Example: "1.10"},
			{Name: "price", Type: importer.Decimal, Min: "0.10000000000000000001", Max: huge},
			{Name: "cost", Type: importer.Decimal, Max: huge},
			{Name: "due", Type: importer.Date, Min: "2026-03-25"},
			{Name: "parts", Type: importer.List, Separator: "|", Element: `(?P<sku>\d+)x`, References: "sku", Max: "3"},
			{Name: "note"},
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(everySetting)
	for _, file := range []string{everySetting, savedOnWindows(everySetting), utf16} {
		p, want := plan.Of(load(t, file)), plan.Of(inGo)
		for i := range p.Columns {
			p.Columns[i].ReadOnce = false // only the file's step reads any
		}
		if !reflect.DeepEqual(p.Columns, want.Columns) || !reflect.DeepEqual(p.Key, want.Key) || p.GroupBy != want.GroupBy {
			t.Errorf("got  %+v\nwant %+v", p.Columns, want.Columns)
		}
		if p.Introduction != "Größen in mm.\nOne row each.\n" || p.UnknownColumns != plan.RefuseUnknown ||
			p.Expiry != 48*time.Hour {
			t.Errorf("got %q, %s, %s", p.Introduction, p.UnknownColumns, p.Expiry)
		}
		s := p.Steps[0]
		got := fmt.Sprintln(s.Name, s.Attempts, s.Backoff, s.Timeout, s.Concurrency, s.ItemSize, s.Rate)
		if got != "build 2 250ms 3s 1 10 {5 10s}\n" {
			t.Error(got)
		}
	}
}
