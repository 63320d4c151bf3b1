package starter

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

// A lookup finds the row of another table that a cell names.
type lookup struct {
	reference dialect.Reference
	table     *dialect.Table
	by        *dialect.Column
	// ambiguous means that the column has several foreign keys, so the importer must name the table.
	ambiguous bool
	unknown   []string // the sheet's samples that no row has
}

// labelWords name the columns by which people know a row, likeliest first.
var labelWords = strings.Fields("name title label code sku slug email")

// findLookups decides for each foreign key whether its cells hold IDs or names.
func (f *tableFit) findLookups(ctx context.Context, tx *dialect.Tx) error {
	for _, p := range f.pairings {
		references := f.referencesOf(p.target)
		if len(references) == 0 {
			continue
		}
		table, err := tx.Table(ctx, references[0].To)
		if err != nil {
			return err
		}
		if table == nil || len(references[0].ToColumns) == 0 {
			continue
		}
		l := &lookup{reference: references[0], table: table, ambiguous: len(references) > 1}
		if err := f.chooseColumn(ctx, tx, l, p.source); err != nil {
			return err
		}
		if l.by != nil && l.by != l.gives() {
			p.lookup = l
		}
	}
	return nil
}

// gives returns the column that the foreign key refers to.
func (l *lookup) gives() *dialect.Column { return l.table.Column(l.reference.ToColumns[0]) }

// chooseColumn takes the column of the other table that has most of the sheet's
// values. Where the values do not decide, the names do.
func (f *tableFit) chooseColumn(ctx context.Context, tx *dialect.Tx, l *lookup, source *column) error {
	for _, candidate := range l.candidates(source) {
		unknown, err := notStored(ctx, tx, l.table, candidate, source.samples)
		if err != nil {
			return err
		}
		// A row may name another row of the same sheet.
		if other := f.pairingOf(f.table.Column(candidate.Name)); l.table.FullName == f.table.FullName && other != nil {
			unknown = slices.DeleteFunc(unknown, func(text string) bool { return slices.Contains(other.source.samples, text) })
		}
		if l.by == nil || len(unknown) < len(l.unknown) {
			l.by = candidate
			l.unknown = unknown
		}
		if len(l.unknown) == 0 {
			break
		}
	}
	return nil
}

// candidates returns the columns that could hold the sheet's values, likeliest first.
func (l *lookup) candidates(source *column) []*dialect.Column {
	var all []*dialect.Column
	for _, c := range l.table.Columns {
		unique := l.table.Key([]*dialect.Column{c}).Index != nil
		fits := 2*len(fitting(c, source.samples)) >= len(source.samples)
		if fits && !c.Address && (c == l.gives() || unique || c.Family == dialect.TextFamily) {
			all = append(all, c)
		}
	}
	slices.SortStableFunc(all, func(a, b *dialect.Column) int { return cmp.Compare(l.rank(a, source), l.rank(b, source)) })
	return all
}

// rank is lower for a column that a header more likely means.
func (l *lookup) rank(c *dialect.Column, source *column) int {
	name := words(c.Name)
	isLabel := lastIn(name, labelWords)
	switch {
	case len(name) > 0 && lastIn(source.words, name[len(name)-1:]): // "Category code", "Category ID"
		return 0
	case c == l.gives() && (c.Family != dialect.TextFamily && len(source.samples) > 0 || lastIn(source.words, keyWords)):
		return 1 // the values have the form of IDs
	case isLabel:
		return 2 + slices.Index(labelWords, name[len(name)-1])
	case l.table.Key([]*dialect.Column{c}).Index != nil && c != l.gives():
		return 2 + len(labelWords)
	}
	return 3 + len(labelWords)
}

// fitting returns the texts that the column could hold, as it would hold them.
func fitting(c *dialect.Column, texts []string) map[string]dialect.Value {
	values := map[string]dialect.Value{}
	for _, text := range texts {
		typ := c.RecordType()
		canonical, err := typ.Literal(text)
		if err != nil {
			continue
		}
		if value, misfit := c.Fit(dialect.FromSheet(typ, canonical, ",")); misfit == nil {
			values[text] = value
		}
	}
	return values
}

// notStored returns the texts that no row of the table has in that column.
func notStored(
	ctx context.Context, tx *dialect.Tx, table *dialect.Table, c *dialect.Column, texts []string,
) (unknown []string, err error) {
	values := fitting(c, texts)
	keys := make([][]dialect.Value, len(texts))
	for i, text := range texts {
		if value, ok := values[text]; ok {
			keys[i] = []dialect.Value{value}
		}
	}
	columns := []*dialect.Column{c}
	found := tx.Find(ctx, dialect.Search{Table: table, Key: table.Key(columns), Columns: columns, Any: true}, keys)
	if err := tx.Flush(ctx); err != nil {
		return nil, err
	}
	for i, text := range texts {
		if len(found.Rows[i]) == 0 {
			unknown = append(unknown, text)
		}
	}
	return unknown, nil
}
