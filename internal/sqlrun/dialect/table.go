package dialect

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/sqlrun/sqltext"
)

// Table is the definition of a table or a view. It does not change once it is read.
type Table struct {
	Name string // without its schema
	// FullName is the same however the table was asked for, and [Tx.Table] takes it.
	FullName string
	Columns  []*Column
	Primary  []*Column // nil if there is no primary key
	// Locator finds a row that was read in this transaction, until it is updated. It is
	// the primary key, or the row's address, or failing both all its columns.
	Locator Key
	Indexes []*Index // the valid ones, the primary key's among them
	Checks  []CheckRule

	ForeignKeys  []Reference // from this table
	ReferencedBy []Reference // to this table

	View bool
	// Plain means that a write stores its values or fails: no trigger, rule or policy comes between.
	Plain bool
	// Lacks has those of SELECT, INSERT, UPDATE and DELETE that the user is known to have no right to.
	Lacks []string
	// Unsafe says why rowstep will not write to the table, if so. A write fails with it.
	Unsafe string

	// The rest is for the dialects.
	SQL      string // the name, quoted
	Returns  bool   // a write can return its rows as they are stored
	Lockable bool   // a locking read sees the rows that a plain one does
	// MayDefer means that the database has a deferrable constraint, which a write might reach.
	MayDefer bool
	// Overrides means that the table has its own answer to a conflict, such as to replace the row.
	Overrides bool
}

// Family is what a column holds.
type Family int

// The families.
const (
	OtherFamily Family = iota // only the database can tell what fits
	TextFamily                // also an enum, which has Labels
	IntegerFamily
	DecimalFamily
	FloatFamily
	BooleanFamily
	DateFamily
	TimestampFamily
	UUIDFamily
	JSONFamily
	BytesFamily
	ArrayFamily
)

// Column is a column of a [Table].
type Column struct {
	Name       string
	Type       string // as declared
	Family     Family
	NotNull    bool
	HasDefault bool
	Generated  bool // it cannot be written
	Serial     bool // the database numbers new rows in it
	Reused     bool // it is Serial, and a deleted row's number may be given out again
	Time       bool // it holds a point in time, by its type or else by its name
	// Constrained means that a constraint, a unique index or a generated column depends on it.
	Constrained bool
	Address     bool // it is no column of the table, but tells where a row is stored

	Length int // the most characters of a text, or 0
	// Digits is the most digits of a decimal, or those that a float keeps; 0 is any number.
	Digits int
	// Scale is the digits kept after the point of a decimal or of a time's seconds, if Scaled.
	Scale    int
	Scaled   bool
	Min, Max string   // of an integer, or ""
	Labels   []string // of an enum
	Element  *Column  // of an array

	// The rest is for the dialects.
	SQL       string         // the name, quoted
	Read      string         // what reads it without loss, if SQL does not
	Cast      string         // the type to which a text is cast for it
	Collation string         // set if texts that differ can be equal in it
	Sequence  string         // that numbers it
	Zone      *time.Location // in which a date begins, for a timestamp; nil leaves it to the database
	// Fitter, if set, does the work of [Column.Fit] in place of [Column.FitFamily].
	Fitter func(Value) (Value, *Misfit)
}

// Index is an index of a [Table].
type Index struct {
	Name   string
	Unique bool
	Parts  []IndexPart
	Where  string // the condition of a partial index
	// Deferred means that it may be checked later than each statement.
	Deferred bool
}

// IndexPart is a column of an index, or an expression over some.
type IndexPart struct {
	Columns    []*Column
	Expression string // "" for a plain column
	// Sorted is for the dialects: the index is known to have the column in the usual order of its type.
	Sorted bool
}

// Columns returns the columns that the index's parts are made from.
func (x *Index) Columns() []*Column {
	var columns []*Column
	for _, part := range x.Parts {
		for _, c := range part.Columns {
			if !slices.Contains(columns, c) {
				columns = append(columns, c)
			}
		}
	}
	return columns
}

// Reference is a foreign key. Its tables are given by [Table.FullName].
type Reference struct {
	Name        string
	From, To    string
	FromColumns []string
	ToColumns   []string
	// OnDelete is CASCADE, SET NULL or SET DEFAULT, or "" if the delete is refused.
	OnDelete string
	// Parent is To in SQL, if a query can tell whether a row will pass: the key is checked at
	// once, and the user sees all of To. It is for the dialects.
	Parent string
}

// CheckRule is a CHECK constraint.
type CheckRule struct {
	Name      string
	Condition string
	Columns   []string
}

// Column returns the column of that name, in any letter case, or nil.
func (t *Table) Column(name string) *Column {
	var found *Column
	for _, c := range t.Columns {
		if c.Name == name || found == nil && strings.EqualFold(c.Name, name) {
			found = c
		}
	}
	return found
}

// Named is [Table.Column] for each of the names.
func (t *Table) Named(names []string) []*Column {
	columns := make([]*Column, len(names))
	for i, name := range names {
		columns[i] = t.Column(name)
	}
	return columns
}

// Mentioned returns the columns that a piece of SQL names.
func (t *Table) Mentioned(sql string) []*Column {
	var columns []*Column
	for _, name := range sqltext.ColumnNames(sql) {
		if c := t.Column(name); c != nil && !slices.Contains(columns, c) {
			columns = append(columns, c)
		}
	}
	return columns
}

// Check returns the CHECK constraint that a [Violation.Constraint] stands for. t may be nil.
func (t *Table) Check(constraint string) CheckRule {
	rule := CheckRule{Name: constraint}
	if t == nil {
		return CheckRule{Condition: constraint}
	}
	if i := slices.IndexFunc(t.Checks, func(c CheckRule) bool { return c.Name == constraint }); i >= 0 {
		rule = t.Checks[i]
	}
	rule.Condition = cmp.Or(rule.Condition, constraint)
	if rule.Columns == nil {
		rule.Columns = Names(t.Mentioned(rule.Condition))
	}
	return rule
}

// Verbatim reports whether a value from [Column.Fit] that is written to a Plain table is
// sure to read back as one that [Value.Holds] it.
func (c *Column) Verbatim() bool {
	switch c.Family {
	case TextFamily:
		return c.Labels == nil
	case IntegerFamily, DecimalFamily, FloatFamily, BooleanFamily, DateFamily, UUIDFamily, JSONFamily, BytesFamily:
		return true
	default:
		return false
	}
}

// MarkConstrained is for a dialect to call once it has read the indexes, checks and foreign keys.
func (t *Table) MarkConstrained() {
	var columns []*Column
	for _, x := range t.Indexes {
		if x.Unique {
			columns = slices.Concat(columns, x.Columns(), t.Mentioned(x.Where))
		}
	}
	for _, check := range t.Checks {
		columns = append(columns, t.Mentioned(check.Condition)...)
	}
	for _, r := range t.ForeignKeys {
		columns = append(columns, t.Named(r.FromColumns)...)
	}
	generates := slices.ContainsFunc(t.Columns, func(c *Column) bool { return c.Generated })
	for _, c := range t.Columns {
		c.Constrained = c.Constrained || generates || slices.Contains(columns, c)
	}
}

// RecordType returns the type that an importer's column should have to fill c.
func (c *Column) RecordType() record.Type {
	switch c.Family {
	case IntegerFamily:
		return record.Integer
	case DecimalFamily, FloatFamily:
		return record.Decimal
	case BooleanFamily:
		return record.Boolean
	case DateFamily:
		return record.Date
	case TimestampFamily:
		return record.Datetime
	case ArrayFamily:
		return record.List
	default:
		return record.Text
	}
}

// Within reports whether all of some are among others.
func Within(some, others []*Column) bool {
	return !slices.ContainsFunc(some, func(c *Column) bool { return !slices.Contains(others, c) })
}

// Names returns the columns' names.
func Names(columns []*Column) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	return names
}

// Join spells each column and puts the separator between them.
func Join(columns []*Column, separator string, spell func(i int, c *Column) string) string {
	parts := make([]string, len(columns))
	for i, c := range columns {
		parts[i] = spell(i, c)
	}
	return strings.Join(parts, separator)
}

// NameList returns the columns' quoted names, with commas.
func NameList(columns []*Column) string {
	return Join(columns, ", ", func(_ int, c *Column) string { return c.SQL })
}

// ReadList returns what follows SELECT to read the columns without loss.
func ReadList(columns []*Column) string {
	return Join(columns, ", ", func(_ int, c *Column) string { return cmp.Or(c.Read, c.SQL) })
}

// ToName returns the name of the table that is referred to, without its schema.
func (r Reference) ToName() string { return lastPart(r.To) }

// FromName returns the name of the table that refers, without its schema.
func (r Reference) FromName() string { return lastPart(r.From) }

func lastPart(name string) string {
	parts := sqltext.SplitName(name)
	return parts[len(parts)-1]
}

// AddReference takes a row of a catalog, which has one for each column of a foreign key, in order.
func AddReference(all []Reference, r Reference) []Reference {
	n := len(all)
	if n == 0 || all[n-1].Name != r.Name || all[n-1].From != r.From || all[n-1].To != r.To {
		if r.OnDelete == "RESTRICT" || r.OnDelete == "NO ACTION" {
			r.OnDelete = ""
		}
		return append(all, r)
	}
	all[n-1].FromColumns = append(all[n-1].FromColumns, r.FromColumns...)
	all[n-1].ToColumns = append(all[n-1].ToColumns, r.ToColumns...)
	return all
}

// AddIndex takes a row of a catalog, which has one for each part of an index, in order.
func AddIndex(all []*Index, x Index) []*Index {
	if n := len(all); n > 0 && all[n-1].Name == x.Name {
		all[n-1].Parts = append(all[n-1].Parts, x.Parts...)
		return all
	}
	return append(all, &x)
}
