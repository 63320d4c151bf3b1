package dialect

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/sqlrun/sqltext"
)

var (
	sqliteColumns = &Stmt{SQL: `SELECT name, type, "notnull", dflt_value IS NOT NULL, hidden > 0, pk FROM pragma_table_xinfo(?, ?)`}
	sqliteIndexes = &Stmt{SQL: `SELECT l.name, i.name, l."unique" AND NOT EXISTS (SELECT 1 FROM pragma_index_info(l.name, ?2) WHERE name IS NULL), l.origin = 'pk'
		FROM pragma_index_list(?1, ?2) l, pragma_index_info(l.name, ?2) i WHERE NOT l.partial ORDER BY l.name, i.seqno`}
	sqliteForeignKeys = &Stmt{SQL: `SELECT id, "table", "from", coalesce("to", (SELECT name FROM pragma_table_info(k."table", ?2) WHERE pk = k.seq + 1))
		FROM pragma_foreign_key_list(?1, ?2) k ORDER BY id, seq`}
	sqliteDefinition = &Stmt{SQL: `SELECT sql FROM sqlite_master WHERE name = ?1 COLLATE NOCASE AND ?2 IS NULL`}

	// timeColumn goes by name as well, since SQLite has no type for times.
	timeColumn = regexp.MustCompile(`(?i)^\S*(_at|_on|_time|updated|modified) |DATETIME|TIMESTAMP`)
	namedCheck = regexp.MustCompile(`(?i)CONSTRAINT\s+"?(\w+)"?\s+CHECK\s*\(((?:[^()]|\((?:[^()]|\([^()]*\))*\))*)\)`)
)

type foreignKey struct {
	parent   string
	from, to []string
}

func (s *sqlite) describe(ctx context.Context, tx *Tx, name []string) (*Table, error) {
	t := &Table{
		Name: name[len(name)-1], dialect: SQLite, quoted: sqltext.Quote(name...),
		checks: map[string]CheckRule{}, statements: map[string]*Stmt{},
	}
	var schema Value
	if len(name) > 1 {
		schema = String(name[0])
	}
	var results [4][][]Value
	for i, st := range []*Stmt{sqliteColumns, sqliteIndexes, sqliteForeignKeys, sqliteDefinition} {
		var err error
		if results[i], err = tx.Query(ctx, st, String(t.Name), schema); err != nil || len(results[0]) == 0 {
			return nil, err
		}
	}
	var primary []*Column
	for _, row := range results[0] {
		c := t.add(&Column{
			Name: row[0].Text, Type: row[1].Text, Time: timeColumn.MatchString(row[0].Text + " " + row[1].Text),
			NotNull: isTrue(row[2]), HasDefault: isTrue(row[3]), Generated: isTrue(row[4]),
		})
		if row[5].Text != "0" {
			primary = append(primary, c)
		}
	}
	if t.readIndexes(results[1]); t.Primary == nil && primary != nil { // an INTEGER PRIMARY KEY has no index of its own
		t.Primary, t.Uniques, t.indexed = primary, append(t.Uniques, primary), append(t.indexed, primary...)
		primary[0].HasDefault = true
	}
	t.readForeignKeys(results[2])
	definition := ""
	for _, row := range results[3] {
		definition = row[0].Text
	}
	for _, m := range namedCheck.FindAllStringSubmatch(definition, -1) {
		t.checks[m[1]] = CheckRule{Condition: m[2]}
	}
	if t.Locator = t.Primary; t.Primary == nil {
		t.Locator = []*Column{{Name: "_rowid_", quoted: "_rowid_", position: -1}}
	}
	return t, nil
}

func (t *Table) readForeignKeys(rows [][]Value) {
	for i, row := range rows {
		if i == 0 || rows[i-1][0] != row[0] {
			t.foreignKeys = append(t.foreignKeys, foreignKey{parent: row[1].Text})
		}
		key := &t.foreignKeys[len(t.foreignKeys)-1]
		key.from, key.to = append(key.from, row[2].Text), append(key.to, row[3].Text)
	}
}

// NameMissingParent adds to v the foreign key that a row's values break, which SQLite's
// own error does not tell. value gives a null for a column that it does not know.
func (tx *Tx) NameMissingParent(ctx context.Context, t *Table, v *Violation, value func(column string) Value) {
	for _, key := range t.foreignKeys {
		var args []Value
		var match []string
		for i, column := range key.from {
			args, match = append(args, value(column)), append(match, sqltext.Quote(key.to[i])+" = ?")
		}
		if slices.Contains(args, Value{}) {
			continue
		}
		probe := t.statement('p', 0, nil, t.columns(key.from), func() string {
			return fmt.Sprintf("SELECT 1 FROM %s WHERE %s", sqltext.Quote(key.parent), strings.Join(match, " AND "))
		})
		if rows, err := tx.Query(ctx, probe, args...); err == nil && len(rows) == 0 {
			v.Other, v.Columns = key.parent, key.from
			return
		}
	}
}

func (t *Table) columns(names []string) []*Column {
	columns := make([]*Column, len(names))
	for i, name := range names {
		columns[i] = t.Column(name)
	}
	return columns
}

// sqliteSQL puts a + before each column read, or the driver would respell dates,
// and before each key, so that the column's affinity applies to it.
func (s Search) sqliteSQL() string {
	match := join(s.By, " AND ", func(i int, c *Column) string {
		if len(s.By) == 1 {
			return "t." + c.quoted + " = +k.value"
		}
		return fmt.Sprintf("t.%s = k.value ->> %d", c.quoted, i)
	})
	how := "JOIN"
	if s.indexed() {
		how = "CROSS JOIN"
	}
	columns := join(s.Columns, ", ", func(_ int, c *Column) string { return "+t." + c.quoted })
	return fmt.Sprintf("SELECT k.key, %s FROM json_each(?) k %s %s t ON %s", columns, how, s.Table.quoted, match)
}

// sqliteKeys returns a JSON array of the keys, each an array if it has several columns.
func sqliteKeys(n int, key func(int) []Value) []Value {
	keys := make([]any, n)
	for i := range keys {
		values := key(i)
		if keys[i] = toSQLite(values[0]); len(values) > 1 {
			parts := make([]any, len(values))
			for j, v := range values {
				parts[j] = toSQLite(v)
			}
			keys[i] = parts
		}
	}
	array, _ := json.Marshal(keys) // a key from a sheet is a text, an integer or a boolean
	return []Value{String(string(array))}
}
