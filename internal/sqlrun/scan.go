package sqlrun

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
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
