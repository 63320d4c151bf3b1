package sqlrun

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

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

// scanQuery reads the rows of a table that a key counts, one by one.
type scanQuery struct {
	table   *dialect.Table
	key     dialect.Key
	columns []*dialect.Column
	where   []string
	args    []dialect.Value // for the parameters of where, in order
}

// fix limits the rows to those with a value in a column.
func (q *scanQuery) fix(column *dialect.Column, v dialect.Value) {
	if v.Kind == dialect.Null {
		q.where = append(q.where, column.SQL+" IS NULL")
		return
	}
	q.where = append(q.where, column.SQL+" = :fixed")
	q.args = append(q.args, v)
}

func (q *scanQuery) statement(tx *dialect.Tx) (*dialect.Stmt, error) {
	where := slices.Clone(q.where)
	if q.key.Index != nil && q.key.Index.Where != "" {
		where = append(where, q.key.Index.Where)
	}
	for i := range where {
		where[i] = "(" + where[i] + "\n)"
	}
	st, err := tx.Select(q.table, q.columns, strings.Join(where, " AND "))
	for i := 0; err == nil && i < len(q.args); i++ {
		st.Types = append(st.Types, q.args[i].Type())
	}
	return st, err
}

func (c *chunk) scan(ctx context.Context, q *scanQuery, each func(row []dialect.Value)) error {
	st, err := q.statement(c.tx)
	if err != nil {
		return err
	}
	if c.inSets {
		defer c.countAsScan(time.Now())
	}
	c.tx.Send(ctx, st, q.args, dialect.NoOwner, dialect.Sink{Row: func(_ []string, row []dialect.Value) error {
		each(row)
		return nil
	}})
	return c.await(ctx)
}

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
		return slices.IndexFunc(f.fields, func(part *field) bool { return part.isName() && nameColumn.MatchString(part.column) })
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

// loadNames has a dry run learn the names of the rows whose IDs are in rows, which begin with
// the values of the fields and may be nil.
func (c *chunk) loadNames(ctx context.Context, fields []*field, rows [][]dialect.Value) error {
	for i, field := range fields {
		f := field.finder
		if f == nil {
			continue
		}
		named := slices.DeleteFunc(slices.Clone(f.fields), isNoCell)
		var ids [][]dialect.Value
		if f.names == nil {
			f.names = map[string]string{}
		}
		for _, row := range rows {
			if row != nil && row[i].Text != "" && f.names[row[i].Text] == "" {
				f.names[row[i].Text] = row[i].Text
				ids = append(ids, row[i:i+1])
			}
		}
		if len(named) == 0 || len(ids) == 0 {
			continue
		}
		search := dialect.Search{Table: f.table, Key: dialect.Key{Columns: []*dialect.Column{f.gives}}}
		search.Columns = columnsOf(named)
		found, err := c.find(ctx, search, ids)
		if err != nil {
			return err
		}
		for n, matches := range found {
			if len(matches) > 0 {
				f.names[ids[n][0].Text] = spell(matches[0], " ")
			}
		}
	}
	return nil
}

func isNoCell(f *field) bool { return f.finder != nil || f.cells == nil }
