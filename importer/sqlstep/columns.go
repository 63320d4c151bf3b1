package sqlstep

import (
	"fmt"

	"github.com/rowstep/rowstep/internal/sqlrun"
)

// Columns maps a table's columns to their sources. A source is any name that
// [SQL] can bind, without the colon, or a constant as SQL spells it: 'text',
// 12.5, true or null.
type Columns map[string]string

// Named returns Columns in which each has the source of the same name.
func Named(names ...string) Columns {
	columns := make(Columns, len(names))
	for _, name := range names {
		columns[name] = name
	}
	return columns
}

// Lookups maps a table's columns to the look-ups that give their values.
type Lookups map[string]Lookup

// A Lookup turns a name in the sheet into an ID: it finds the one row, in another
// table or the same, that has the values of By and Lookups. A record fails if there
// is no such row, or more than one.
type Lookup struct {
	By      Columns
	Lookups Lookups
	// Table is where to look, and Gives is its column that has the ID. The foreign
	// key of the column that gets the value usually tells both.
	Table, Gives string
	// IgnoreCase also finds a name that differs in letter case or spacing.
	IgnoreCase bool
	// Create adds a row that is not there. A revert removes it, unless something refers to it.
	Create bool
}

// sources joins the three ways to give a column its value.
func sources(columns Columns, lookups Lookups, added Columns) (sqlrun.Columns, error) {
	all := sqlrun.Columns{}
	for column, name := range columns {
		all[column] = sqlrun.Source{Name: name}
	}
	for column, name := range added {
		if _, taken := all[column]; taken {
			return nil, errTwoSources(column)
		}
		all[column] = sqlrun.Source{Name: name, Add: true}
	}
	for column, lookup := range lookups {
		if _, taken := all[column]; taken {
			return nil, errTwoSources(column)
		}
		by, err := sources(lookup.By, lookup.Lookups, nil)
		if err != nil {
			return nil, err
		}
		all[column] = sqlrun.Source{Lookup: &sqlrun.Lookup{
			By: by, Table: lookup.Table, Gives: lookup.Gives, IgnoreCase: lookup.IgnoreCase, Create: lookup.Create,
		}}
	}
	return all, nil
}

func errTwoSources(column string) error {
	return fmt.Errorf("the column %q is given two sources; keep one", column)
}
