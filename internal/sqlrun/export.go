package sqlrun

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/plan/scope"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
	"github.com/rowstep/rowstep/internal/wording/suggest"
)

// Export returns p's Export hook, which runs the query. The query may name
// import.tenant and params.NAME. Its errors are [*PlaceError], with Offset.
func (db *DB) Export(p *plan.Plan, query string) (func(context.Context, *plan.Import, func([]string) error) error, error) {
	c := compiler{plan: p, scope: scope.OfImport(p)}
	statements, err := c.statements("export", []string{query})
	if err != nil {
		return nil, err
	}
	st := statements[len(statements)-1]
	if len(statements) > 1 || !st.ReadOnly {
		return nil, &PlaceError{Offset: st.Offset, Err: errors.New("it must be one SELECT")}
	}
	return func(ctx context.Context, imp *plan.Import, emit func([]string) error) error {
		if path := db.conn.MissingFile(); path != "" {
			return fmt.Errorf("the database %s does not exist yet, so there is nothing to export", path)
		}
		return db.transact(ctx, dialect.Options{ReadOnly: true}, func(tx *dialect.Tx) error {
			tx.Send(ctx, st.forms[tx.Dialect], st.args(nil, scope.At{Import: imp}), dialect.NoOwner, db.exportSink(p, emit))
			return tx.Flush(ctx)
		})
	}, nil
}

func (db *DB) exportSink(p *plan.Plan, emit func([]string) error) dialect.Sink {
	var columns []int
	count := 0
	return func(names []string, row []dialect.Value) (err error) {
		if columns == nil {
			columns, err = db.exportColumns(p, names)
		}
		if err != nil || row == nil {
			return err
		}
		count++
		values := make([]string, len(p.Columns))
		for i, v := range row {
			c := &p.Columns[columns[i]]
			if values[columns[i]], err = v.As(c.Type, c.Separator); err != nil {
				return fmt.Errorf("the query's row %d, column %s: %w", count, names[i], err)
			}
		}
		return emit(values)
	}
}

// exportColumns finds the importer's column for each of the query's.
func (db *DB) exportColumns(p *plan.Plan, names []string) ([]int, error) {
	columns := make([]int, len(names))
	for i, name := range names {
		if columns[i] = p.Column(name); columns[i] < 0 {
			columns[i] = slices.IndexFunc(p.Columns, func(c plan.Column) bool {
				return slices.ContainsFunc(c.Headers(), func(h string) bool { return plan.FoldHeader(h) == plan.FoldHeader(name) })
			})
		}
		if columns[i] < 0 {
			return nil, fmt.Errorf("the query returns %q, which is no column of the importer%s", name, suggest.Hint(name, p.ColumnNames()))
		}
	}
	for _, a := range db.declared(p) {
		for _, column := range a.erasers() {
			if !slices.Contains(columns, column) {
				return nil, fmt.Errorf("the query does not return %q, whose blank cells would erase what is stored if the sheet were imported", p.Columns[column].Name)
			}
		}
	}
	return columns, nil
}

// erasers returns the columns whose blank cells remove something.
func (a *action) erasers() (columns []int) {
	if a.kind == syncing && a.scope.List() >= 0 {
		columns = append(columns, a.scope.List())
	}
	for _, m := range a.columns {
		if m.clear && m.ref.Column >= 0 {
			columns = append(columns, m.ref.Column)
		}
	}
	return columns
}
