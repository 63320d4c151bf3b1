package sqlite

import (
	"cmp"
	"context"
	"database/sql/driver"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
	"github.com/rowstep/rowstep/internal/sqlrun/sqltext"
)

// The queries take the table's name and its schema's. In those that name {master}, that is the schema's own list.
const (
	selectEntry = `SELECT schema, name, type = 'view', wr FROM pragma_table_list(?1)
		WHERE ?2 IS NULL OR schema = ?2 COLLATE NOCASE ORDER BY schema <> 'temp', schema <> 'main' LIMIT 1`
	selectDefinition = `SELECT (SELECT sql FROM {master} WHERE name = ?1), EXISTS (SELECT 1 FROM {master}
		WHERE type = 'trigger' AND tbl_name = ?1 COLLATE NOCASE), ?2`
	selectColumns = `SELECT name, type, "notnull", dflt_value, hidden > 1, pk FROM pragma_table_xinfo(?1, ?2)
		WHERE hidden <> 1`
	selectIndexes = `SELECT l.name, l."unique", i.seqno, i.name, upper(i.coll),
		(SELECT sql FROM {master} WHERE name = l.name)
		FROM pragma_index_list(?1, ?2) l, pragma_index_xinfo(l.name, ?2) i WHERE i.key
		ORDER BY l.origin <> 'pk', l.name, i.seqno`
	selectReferences = `SELECT k.id, m.name, p.name, k."from",
			coalesce(k."to", (SELECT name FROM pragma_table_info(k."table", ?2) WHERE pk = k.seq + 1)), k.on_delete
		FROM {master} m, pragma_foreign_key_list(m.name, ?2) k, {master} p
		WHERE m.type = 'table' AND p.name = k."table" COLLATE NOCASE AND ?1 IN (m.name, p.name)
		ORDER BY m.name, k.id, k.seq`
)

// An entry is what the schema lists of a table.
type entry struct {
	schema, name, definition      string
	view, withoutRowID, triggered bool
}

func (e entry) fullName(table string) string {
	if e.schema == "main" {
		return sqltext.Quote(table)
	}
	return sqltext.Quote(e.schema, table)
}

func (s *session) ask(ctx context.Context, e entry, sql string) ([][]dialect.Value, error) {
	return s.rows(ctx, strings.ReplaceAll(sql, "{master}", sqltext.Quote(e.schema, "sqlite_master")), e.name, e.schema)
}

// schemaEntry returns an entry without a name if there is no such table.
func (s *session) schemaEntry(ctx context.Context, name []string) (entry, error) {
	var schema driver.Value
	if len(name) > 1 {
		schema = name[0]
	}
	found, err := s.rows(ctx, selectEntry, name[len(name)-1], schema)
	if err != nil || len(found) == 0 {
		return entry{}, err
	}
	row := found[0]
	e := entry{schema: row[0].Text, name: row[1].Text, view: row[2].True(), withoutRowID: row[3].True()}
	if found, err = s.ask(ctx, e, selectDefinition); err != nil {
		return entry{}, err
	}
	e.definition, e.triggered = found[0][0].Text, found[0][1].True()
	return e, nil
}

func (s *session) Describe(ctx context.Context, name []string) (*dialect.Table, error) {
	e, err := s.schemaEntry(ctx, name)
	if err != nil || e.name == "" {
		return nil, err
	}
	var results [3][][]dialect.Value
	for i, sql := range []string{selectColumns, selectIndexes, selectReferences} {
		if results[i], err = s.ask(ctx, e, sql); err != nil {
			return nil, err
		}
	}
	definition := sqltext.ReadTable(e.definition)
	t := &dialect.Table{
		Name: e.name, FullName: e.fullName(e.name), SQL: e.fullName(e.name),
		View: e.view, Plain: !e.view && !e.triggered, Overrides: definition.OnConflict,
	}
	readColumns(t, results[0], definition)
	if err := s.readTypes(ctx, t, results[0]); err != nil {
		return nil, err
	}
	readIndexes(t, results[1])
	readReferences(t, e, results[2])
	for name, condition := range definition.Checks {
		t.Checks = append(t.Checks, dialect.CheckRule{Name: name, Condition: condition})
	}
	setLocator(t, e, definition)
	t.MarkConstrained()
	return t, nil
}

// timeColumn goes by name as well, since SQLite has no type for times.
var timeColumn = regexp.MustCompile(`(?i)^\S*(_at|_on|_time|updated|modified) |DATETIME|TIMESTAMP`)

func readColumns(t *dialect.Table, rows [][]dialect.Value, definition sqltext.TableDefinition) {
	places := map[*dialect.Column]int{}
	for _, row := range rows {
		name := row[0].Text
		c := &dialect.Column{
			Name: name, Type: row[1].Text, Time: timeColumn.MatchString(name + " " + row[1].Text),
			NotNull: row[2].True(), HasDefault: row[3].Kind != dialect.Null || t.View, Generated: row[4].True(),
			SQL: sqltext.Quote(name), Read: "+" + sqltext.Quote(name), // or the driver would respell dates
		}
		if collation := definition.Collations[name]; collation != "BINARY" {
			c.Collation = collation
		}
		t.Columns = append(t.Columns, c)
		if place := row[5].Number(); place > 0 {
			places[c] = place
			t.Primary = append(t.Primary, c)
		}
	}
	slices.SortFunc(t.Primary, func(a, b *dialect.Column) int { return places[a] - places[b] })
}

var (
	spacedDefault = regexp.MustCompile(`(?i)CURRENT_TIMESTAMP|^\(?datetime\(`)
	unixDefault   = regexp.MustCompile(`(?i)unixepoch\(|strftime\('%s'`)
)

// readTypes looks at a stored value of each column, to write others in the same spelling.
func (s *session) readTypes(ctx context.Context, t *dialect.Table, rows [][]dialect.Value) error {
	samples, err := s.rows(ctx, "SELECT "+dialect.Join(t.Columns, ", ", func(_ int, c *dialect.Column) string {
		return fmt.Sprintf("(SELECT v FROM (SELECT %s AS v FROM %s LIMIT 2000) WHERE v NOT IN ('', 0) LIMIT 1)", c.Read,
			t.SQL)
	}))
	if err != nil {
		return err
	}
	for i, c := range t.Columns {
		sample := samples[0][i]
		switch tableDefault := rows[i][3].Text; {
		case sample.Kind != dialect.Null:
		case spacedDefault.MatchString(tableDefault):
			sample = dialect.String("2000-01-01 00:00:00")
		case unixDefault.MatchString(tableDefault):
			sample = dialect.Int(1)
		}
		setType(c, sample)
	}
	return nil
}

func readIndexes(t *dialect.Table, rows [][]dialect.Value) {
	for _, row := range rows {
		expressions, where := sqltext.ReadIndex(row[5].Text)
		var part dialect.IndexPart
		if row[3].Kind == dialect.Null {
			part.Expression = expressions[row[2].Number()]
			part.Columns = t.Mentioned(part.Expression)
		} else {
			c := t.Column(row[3].Text)
			part.Columns = []*dialect.Column{c}
			if collation := row[4].Text; collation != cmp.Or(c.Collation, "BINARY") {
				part.Expression = c.SQL + " COLLATE " + collation
			}
		}
		t.Indexes = dialect.AddIndex(t.Indexes, dialect.Index{
			Name: row[0].Text, Unique: row[1].True(), Where: where, Parts: []dialect.IndexPart{part},
		})
	}
}

func readReferences(t *dialect.Table, e entry, rows [][]dialect.Value) {
	for _, row := range rows {
		r := dialect.Reference{
			Name: row[0].Text, From: e.fullName(row[1].Text), To: e.fullName(row[2].Text),
			FromColumns: []string{row[3].Text}, ToColumns: []string{row[4].Text}, OnDelete: row[5].Text,
		}
		if r.From == t.FullName {
			t.ForeignKeys = dialect.AddReference(t.ForeignKeys, r)
		}
		if r.To == t.FullName {
			t.ReferencedBy = dialect.AddReference(t.ReferencedBy, r)
		}
	}
}

// setLocator takes the row ID where there is one, since a primary key may hold nulls.
func setLocator(t *dialect.Table, e entry, definition sqltext.TableDefinition) {
	isPrimary := func(x *dialect.Index) bool { return x.Unique && slices.Equal(x.Columns(), t.Primary) }
	switch {
	case t.View:
		t.Locator.Columns = t.Columns
	case e.withoutRowID:
		t.Locator.Columns = t.Primary
	case len(t.Primary) == 1 && strings.EqualFold(t.Primary[0].Type, "INTEGER"): // it is the row ID
		c := t.Primary[0]
		c.HasDefault, c.NotNull, c.Serial, c.Reused = true, true, true, !definition.Autoincrement
		if !slices.ContainsFunc(t.Indexes, isPrimary) {
			rowID := &dialect.Index{Unique: true, Parts: []dialect.IndexPart{{Columns: t.Primary}}}
			t.Indexes = slices.Insert(t.Indexes, 0, rowID)
		}
		t.Locator.Columns = t.Primary
	default:
		t.Locator.Columns = []*dialect.Column{{Name: "_rowid_", SQL: "_rowid_", Address: true}}
	}
	for _, c := range t.Columns {
		c.Constrained = definition.Checked(c.Name)
	}
}
