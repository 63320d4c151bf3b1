package importer_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/rowstep/rowstep/importer"
)

func declare[T any](change func(*importer.Config[T])) error {
	config := importer.Config[T]{Name: "parts", Run: func(context.Context, *importer.Row[T]) error { return nil }}
	if change != nil {
		change(&config)
	}
	_, err := importer.New(config)
	return err
}

func wantMention(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

func TestWrongTagNamesItsField(t *testing.T) {
	wantMention(t, declare[struct {
		SKU string `sheet:"SKU,requird"`
	}](nil), `field SKU: unknown option "requird" in the sheet tag; did you mean "required"`)
	wantMention(t, declare[struct {
		Sizes map[string]int `sheet:"Sizes"`
	}](nil), "field Sizes: type map[string]int fits no column")
	wantMention(t, declare[struct {
		Qty uint8 `sheet:"Qty" default:"300"`
	}](nil), `field Qty: column "qty": default:`)
	wantMention(t, declare[struct {
		Qty int `sheet:"Qty" min:"5" max:"1"`
	}](nil), `field Qty: column "qty": min: 5 is more than max`)
	wantMention(t, declare[struct {
		Code string `sheet:"Code" pattern:"("`
	}](nil), `field Code: column "code": pattern:`)
	wantMention(t, declare[struct {
		Parts []string `sheet:"Parts,references"`
	}](nil), `field Parts: column "parts": references: needs the importer to have a key`)
	wantMention(t, declare[struct {
		Name  string `sheet:"Name"`
		Label string `sheet:"Label" aliases:"NAME"`
	}](nil), `field Label: column "label": the header "NAME" would also match column "name"`)
	wantMention(t, declare[struct {
		Day string `sheet:"Day,date"`
	}](nil), "field Day: the option date needs a time.Time")
	wantMention(t, declare[string](nil), "must be a struct")
	wantMention(t, declare[struct{}](nil), "needs at least one column")
}

func TestWrongConfigNamesItsSetting(t *testing.T) {
	type part struct {
		SKU string `sheet:"SKU"`
	}
	type config = importer.Config[part]
	run := func(context.Context, *importer.Row[part]) error { return nil }
	steps := func(steps ...importer.Step[part]) func(*config) {
		return func(c *config) { c.Run, c.Workflow = nil, steps }
	}
	for want, change := range map[string]func(*config){
		"name: must be": func(c *config) { c.Name = "my parts" },
		`key: there is no column "skus"; did you`: func(c *config) { c.Key = []string{"skus"} },
		"unknown_columns:":                        func(c *config) { c.UnknownColumns = "drop" },
		`column "size": type:`: func(c *config) {
			c.Columns = []importer.Column{{Name: "size", Type: "float"}}
		},
		"give either a Workflow": func(c *config) {
			c.Workflow = []importer.Step[part]{{Name: "a", Run: run}}
		},
		"needs at least one step":              steps(),
		"step 1 has no name":                   steps(importer.Step[part]{Run: run}),
		`step "a": needs either Run or Action`: steps(importer.Step[part]{Name: "a"}),
		`step "a": name: is used by an earlier`: steps(
			importer.Step[part]{Name: "a", Run: run}, importer.Step[part]{Name: "a", Run: run},
		),
		`step "a": rate: "fast" is not a rate`:      steps(importer.Step[part]{Name: "a", Run: run, Rate: "fast"}),
		`step "a": timeout: must not be negative`:   steps(importer.Step[part]{Name: "a", Run: run, Timeout: -time.Second}),
		`step "a": item_size: must be from 1 to 10`: steps(importer.Step[part]{Name: "a", Run: run, ItemSize: 1 << 20}),
	} {
		wantMention(t, declare(change), want)
	}
}
