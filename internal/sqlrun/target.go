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

// cell is a value for a table's column.
type cell struct {
	dialect.Value
	firm bool // it replaces a stored value
	// pending is set while the value has yet to be looked up, or does not fit.
	pending *pendingValue
}

type pendingValue struct {
	parts   []cell // a look-up's values, by its finder's fields
	missing bool   // the look-up found no row
	err     error
}

// row is the cells that an action has for a target's fields at one place.
type row struct {
	place
	cells []cell
	// secondPass means that it only sets a look-up that names the row itself.
	secondPass bool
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
	if table, b.err = b.tx.Table(ctx, name); table == nil && b.err == nil {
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
		statements: map[*statement]*boundStatement{},
		inSets:     !p.entangled, keepImages: p.undoable && run.Import.DryRun == nil,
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

// namesOwnTable reports whether a look-up searches the table that is written.
func (tg *target) namesOwnTable() bool { return slices.ContainsFunc(tg.finders, tg.isOwnTable) }

func (tg *target) isOwnTable(f *finder) bool { return f.table.FullName == tg.table.FullName }

// fill appends the cells of the fields at a place.
func fill(cells []cell, fields []*field, at scope.At) []cell {
	for _, f := range fields {
		cells = append(cells, f.cell(at))
	}
	return cells
}

func (f *field) cell(at scope.At) cell {
	if f.finder != nil {
		return f.lookupCell(at)
	}
	c := cell{Value: f.source.value(at), firm: f.source.given(at) || f.clear && !f.absent(at.Import)}
	if f.add {
		return c // it is the sum that must fit
	}
	fitted, misfit := f.dbColumn.Fit(c.Value)
	if misfit != nil {
		c.pending = &pendingValue{err: blameMisfit(f.blamed(), at, misfit)}
	} else {
		c.Value = fitted
	}
	return c
}

// values returns the values of some cells.
func values(cells []cell) []dialect.Value {
	all := make([]dialect.Value, len(cells))
	for i := range cells {
		all[i] = cells[i].Value
	}
	return all
}

// newValue is what a cell gives a new row. A blank leaves the column to the table's
// default, unless it is firm and the column takes a null.
func newValue(c cell, column *dialect.Column) dialect.Value {
	if c.Kind == dialect.Null && (column.HasDefault || column.Serial) && (!c.firm || column.NotNull) {
		return dialect.Value{Kind: dialect.Omitted}
	}
	return c.Value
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

// imageLayout says which of a layout's columns make a before-image.
type imageLayout struct {
	indexes  []int // those that find the rows again come first
	names    []string
	keyWidth int
	// watched is how many of them tell that someone has changed a row. The times
	// that a database keeps by itself do not.
	watched int
}

// image adds what a before-image needs to the layout: the key, the columns that are
// written and, if whole, all other stored columns.
func (l *layout) image(key, written []*dialect.Column, whole bool) imageLayout {
	var image layout
	image.add(key...)
	image.add(written...)
	watched := len(image.read)
	if whole {
		stored := slices.DeleteFunc(slices.Clone(l.table.Columns), func(c *dialect.Column) bool { return c.Generated })
		image.add(slices.DeleteFunc(slices.Clone(stored), func(c *dialect.Column) bool { return c.Time })...)
		watched = len(image.read)
		image.add(stored...)
	}
	return imageLayout{
		indexes: l.add(image.read...), names: dialect.Names(image.read), keyWidth: len(key), watched: watched,
	}
}

// lastingKey returns the columns that find a row again whatever becomes of it: the
// key itself if a plain unique index has it, or else the primary key if there is one.
func lastingKey(table *dialect.Table, key dialect.Key) []*dialect.Column {
	isExpression := func(p dialect.IndexPart) bool { return p.Expression != "" }
	if x := key.Index; x != nil && x.Where == "" && !slices.ContainsFunc(x.Parts, isExpression) || !hasSurePrimary(table) {
		return key.Columns
	}
	return table.Primary
}

// hasSurePrimary reports whether the table has a primary key that holds no null.
func hasSurePrimary(table *dialect.Table) bool {
	mayBeNull := func(c *dialect.Column) bool { return !c.NotNull && !c.Serial || c.Generated }
	return table.Primary != nil && !slices.ContainsFunc(table.Primary, mayBeNull)
}
