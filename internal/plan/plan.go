// Package plan is a compiled importer: the one form in which the engine, the
// reader and the workbook writer see Go and YAML importers alike.
package plan

import (
	"context"
	"slices"
	"time"

	"github.com/rowstep/rowstep/internal/record"
)

// What to do about a header that matches no column.
const (
	WarnUnknown   = "warn"
	IgnoreUnknown = "ignore"
	RefuseUnknown = "refuse"
)

// Plan is an importer. It does not change once it is in use.
type Plan struct {
	Name           string
	Introduction   string
	Columns        []Column
	Key            []int // indexes into Columns
	GroupBy        int   // index into Columns, or -1
	UnknownColumns string
	Steps          []*Step
	Expiry         time.Duration
	Reading

	// OneAtATime means that the imports of one tenant run in the order of upload.
	OneAtATime bool
	// Databases are those that the steps and the setup write to, each once.
	Databases []Database
	Listeners []Listener

	// The hooks; each may be nil.

	// Validate judges one row (an index into the record's Rows) of a record
	// whose cells are all valid. [Rejections] takes its error apart.
	Validate   func(c *Call, row int) error
	AroundSave func(ctx context.Context, c *Call, save func(context.Context) error) error
	// Setup runs before the first step, at least once. It may return a [*Halt].
	Setup  func(ctx context.Context, imp *Import) error
	Finish func(ctx context.Context, imp *Import, counts Counts) error
	Export Exporter

	// RowMaker is a func(*Call) *importer.Row[T] for the importer's own T. An
	// action that calls a typed Go function asserts it when it is bound.
	RowMaker any
}

// Database is what the commands need of a database that an importer writes to.
type Database interface {
	// LedgerDDL returns the statements that create the ledger.
	LedgerDDL() (string, error)
	// Inspect holds the importer against the database without changing it, and
	// names each table, column, index and right that the importer would miss.
	Inspect(ctx context.Context, imp *Import) (problems []string, err error)
	// Target names the database without a secret and without connecting, as
	// "postgres://host:5432/shop" or "sqlite:/absolute/path". It is "" for a caller's own pool.
	Target() string
	// Recorded reports whether the ledger holds anything of the import. It creates nothing.
	Recorded(ctx context.Context, imp *Import) (bool, error)
	// Close lets go of the connections that rowstep opened itself. They are opened again when needed.
	Close() error
}

// Use notes that the importer writes to db.
func (p *Plan) Use(db Database) {
	if !slices.Contains(p.Databases, db) {
		p.Databases = append(p.Databases, db)
	}
}

// AppliesTwice reports whether importing a file again would repeat its effect:
// nothing names its records, or a step adds to what is stored.
func (p *Plan) AppliesTwice() bool {
	unnamed := len(p.Key) == 0 && p.GroupBy < 0
	return slices.ContainsFunc(p.Steps, func(s *Step) bool { return s.Adds || unnamed && !s.Overwrites && !s.Once })
}

// Counts are an import's rows by state.
type Counts struct{ Rows, Succeeded, Failed, Blocked, Dead int }

// Column returns the index of the column with that name, or -1.
func (p *Plan) Column(name string) int {
	for i := range p.Columns {
		if p.Columns[i].Name == name {
			return i
		}
	}
	return -1
}

// ColumnNames returns the names of the columns in order.
func (p *Plan) ColumnNames() []string {
	names := make([]string, len(p.Columns))
	for i := range p.Columns {
		names[i] = p.Columns[i].Name
	}
	return names
}

// Step returns the step with that name, or nil.
func (p *Plan) Step(name string) *Step {
	if i := slices.IndexFunc(p.Steps, func(s *Step) bool { return s.Name == name }); i >= 0 {
		return p.Steps[i]
	}
	return nil
}

// Layout returns the layout of a file that has every column, in order, under
// its title. A reader starts from it and corrects Headers, Cell and Present.
func (p *Plan) Layout() *record.Layout {
	layout := &record.Layout{Key: p.Key}
	if len(p.Key) == 0 && p.GroupBy >= 0 {
		layout.Key = []int{p.GroupBy}
	}
	for i := range p.Columns {
		c := &p.Columns[i]
		layout.Headers = append(layout.Headers, c.Title)
		layout.Columns = append(layout.Columns, record.Column{
			Name: c.Name, Title: c.Title, Type: c.Type, Separator: c.Separator, Default: c.Default,
			Cell: i, Present: true,
		})
	}
	return layout
}

// Targets names the plan's databases, as far as their names are known, in order and without secrets.
func (p *Plan) Targets() []string {
	var targets []string
	for _, db := range p.Databases {
		if target := db.Target(); target != "" {
			targets = append(targets, target)
		}
	}
	slices.Sort(targets)
	return slices.Compact(targets)
}

// An Exporter emits the stored records, as rows of canonical values in the order of [Plan.Columns].
type Exporter func(ctx context.Context, imp *Import, emit func(values []string) error) error
