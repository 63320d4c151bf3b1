// Package importer declares what a sheet holds and what to do with its rows.
// Package workflow runs the result.
//
// An importer is a struct with a tagged field for each column, and one or more
// steps:
//
//	type Product struct {
//		SKU        string           `sheet:"SKU,required,key" aliases:"Item no|Article"`
//		Price      *decimal.Decimal `sheet:"Price" min:"0"`
//		Components []string         `sheet:"Components,references"`
//	}
//
//	products, err := importer.New(importer.Config[Product]{
//		Name: "products",
//		Workflow: []importer.Step[Product]{
//			{Name: "build", Run: build},
//			{Name: "build_kits", Run: buildKits},
//		},
//	})
//
// Every row goes through build before any row enters build_kits, so a kit may be
// listed before its parts. A row that fails skips its later steps; the others go on.
//
// # Columns
//
// The sheet tag gives the title, then options: required, key, group_by,
// fill_down, references, url for a cell's link, and date for a time.Time without
// a time of day. The other settings of [Column] are tags of their own: name,
// aliases, default, min, max, pattern, allowed, separator, element, blank, map,
// case, value, headers, hint and example. In aliases, allowed, blank and map, "|"
// separates the entries: map:"Germany=DE|France=FR". The name defaults to the
// field's name in snake case. Fields without a sheet tag are left alone.
//
// The field's type gives the column's:
//
//	string                    text
//	int, int64, uint8, ...    integer
//	decimal.Decimal, float64  decimal
//	bool                      boolean
//	time.Time                 datetime or date
//	[]string                  list
//	[]struct{...}             list, with a field for each named group of element
//
// A type with an UnmarshalText method is converted by it, from a text column. With
// the tag type:"decimal" the cell is read as a number first, so that the method gets
// 12.5 for "12,50". SQL steps bind the cell's value, not the converted one.
//
// A pointer is nil for a blank cell, and [Row.Has] tells a blank cell from an
// absent column. A cell that does not parse fails its row before any step.
//
// # What a step returns
//
//	nil              the row goes on
//	ErrSkip          the step had nothing to do; the row goes on
//	Reject           the row fails now, with a message for the sheet's author
//	Unavailable      the whole import waits, then goes on by itself
//	Misconfigured    the whole import pauses until someone resumes it
//	any other error  the row is tried again, and in the end becomes a dead letter
//
// A step is called at least once for a record, and its outcome is counted
// exactly once. Make it safe to repeat, or use package sqlstep, whose writes
// happen exactly once.
package importer
