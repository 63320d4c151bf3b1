package starter

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect/drivers"
	"github.com/rowstep/rowstep/internal/wording"
)

var errNeedsHeaders = errors.New("--table matches the sheet's headers to the table's columns, so it needs a header")

// A pairing is a column of the table and the column of the sheet that fills it.
type pairing struct {
	target *dialect.Column
	source *column
	lookup *lookup // nil if the cells are stored as they are
}

// A tableFit is how a sheet goes into a table that exists.
type tableFit struct {
	*profile
	table    *dialect.Table
	pairings []*pairing // in the order of the sheet
}

// forTable returns an importer that writes the sheet to a table. It changes nothing in the database.
func (p *profile) forTable(ctx context.Context, url, tableName string) (*Starter, error) {
	db := drivers.Lazy(func() (string, error) { return url, nil })
	defer db.Close()
	if path := db.MissingFile(); path != "" {
		return nil, fmt.Errorf("there is no database %s", path)
	}
	fit := &tableFit{profile: p}
	err := db.Transact(ctx, dialect.Options{ReadOnly: true}, func(tx *dialect.Tx) (err error) {
		fit.table, err = tx.Table(ctx, tableName)
		if err != nil {
			return err
		}
		if fit.table == nil {
			return fmt.Errorf("the database has no table %s", wording.Quote(tableName))
		}
		if err := fit.pairColumns(); err != nil {
			return err
		}
		return fit.findLookups(ctx, tx)
	})
	if err != nil {
		return nil, err
	}
	return fit.starter(url, tableName), nil
}

// pairColumns gives each header the column that it names most plainly. Exact
// names go first, so that "Category name" cannot take the place of "Category".
func (f *tableFit) pairColumns() error {
	sources := map[*dialect.Column]*column{}
	targets := map[*column]*dialect.Column{}
	for _, namesOf := range []func(*dialect.Column) []string{exactNames, f.referenceNames, f.qualifiedNames} {
		byName := map[string]*dialect.Column{}
		for _, target := range f.table.Columns {
			for _, name := range namesOf(target) {
				name = plan.FoldHeader(name)
				if byName[name] == nil && !target.Generated && !target.Address {
					byName[name] = target
				}
			}
		}
		for _, spell := range []func(*column) string{wholeHeader, headerWithoutUnit, f.headerAsReference} {
			for _, source := range f.columns {
				target := byName[plan.FoldHeader(spell(source))]
				if target != nil && sources[target] == nil && targets[source] == nil {
					sources[target] = source
					targets[source] = target
				}
			}
		}
	}
	var headers []string
	for _, source := range f.columns {
		headers = append(headers, source.title)
		if target := targets[source]; target != nil {
			f.pairings = append(f.pairings, &pairing{target: target, source: source})
		}
	}
	if len(f.pairings) == 0 {
		return fmt.Errorf("none of the sheet's headers (%s) matches a column of %s (%s); "+
			"rename some, or choose another table",
			wording.List(headers, 12), f.table.Name, wording.List(dialect.Names(f.table.Columns), 12))
	}
	return nil
}

func exactNames(target *dialect.Column) []string { return []string{target.Name} }

// referenceNames are "category" for category_id, and the name of the table that it refers to.
func (f *tableFit) referenceNames(target *dialect.Column) (names []string) {
	for _, reference := range f.referencesOf(target) {
		if parts := words(target.Name); len(parts) > 1 && lastIn(parts, keyWords, serialWords) {
			names = append(names, strings.Join(parts[:len(parts)-1], " "))
		}
		// Of bill_to and ship_to, neither is "the" address.
		sameTable := func(other dialect.Reference) bool {
			return other.To == reference.To && !slices.Equal(other.FromColumns, reference.FromColumns)
		}
		if reference.To != f.table.FullName && !slices.ContainsFunc(f.table.ForeignKeys, sameTable) {
			names = append(names, singularName(reference.ToName()))
		}
	}
	return names
}

// qualifiedNames are "product name" for products.name, and "name" for products.product_name.
func (f *tableFit) qualifiedNames(target *dialect.Column) []string {
	thing := singularName(f.table.Name)
	names := []string{thing + " " + target.Name}
	if rest, ok := strings.CutPrefix(strings.Join(words(target.Name), " "), thing+" "); ok {
		names = append(names, rest)
	}
	return names
}

func singularName(table string) string { return strings.Join(singulars(words(table)), " ") }

func wholeHeader(source *column) string { return source.title }

// headerWithoutUnit is "Price" for "Price (EUR)" and for "Price €".
func headerWithoutUnit(source *column) string {
	before, _, _ := strings.Cut(strings.ReplaceAll(source.title, "[", "("), "(")
	return strings.Join(words(before), " ")
}

// headerAsReference is "category" for "Category name", if a foreign key goes by that.
func (f *tableFit) headerAsReference(source *column) string {
	if len(source.words) < 2 || !lastIn(source.words, labelWords) {
		return ""
	}
	thing := strings.Join(source.words[:len(source.words)-1], " ")
	for _, reference := range f.table.ForeignKeys {
		if slices.Contains(f.referenceNames(f.table.Column(reference.FromColumns[0])), thing) {
			return thing
		}
	}
	return ""
}

// referencesOf returns the foreign keys that consist of the column alone.
func (f *tableFit) referencesOf(target *dialect.Column) (references []dialect.Reference) {
	for _, reference := range f.table.ForeignKeys {
		if len(reference.FromColumns) == 1 && f.table.Column(reference.FromColumns[0]) == target {
			references = append(references, reference)
		}
	}
	return references
}

func (f *tableFit) pairingOf(target *dialect.Column) *pairing {
	if i := slices.IndexFunc(f.pairings, func(p *pairing) bool { return p.target == target }); i >= 0 {
		return f.pairings[i]
	}
	return nil
}

// key returns the columns of the unique index that the sheet fills best, or nil: one
// with no blank cells before one with some, and the primary key before the others.
func (f *tableFit) key() (best []*pairing) {
	candidates := [][]*dialect.Column{f.table.Primary}
	for _, index := range f.table.Indexes {
		if index.Unique {
			candidates = append(candidates, index.Columns())
		}
	}
	for _, columns := range candidates {
		var key []*pairing
		for _, target := range columns {
			key = append(key, f.pairingOf(target))
		}
		if len(key) == 0 || slices.Contains(key, nil) {
			continue
		}
		if !slices.ContainsFunc(key, func(p *pairing) bool { return p.source.firstBlank > 0 }) {
			return key
		}
		if best == nil {
			best = key
		}
	}
	return best
}
