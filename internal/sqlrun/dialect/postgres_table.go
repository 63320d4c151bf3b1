package dialect

import (
	"context"
	"fmt"
	"strings"

	"github.com/rowstep/rowstep/internal/sqlrun/sqltext"
)

var (
	postgresTable = &Stmt{SQL: `SELECT c.oid, n.nspname, c.relname,
			relkind = 'r' AND NOT (relhasrules OR relrowsecurity OR relhassubclass)
			AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal)
		FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE c.oid = coalesce(to_regclass($1), to_regclass(lower($1)))`}
	postgresColumns = &Stmt{SQL: `SELECT attname, format_type(atttypid, atttypmod), format_type(atttypid, -1), attnotnull,
			atthasdef OR attidentity <> '' OR typdefault IS NOT NULL OR relkind = 'v', attgenerated <> ''
		FROM pg_attribute JOIN pg_type t ON t.oid = atttypid JOIN pg_class c ON c.oid = attrelid
		WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped ORDER BY attnum`}
	postgresIndexes = &Stmt{SQL: `SELECT indexrelid, attname, indisunique AND indexprs IS NULL, indisprimary
		FROM pg_index, unnest(indkey::int2[]) WITH ORDINALITY k(number, place)
		LEFT JOIN pg_attribute ON attrelid = $1 AND attnum = number
		WHERE indrelid = $1 AND indpred IS NULL AND place <= indnkeyatts ORDER BY indexrelid, place`}
	postgresChecks = &Stmt{SQL: `SELECT conname, pg_get_expr(conbin, conrelid, true), attname
		FROM pg_constraint JOIN pg_attribute ON attrelid = conrelid AND attnum = ANY (conkey)
		WHERE conrelid = $1 AND contype = 'c' ORDER BY attnum`}
)

func (p *postgres) describe(ctx context.Context, tx *Tx, name []string) (*Table, error) {
	found, err := tx.Query(ctx, postgresTable, String(sqltext.Quote(name...)))
	if err != nil || len(found) == 0 {
		return nil, err
	}
	oid, schema, table := found[0][0], found[0][1].Text, found[0][2].Text
	t := &Table{
		Name: table, Plain: isTrue(found[0][3]), dialect: Postgres, quoted: sqltext.Quote(schema, table),
		checks: map[string]CheckRule{}, statements: map[string]*Stmt{},
	}
	var results [3][][]Value
	for i, st := range []*Stmt{postgresColumns, postgresIndexes, postgresChecks} {
		tx.Send(ctx, st, []Value{oid}, NoOwner, collect(&results[i]))
	}
	if err := tx.Flush(ctx); err != nil {
		return nil, err
	}
	for _, row := range results[0] {
		t.add(&Column{
			Name: row[0].Text, Type: row[1].Text, cast: row[2].Text, Time: strings.HasPrefix(row[2].Text, "timestamp"),
			NotNull: isTrue(row[3]), HasDefault: isTrue(row[4]), Generated: isTrue(row[5]),
		})
	}
	t.readIndexes(results[1])
	for _, row := range results[2] {
		t.checks[row[0].Text] = CheckRule{row[1].Text, append(t.checks[row[0].Text].Columns, row[2].Text)}
	}
	if t.Locator = t.Primary; t.Primary == nil {
		t.Locator = []*Column{{Name: "tableoid", quoted: "tableoid", position: -1}, {Name: "ctid", quoted: "ctid", position: -2}}
	}
	return t, nil
}

func isTrue(v Value) bool { return v.Text == "true" || v.Text == "1" }

// readIndexes takes rows of (index, column, unique, primary), in the order of
// each index's columns. The column is null for an expression.
func (t *Table) readIndexes(rows [][]Value) {
	var columns []*Column
	for i, row := range rows {
		columns = append(columns, t.Column(row[1].Text))
		if i+1 < len(rows) && rows[i+1][0] == row[0] {
			continue
		}
		t.indexed = append(t.indexed, columns[0])
		if isTrue(row[2]) {
			t.Uniques = append(t.Uniques, columns)
		}
		if isTrue(row[3]) {
			t.Primary = columns
		}
		columns = nil
	}
}

func (s Search) postgresSQL() string {
	keys := fmt.Sprintf("unnest(%s) WITH ORDINALITY k(%s, n)",
		join(s.By, ", ", func(i int, _ *Column) string { return fmt.Sprintf("$%d::text[]", i+1) }),
		join(s.By, ", ", func(i int, _ *Column) string { return fmt.Sprintf("k%d", i) }))
	match := join(s.By, " AND ", func(i int, c *Column) string { return fmt.Sprintf("t.%s = k.k%d::%s", c.quoted, i, c.cast) })
	columns := join(s.Columns, ", ", func(i int, c *Column) string { return fmt.Sprintf("t.%s AS c%d", c.quoted, i) })
	lock := ""
	if s.Lock {
		lock = " FOR NO KEY UPDATE OF t"
	}
	if s.indexed() {
		return fmt.Sprintf("SELECT k.n - 1, r.* FROM %s, LATERAL (SELECT %s FROM %s t WHERE %s OFFSET 0%s) r", keys, columns, s.Table.quoted, match, lock)
	}
	return fmt.Sprintf("SELECT k.n - 1, %s FROM %s JOIN %s t ON %s%s", columns, keys, s.Table.quoted, match, lock)
}

// postgresKeys returns an array for each column of the keys.
func postgresKeys(n int, key func(int) []Value) []Value {
	arrays := make([]Value, len(key(0)))
	for column := range arrays {
		array := append(make([]byte, 0, 16*n), '{')
		for i := range n {
			array = appendElement(array, i, key(i)[column].String())
		}
		arrays[column] = String(string(append(array, '}')))
	}
	return arrays
}
