package sqlrun

import (
	"context"
	"slices"

	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/plan/scope"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
	"github.com/rowstep/rowstep/internal/wording/suggest"
)

// target is an upsert, a sync or a missing, fitted to its table and to the file.
type target struct {
	*action
	// layout begins with the columns of fields.
	layout
	// fields has those that find the rows, then the other columns that the file can fill.
	fields   []*field
	keyWidth int
	key      dialect.Key
	// omitted has the mapped columns that the file cannot fill.
	omitted []*mapping
	finders []*finder // at any depth, the innermost first
	// repeats has, for a record whose key the database takes for an earlier record's, that one's row.
	repeats map[int]int
}

// field is a mapping with its column in the database.
type field struct {
	*mapping
	dbColumn *dialect.Column
	finder   *finder // for a look-up
}

// binder fits actions to their tables, and gathers what the database lacks for that.
type binder struct {
	tx       *dialect.Tx
	database string // as [DB.Target] names it
	imp      *plan.Import
	problems []error
	err      error // of the database, after which nothing more is known
}

func (run *itemRun) binder() *binder {
	return &binder{tx: run.tx, database: run.db.Target(), imp: run.Import}
}

// firstError returns the first thing that went wrong, as a reason to pause unless it may pass.
func (b *binder) firstError() error {
	if b.err != nil || len(b.problems) == 0 {
		return b.err
	}
	return b.problems[0]
}

func (b *binder) problem(format string, args ...any) {
	b.problems = append(b.problems, misconfigured(format, args...))
}

// table returns nil after a problem.
func (b *binder) table(ctx context.Context, name string) *dialect.Table {
	if b.err != nil {
		return nil
	}
	var table *dialect.Table
	table, b.err = b.tx.Table(ctx, name)
	if table == nil && b.err == nil {
		where := ""
		if b.database != "" {
			where = " (" + b.database + ")"
		}
		b.problem("the database has no table %s%s; create it, for example in setup", name, where)
	}
	return table
}

// column returns a stand-in after a problem, so that further ones can be found.
func (b *binder) column(table *dialect.Table, name string) *dialect.Column {
	if column := table.Column(name); column != nil {
		return column
	}
	b.problem("the table %s has no column %q%s", table.Name, name, suggest.Hint(name, dialect.Names(table.Columns)))
	return &dialect.Column{Name: name}
}

func (b *binder) columns(table *dialect.Table, names []string) []*dialect.Column {
	columns := make([]*dialect.Column, len(names))
	for i, name := range names {
		columns[i] = b.column(table, name)
	}
	return columns
}

// target returns nil if there is no such table.
func (b *binder) target(ctx context.Context, a *action) *target {
	table := b.table(ctx, a.tableName)
	if table == nil {
		return nil
	}
	tg := &target{action: a, layout: layout{table: table}, keyWidth: len(a.by)}
	var filled []*mapping
	for _, m := range a.mappings() {
		if firstLacking(b.imp, m.needs) < 0 || slices.Contains(a.by, m) {
			filled = append(filled, m)
		} else {
			tg.omitted = append(tg.omitted, m)
		}
	}
	tg.fields = b.fields(ctx, table, filled, &tg.finders)
	if a.kind == syncAction {
		tg.scopeByConstants()
	}
	tg.read = columnsOf(tg.fields)
	for i, column := range tg.read {
		if slices.Contains(tg.read[:i], column) {
			b.problem("the column %s of %s is given two sources; keep one", column.Name, table.Name)
		}
	}
	tg.key = dialect.Key{Columns: tg.read[:tg.keyWidth:tg.keyWidth]}
	if a.kind != syncAction {
		tg.key = table.Key(tg.key.Columns)
	}
	if a.kind == missingAction && uniqueColumns(table, tg.key) == nil {
		b.problem("missing needs %s to have a primary key or a unique index", table.Name)
	}
	for _, returned := range a.upsert.Returning {
		b.column(table, returned.Column)
	}
	return tg
}

func (b *binder) fields(ctx context.Context, table *dialect.Table, mappings []*mapping, finders *[]*finder) []*field {
	fields := make([]*field, len(mappings))
	for i, m := range mappings {
		fields[i] = &field{mapping: m, dbColumn: b.column(table, m.column)}
		if m.lookup != nil {
			fields[i].finder = b.finder(ctx, table, m.lookup, finders)
		}
	}
	return fields
}

func columnsOf(fields []*field) []*dialect.Column {
	columns := make([]*dialect.Column, len(fields))
	for i, f := range fields {
		columns[i] = f.dbColumn
	}
	return columns
}

// newChunk fits the program to the database.
func (p *program) newChunk(ctx context.Context, run *itemRun) (*chunk, error) {
	c := &chunk{
		itemRun: run, program: p, targets: make([]*target, len(p.actions)),
		statements: map[*statement]*boundStatement{}, scratch: scratches.Get().(*scratch),
		inSets: !p.entangled, keepImages: p.undoable && run.Import.DryRun == nil,
	}
	if run.Undo {
		return c, nil
	}
	b := run.binder()
	var earlier []string // the tables that the actions so far read or refer to
	for i, a := range p.actions {
		if a.whySkipped(run.Import) != "" {
			continue
		}
		if a.kind != sqlAction {
			c.targets[i] = b.target(ctx, a)
		}
		if err := b.firstError(); err != nil {
			return nil, err
		}
		var err error
		if earlier, err = c.checkSets(ctx, a, earlier); err != nil {
			return nil, err
		}
		if err := c.findRepeats(ctx, c.targets[i]); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// checkSets turns inSets off if the database shows that an action is entangled with earlier
// ones, which depend on the tables given. It returns those with the action's own.
func (c *chunk) checkSets(ctx context.Context, a *action, depended []string) ([]string, error) {
	tg := c.targets[a.number]
	if tg != nil && tg.kind == syncAction && tg.namesOwnTable() {
		c.inSets = false
	}
	if len(c.program.actions) == 1 {
		return nil, nil
	}
	var written []*dialect.Table
	if tg != nil {
		written = append(written, tg.table)
	}
	for _, st := range a.run {
		table, err := c.tableOf(ctx, st)
		if err != nil {
			return nil, err
		}
		if table != nil {
			written = append(written, table)
			c.inSets = c.inSets && table.Plain
		}
	}
	for _, table := range written {
		if slices.Contains(depended, table.FullName) {
			c.inSets = false
		}
	}
	for _, table := range written {
		for _, reference := range table.ForeignKeys {
			depended = append(depended, reference.To)
		}
	}
	if tg != nil {
		for _, f := range tg.finders {
			depended = append(depended, f.table.FullName)
		}
	}
	return depended, nil
}

// checkKey rejects a member whose key has a blank, or is an earlier record's.
func (tg *target) checkKey(r *row) {
	for i, f := range tg.fields[:len(tg.by)] {
		if r.cells[i].Kind == dialect.Null && !tg.takesBlankKeys(r.at.Import) && !f.isNullConstant() {
			r.member.reject(blankKey(f.mapping, r.at, tg.table))
		}
	}
	if first, repeated := tg.repeats[r.at.Call.Record.Index]; repeated {
		r.member.reject(repeatedKey(tg, r.at, first))
	}
}

func (m *mapping) isNullConstant() bool {
	return m.source != nil && m.source.constant != nil && m.source.constant.Kind == dialect.Null
}

// takesBlankKeys reports whether the key numbers its repeats, so that its blank parts count.
func (tg *target) takesBlankKeys(imp *plan.Import) bool {
	return slices.ContainsFunc(tg.by, func(m *mapping) bool {
		return m.source != nil && m.source.ref.Kind == scope.Column && imp.Plan.Columns[m.source.ref.Column].Occurrence
	})
}
