package sqlrun

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
	"github.com/rowstep/rowstep/internal/wording"
	"github.com/rowstep/rowstep/internal/wording/suggest"
)

// What a chunk may spend on "did you mean": the names that it keeps, and the pairs that it compares.
const (
	maxCandidates  = 200_000
	maxComparisons = 1_000_000
)

// scanLookup calls each with the ID and then the searched columns of every row that the
// look-up could find. sample has values for its fields.
func (c *chunk) scanLookup(ctx context.Context, f *finder, sample []dialect.Value, each func([]dialect.Value)) error {
	q := &scanQuery{table: f.table, key: f.key, columns: append([]*dialect.Column{f.gives}, f.key.Columns...)}
	for i, part := range f.fields {
		if part.isFixed() {
			q.fix(part.dbColumn, sample[i])
		}
	}
	return c.scan(ctx, q, each)
}

// isName reports whether a field is text that people type, and may spell in several ways.
func (f *field) isName() bool {
	family := f.dbColumn.Family
	return f.finder == nil && f.cells != nil && (family == dialect.TextFamily || family == dialect.OtherFamily)
}

// looseKey is the same for values of the finder's fields whose names differ only in letter
// case or spacing. It leaves out the fixed ones, which the database compares.
func (f *finder) looseKey(key []dialect.Value) string { return f.comparableKey(key, -1, true) }

func (f *finder) comparableKey(key []dialect.Value, leftOut int, loosely bool) string {
	if len(key) == 1 && leftOut < 0 && loosely && f.fields[0].isName() {
		return looseText(key[0].Text)
	}
	loose := slices.Clone(key)
	for i, part := range f.fields {
		switch {
		case i == leftOut, part.isFixed():
			loose[i] = dialect.Value{}
		case part.isName() && loosely:
			loose[i].Text = looseText(key[i].Text)
		case key[i].Kind != dialect.Null:
			if text, err := key[i].As(part.dbColumn.RecordType(), ""); err == nil {
				loose[i].Text = text
			}
		}
	}
	return dialect.Fingerprint(loose)
}

// sameValue reports whether the look-up takes two values of one of its fields for the same.
func (f *finder) sameValue(field int, a, b dialect.Value) bool {
	isLoose := f.fields[field].isName() && (f.IgnoreCase || !f.key.Exact())
	return a.Holds(b) || isLoose && looseText(a.Text) == looseText(b.Text)
}

// findLoosely returns, for each key, the rows that have it in any letter case and spacing:
// their IDs, and then their searched columns. Databases differ in what they take for a
// letter's case, so the comparison is made here, in one reading of the table.
func (c *chunk) findLoosely(ctx context.Context, f *finder, keys [][]dialect.Value) ([][][]dialect.Value, error) {
	wanted := make(map[string][]int, len(keys))
	for i, key := range keys {
		loose := f.looseKey(key)
		wanted[loose] = append(wanted[loose], i)
	}
	found := make([][][]dialect.Value, len(keys))
	return found, c.scanLookup(ctx, f, keys[0], func(row []dialect.Value) {
		for _, i := range wanted[f.looseKey(row[1:])] {
			found[i] = append(found[i], row)
		}
	})
}

// explainMisses fails the requests that found no row, with the stored name that each may have meant.
func (c *chunk) explainMisses(ctx context.Context, f *finder, all []request) error {
	s := f.distinctKeys(all)
	hints, err := c.suggestions(ctx, f, s.keys)
	if err != nil {
		return err
	}
	for i, waiting := range s.waiting {
		for _, r := range waiting {
			r.fail(f.noMatch(r, hints[i]))
		}
	}
	for _, r := range all { // a look-up within it has no row yet, so it can have none
		if r.cell.pending.err == nil {
			r.fail(f.noMatch(r, ""))
		}
	}
	return nil
}

// suggestions returns, for each key, the nearest name among the rows that agree with it in all else.
func (c *chunk) suggestions(ctx context.Context, f *finder, keys [][]dialect.Value) ([]string, error) {
	hints := make([]string, len(keys))
	named := f.nameField()
	if len(keys) == 0 || named < 0 {
		return hints, nil
	}
	// The other fields may say whose rows these are, so they must agree to the letter.
	others := func(key []dialect.Value) string { return f.comparableKey(key, named, f.IgnoreCase) }
	candidates, kept := map[string][]string{}, 0
	for _, key := range keys {
		candidates[others(key)] = nil
	}
	err := c.scanLookup(ctx, f, keys[0], func(row []dialect.Value) {
		group := others(row[1:])
		if names, wanted := candidates[group]; wanted && kept < maxCandidates {
			candidates[group] = append(names, row[1+named].Text)
			kept++
		}
	})
	budget := maxComparisons
	for i := 0; i < len(keys) && budget > 0; i++ {
		names := candidates[others(keys[i])]
		hints[i] = suggest.Closest(keys[i][named].Text, names)
		budget -= len(names)
	}
	return hints, err
}

// nameField returns the field for which a suggestion is made, or -1. Of several texts, any
// could stand for a tenant, whose neighbours must not be shown, so it must be called a name.
func (f *finder) nameField() int {
	at := slices.IndexFunc(f.fields, (*field).isName)
	if at >= 0 && slices.ContainsFunc(f.fields[at+1:], (*field).isName) {
		isCalledName := func(part *field) bool { return part.isName() && nameColumn.MatchString(part.column) }
		return slices.IndexFunc(f.fields, isCalledName)
	}
	return at
}

var nameColumn = regexp.MustCompile(`(?i)^(name|title|label)$`)

// where names what a look-up searches: categories.name.
func (f *finder) where() string {
	var names []string
	for _, part := range f.fields {
		if part.finder == nil && part.cells != nil {
			names = append(names, part.dbColumn.Name)
		}
	}
	if len(names) != 1 {
		return f.table.Name
	}
	return f.table.Name + "." + names[0]
}

// rejection words a look-up's failure. It names only the cells that were looked up.
func (f *finder) rejection(code wording.Code, r request, format, cause string, facts ...string) *plan.Rejection {
	var labels, titles, quoted []string
	cells := r.field.blamed()
	for _, s := range cells {
		labels = append(labels, label(r.at.Import, s))
		titles = append(titles, s.title)
		quoted = append(quoted, quote(s.value(r.at)))
	}
	searched := strings.Join(quoted, " with ")
	for _, part := range f.fields {
		if part.finder != nil && part.cells != nil && !slices.Contains(cells, part.cells[0]) {
			searched += " for " + part.title() + " " + quote(part.cells[0].value(r.at))
		}
	}
	last := cells[len(cells)-1]
	return inRow(r.at, &plan.Rejection{
		Message: strings.Join(labels, " and ") + ": " + fmt.Sprintf(format, searched, f.where()),
		Cause:   strings.Join(titles, " with ") + " " + cause + " " + f.table.Name,
		Column:  last.cell,
		Facts: code.With(append(facts,
			"column", last.title, "value", last.value(r.at).String(), "table", f.table.Name)...),
	})
}

func (f *finder) noMatch(r request, hint string) *plan.Rejection {
	if hint == "" {
		return f.rejection(codeLookupNoMatch, r, "no %s in %s", "is not in")
	}
	rejection := f.rejection(codeLookupNoMatch, r, "no %s in %s", "is not in", "suggestion", hint)
	rejection.Message += "; did you mean " + wording.Quote(hint) + "?"
	if !f.IgnoreCase && looseText(hint) == looseText(r.cell.pending.parts[f.nameField()].Text) {
		rejection.Message += " With `ignore_case: true` the look-up would take it"
	}
	return rejection
}

func (f *finder) severalMatches(r request, count int) *plan.Rejection {
	return f.rejection(codeLookupAmbiguous, r, "%s matches "+wording.Count(count, "row")+" in %s, so none is taken",
		"matches several rows of", "matches", fmt.Sprint(count))
}

func (f *finder) nearlyThere(r request, twin []dialect.Value) *plan.Rejection {
	var names []string
	for i, part := range f.fields {
		if part.isName() {
			names = append(names, twin[i].Text)
		}
	}
	name := strings.Join(names, " ")
	rejection := f.rejection(codeLookupTwin, r, "%s is not created in %s", "nearly matches a row of", "suggestion", name)
	rejection.Message += ", which has " + wording.Quote(name) +
		"; correct the cell, or have the look-up take that with `ignore_case: true`"
	return rejection
}

func isNoCell(f *field) bool { return f.finder != nil || f.cells == nil }
