package mysql

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
	"github.com/rowstep/rowstep/internal/sqlrun/sqltext"
)

// The queries take the table's schema and its name. MariaDB reads only the tables that
// constants name, so there are no joins between its lists.
const (
	ofTable     = "table_schema = %[1]s AND table_name = %[2]s"
	selectTable = `SELECT table_schema, table_name, table_type = 'VIEW', t.engine,
			(SELECT transactions FROM information_schema.engines e WHERE e.engine = t.engine)
		FROM information_schema.tables t WHERE ` + ofTable
	selectColumns = `SELECT column_name, column_type, is_nullable = 'NO', column_default, extra, privileges, data_type,
			character_maximum_length, numeric_precision, numeric_scale, datetime_precision, character_set_name, collation_name
		FROM information_schema.columns WHERE ` + ofTable + " ORDER BY ordinal_position"
	selectIndexes = `SELECT index_name, non_unique = 0, column_name, {expression} FROM information_schema.statistics
		WHERE ` + ofTable + ` AND index_type IN ('BTREE', 'HASH') AND {visible}
		ORDER BY index_name <> 'PRIMARY', index_name, seq_in_index`
	selectTriggers = `SELECT 1 FROM information_schema.triggers
		WHERE event_object_schema = %[1]s AND event_object_table = %[2]s`
	selectMariaDBChecks = `SELECT constraint_name, check_clause FROM information_schema.check_constraints
		WHERE constraint_schema = %[1]s AND table_name = %[2]s`
	selectMySQLChecks = `SELECT constraint_name, check_clause FROM information_schema.check_constraints
		JOIN information_schema.table_constraints USING (constraint_schema, constraint_name)
		WHERE ` + ofTable + " AND constraint_type = 'CHECK' AND enforced = 'YES'"
	selectReferences = `SELECT constraint_name, table_schema, table_name, referenced_table_schema, referenced_table_name,
			column_name, referenced_column_name
		FROM information_schema.key_column_usage WHERE table_schema NOT IN ` + systemSchemas + `
			AND referenced_table_name IS NOT NULL
			AND (` + ofTable + ` OR referenced_table_schema = %[1]s AND referenced_table_name = %[2]s)
		ORDER BY table_schema, table_name, constraint_name, ordinal_position`
	selectDeleteRule = `SELECT delete_rule FROM information_schema.referential_constraints
		WHERE constraint_schema = %s AND table_name = %s AND constraint_name = %s`
	systemSchemas = "('information_schema', 'performance_schema', 'mysql', 'sys')"
)

func nameLiterals(name []string) (schema, table string) {
	schema = "DATABASE()"
	if len(name) > 1 {
		schema = textLiteral(name[0])
	}
	return schema, textLiteral(name[len(name)-1])
}

func whereTable(name []string) string {
	schema, table := nameLiterals(name)
	return fmt.Sprintf(ofTable, schema, table)
}

func (s *session) Describe(ctx context.Context, name []string) (*dialect.Table, error) {
	selectChecks := selectMySQLChecks
	flavour := strings.NewReplacer("{expression}", "expression", "{visible}", "is_visible = 'YES'")
	if s.server.mariaDB {
		selectChecks = selectMariaDBChecks
		flavour = strings.NewReplacer("{expression}", "NULL", "{visible}", "ignored = 'NO'")
	}
	var found, columns, indexes, triggers, checks, references [][]dialect.Value
	schema, table := nameLiterals(name)
	ask := func(rows *[][]dialect.Value, sql string) { s.query(rows, fmt.Sprintf(sql, schema, table)) }
	ask(&found, selectTable)
	ask(&columns, selectColumns)
	ask(&indexes, flavour.Replace(selectIndexes))
	ask(&triggers, selectTriggers)
	ask(&checks, selectChecks)
	ask(&references, selectReferences)
	if err := s.Flush(ctx); err != nil || len(found) == 0 {
		return nil, err
	}
	row := found[0]
	t := &dialect.Table{
		Name: row[1].Text, FullName: sqltext.Quote(row[0].Text, row[1].Text), SQL: quote(row[0].Text, row[1].Text),
		View: row[2].True(), Plain: !row[2].True() && triggers == nil, Lockable: true,
	}
	if !t.View && row[4].Text != "YES" {
		t.Unsafe = fmt.Sprintf("the table %s is %s, which cannot roll back, so a row could be written twice or by half; "+
			"convert it with: ALTER TABLE %s ENGINE = InnoDB", t.Name, row[3].Text, quote(t.Name))
	}
	s.readColumns(t, columns)
	s.readChecks(t, checks)
	readIndexes(t, indexes)
	if err := s.readReferences(ctx, t, references); err != nil {
		return nil, err
	}
	t.MarkConstrained()
	t.Locator = locator(t)
	return t, nil
}

var generated = regexp.MustCompile(`(VIRTUAL|STORED) GENERATED|ROW (START|END)`)

func (s *session) readColumns(t *dialect.Table, rows [][]dialect.Value) {
	rights := ""
	for _, row := range rows {
		c := &dialect.Column{
			Name: row[0].Text, SQL: quote(row[0].Text), Type: row[1].Text, NotNull: row[2].True(),
			Serial: strings.Contains(row[4].Text, "auto_increment"), Generated: generated.MatchString(row[4].Text),
		}
		noDefault := row[3].Kind == dialect.Null || s.server.mariaDB && row[3].Text == "NULL"
		c.HasDefault = !noDefault || c.Serial || t.View
		setType(c, columnType{
			name: row[6].Text, length: row[7].Number(), precision: row[8].Number(), scale: row[9].Number(),
			scaled: row[9].Kind != dialect.Null, secondDigits: row[10].Number(), charset: row[11].Text, collation: row[12].Text,
		})
		t.Columns = append(t.Columns, c)
		rights += strings.ToUpper(row[5].Text)
	}
	for _, right := range []string{"SELECT", "INSERT", "UPDATE"} {
		if !strings.Contains(rights, right) {
			t.Lacks = append(t.Lacks, right)
		}
	}
}

// unescape undoes the escapes that MySQL's information_schema adds to an expression.
var unescape = strings.NewReplacer(`\'`, `'`, `\\`, `\`).Replace

func (s *session) readChecks(t *dialect.Table, rows [][]dialect.Value) {
	for _, row := range rows {
		check := dialect.CheckRule{Name: row[0].Text, Condition: row[1].Text}
		if !s.server.mariaDB {
			check.Condition = unescape(check.Condition)
		}
		t.Checks = append(t.Checks, check)
		if c := t.Column(check.Name); c != nil && check.Condition == "json_valid("+c.SQL+")" { // MariaDB's JSON
			c.Family = dialect.JSONFamily
		}
	}
}

func readIndexes(t *dialect.Table, rows [][]dialect.Value) {
	for _, row := range rows {
		part := dialect.IndexPart{Expression: unescape(row[3].Text)}
		part.Columns = t.Mentioned(part.Expression)
		if c := t.Column(row[2].Text); c != nil {
			part.Columns = []*dialect.Column{c}
		} else if part.Expression == "" { // a hidden column of a system-versioned table
			continue
		}
		x := dialect.Index{Name: row[0].Text, Unique: row[1].True(), Parts: []dialect.IndexPart{part}}
		t.Indexes = dialect.AddIndex(t.Indexes, x)
		if x.Name == "PRIMARY" {
			t.Primary = append(t.Primary, part.Columns...)
		}
	}
}

func (s *session) readReferences(ctx context.Context, t *dialect.Table, rows [][]dialect.Value) error {
	deleteRules := make([][][]dialect.Value, len(rows))
	for i, row := range rows {
		s.query(&deleteRules[i],
			fmt.Sprintf(selectDeleteRule, textLiteral(row[1].Text), textLiteral(row[2].Text), textLiteral(row[0].Text)))
	}
	if err := s.Flush(ctx); err != nil {
		return err
	}
	for i, row := range rows {
		r := dialect.Reference{
			Name: row[0].Text, From: sqltext.Quote(row[1].Text, row[2].Text), To: sqltext.Quote(row[3].Text, row[4].Text),
			FromColumns: []string{row[5].Text}, ToColumns: []string{row[6].Text}, Parent: quote(row[3].Text, row[4].Text),
			OnDelete: "CASCADE", // the safe guess, if the user may not see the rule
		}
		if deleteRules[i] != nil {
			r.OnDelete = deleteRules[i][0][0].Text
		}
		if r.From == t.FullName {
			t.ForeignKeys = dialect.AddReference(t.ForeignKeys, r)
		}
		if r.To == t.FullName {
			t.ReferencedBy = dialect.AddReference(t.ReferencedBy, r)
		}
	}
	return nil
}

// locator takes all the columns of a table that has no key, since rows have no address here.
func locator(t *dialect.Table) dialect.Key {
	for _, x := range t.Indexes {
		weak := func(p dialect.IndexPart) bool { return p.Expression != "" || !p.Columns[0].NotNull }
		if x.Unique && !slices.ContainsFunc(x.Parts, weak) {
			return dialect.Key{Columns: x.Columns()}
		}
	}
	isGenerated := func(c *dialect.Column) bool { return c.Generated }
	return dialect.Key{Columns: slices.DeleteFunc(slices.Clone(t.Columns), isGenerated)}
}
