package postgres

import (
	"context"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
	"github.com/rowstep/rowstep/internal/sqlrun/sqltext"
)

const (
	selectTable = `SELECT c.oid, nspname, relname, relkind NOT IN ('r', 'p'),
			NOT EXISTS (SELECT FROM pg_class p WHERE (p.oid = c.oid OR p.oid IN (SELECT relid FROM pg_partition_tree(c.oid)))
				AND (relhasrules OR relrowsecurity OR relkind NOT IN ('r', 'p') OR relkind = 'r' AND relhassubclass
					OR EXISTS (SELECT FROM pg_trigger WHERE tgrelid = p.oid AND NOT tgisinternal))),
			relkind IN ('r', 'p') AND NOT relhasrules AND NOT row_security_active(c.oid)
				AND has_any_column_privilege(c.oid, 'UPDATE'),
			has_any_column_privilege(c.oid, 'SELECT'), has_any_column_privilege(c.oid, 'INSERT'),
			has_any_column_privilege(c.oid, 'UPDATE'), has_table_privilege(c.oid, 'DELETE'),
			ARRAY(SELECT atttypid` + ofColumns + `), ARRAY(SELECT atttypmod` + ofColumns + `),
			EXISTS (SELECT FROM pg_constraint WHERE condeferrable)
		FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
		WHERE c.oid = coalesce(to_regclass($1), to_regclass(lower($1))) AND relkind IN ('r', 'p', 'v', 'm', 'f')`
	ofColumns = ` FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum`

	selectColumns = `SELECT attname, format_type(atttypid, atttypmod), attnotnull OR typnotnull,
			atthasdef OR attidentity <> '' OR typdefault IS NOT NULL, attgenerated <> '',
			(SELECT seqrelid::regclass FROM pg_sequence WHERE seqincrement > 0 AND seqrelid = coalesce(
				to_regclass(substring(pg_get_expr(adbin, adrelid) FROM '^nextval\(''(.+)''::regclass\)$')),
				CASE WHEN attidentity <> '' THEN pg_get_serial_sequence(attrelid::regclass::text, attname)::regclass END)),
			(SELECT collnamespace::regnamespace || '.' || quote_ident(collname) FROM pg_collation
				WHERE oid = attcollation AND NOT collisdeterministic),
			EXISTS (SELECT FROM pg_constraint WHERE conrelid = attrelid AND contype = 'x')
		FROM pg_attribute JOIN pg_type t ON t.oid = atttypid LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
		WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped ORDER BY attnum`

	// The collation 100 is the database's default.
	selectIndexes = `SELECT indexrelid::regclass, indisunique, indisprimary, NOT indimmediate,
			pg_get_expr(indpred, indrelid), attname, pg_get_indexdef(indexrelid, place::int, false),
			(SELECT collnamespace::regnamespace || '.' || quote_ident(collname) FROM pg_collation
				WHERE oid = indcollation[place - 1] AND NOT collisdeterministic AND oid <> coalesce(attcollation, 0)),
			amname = 'btree' AND (SELECT opcdefault FROM pg_opclass WHERE oid = indclass[place - 1])
				AND indcollation[place - 1] = attcollation AND attcollation IN (0, 100)
		FROM pg_index JOIN pg_class x ON x.oid = indexrelid JOIN pg_am a ON a.oid = relam,
			unnest(indkey::int2[]) WITH ORDINALITY k (number, place)
			LEFT JOIN pg_attribute ON attrelid = $1 AND attnum = number
		WHERE indrelid = $1 AND indisvalid AND amname IN ('btree', 'hash') AND place <= indnkeyatts
		ORDER BY NOT indisprimary, indexrelid, place`

	selectChecks = `SELECT conname, pg_get_expr(conbin, conrelid, true) FROM pg_constraint
		WHERE conrelid = $1 AND contype = 'c' ORDER BY conname`

	selectReferences = `SELECT conname, fn.nspname, f.relname, tn.nspname, t.relname, fa.attname, ta.attname,
			CASE confdeltype WHEN 'c' THEN 'CASCADE' WHEN 'n' THEN 'SET NULL' WHEN 'd' THEN 'SET DEFAULT' END,
			NOT condeferrable AND NOT t.relrowsecurity AND NOT (t.relkind = 'r' AND t.relhassubclass)
				AND has_table_privilege(t.oid, 'SELECT') AND has_schema_privilege(tn.oid, 'USAGE'),
			conrelid = $1, confrelid = $1
		FROM pg_constraint k CROSS JOIN unnest(conkey, confkey) WITH ORDINALITY pair (from_number, to_number, place)
			JOIN pg_class f ON f.oid = conrelid JOIN pg_namespace fn ON fn.oid = f.relnamespace
			JOIN pg_class t ON t.oid = confrelid JOIN pg_namespace tn ON tn.oid = t.relnamespace
			JOIN pg_attribute fa ON fa.attrelid = conrelid AND fa.attnum = from_number
			JOIN pg_attribute ta ON ta.attrelid = confrelid AND ta.attnum = to_number
		WHERE contype = 'f' AND $1 IN (conrelid, confrelid) AND NOT EXISTS (SELECT FROM pg_constraint p
			WHERE p.oid = k.conparentid AND $1 IN (p.conrelid, p.confrelid))
		ORDER BY k.oid, place`
)

func (s *session) Describe(ctx context.Context, name []string) (*dialect.Table, error) {
	var found, columns, types, indexes, checks, references [][]dialect.Value
	s.query(&found, selectTable, sqltext.Quote(name...))
	if err := s.Flush(ctx); err != nil || len(found) == 0 {
		return nil, err
	}
	row := found[0]
	oid := row[0].Text
	s.query(&columns, selectColumns, oid)
	s.query(&types, selectTypes, row[10].Text, row[11].Text)
	s.query(&indexes, selectIndexes, oid)
	s.query(&checks, selectChecks, oid)
	s.query(&references, selectReferences, oid)
	if err := s.Flush(ctx); err != nil {
		return nil, err
	}
	if len(columns) > 0 && len(columns) != strings.Count(row[10].Text, ",")+1 {
		return nil, dialect.NewError(dialect.Stale, errRetyped)
	}
	t := &dialect.Table{
		Name: row[2].Text, FullName: sqltext.Quote(row[1].Text, row[2].Text),
		View: row[3].True(), Plain: row[4].True(), Returns: row[4].True(), Lockable: row[5].True(),
		MayDefer: row[12].True(),
	}
	t.SQL = t.FullName
	for i, right := range []string{"SELECT", "INSERT", "UPDATE", "DELETE"} {
		if !row[6+i].True() {
			t.Lacks = append(t.Lacks, right)
		}
	}
	readColumns(t, columns, types)
	readIndexes(t, indexes)
	for _, row := range checks {
		t.Checks = append(t.Checks, dialect.CheckRule{Name: row[0].Text, Condition: row[1].Text})
	}
	readReferences(t, references)
	t.MarkConstrained()
	t.Locator = locator(t)
	return t, nil
}

func readColumns(t *dialect.Table, rows, types [][]dialect.Value) {
	for _, row := range rows {
		t.Columns = append(t.Columns, &dialect.Column{
			Name: row[0].Text, SQL: sqltext.Quote(row[0].Text), Type: row[1].Text,
			NotNull: row[2].True(), HasDefault: row[3].True() || t.View, Generated: row[4].True(),
			Serial: row[5].Kind != dialect.Null, Sequence: row[5].Text, Collation: row[6].Text, Constrained: row[7].True(),
		})
	}
	readTypes(t.Columns, types)
}

func readIndexes(t *dialect.Table, rows [][]dialect.Value) {
	for _, row := range rows {
		part := dialect.IndexPart{Columns: t.Mentioned(row[6].Text), Expression: row[6].Text}
		if row[7].Kind != dialect.Null {
			part.Expression = "(" + part.Expression + ") COLLATE " + row[7].Text
		} else if row[5].Kind != dialect.Null {
			part = dialect.IndexPart{Columns: t.Named([]string{row[5].Text}), Sorted: row[8].True()}
		}
		t.Indexes = dialect.AddIndex(t.Indexes, dialect.Index{
			Name: row[0].Text, Unique: row[1].True(), Deferred: row[3].True(), Where: row[4].Text,
			Parts: []dialect.IndexPart{part},
		})
		if row[2].True() {
			t.Primary = append(t.Primary, part.Columns...)
		}
	}
}

func readReferences(t *dialect.Table, rows [][]dialect.Value) {
	for _, row := range rows {
		r := dialect.Reference{
			Name: row[0].Text, From: sqltext.Quote(row[1].Text, row[2].Text), To: sqltext.Quote(row[3].Text, row[4].Text),
			FromColumns: []string{row[5].Text}, ToColumns: []string{row[6].Text}, OnDelete: row[7].Text,
		}
		if row[8].True() {
			r.Parent = r.To
		}
		if row[9].True() {
			t.ForeignKeys = dialect.AddReference(t.ForeignKeys, r)
		}
		if row[10].True() {
			t.ReferencedBy = dialect.AddReference(t.ReferencedBy, r)
		}
	}
}

func locator(t *dialect.Table) dialect.Key {
	switch {
	case t.Primary != nil:
		return dialect.Key{Columns: t.Primary}
	case t.View:
		incomparable := func(c *dialect.Column) bool {
			return c.Family == dialect.JSONFamily || c.Family == dialect.OtherFamily
		}
		return dialect.Key{Columns: slices.DeleteFunc(slices.Clone(t.Columns), incomparable)}
	}
	return dialect.Key{Columns: []*dialect.Column{
		{Name: "tableoid", SQL: "tableoid", Cast: "oid", Address: true},
		{Name: "ctid", SQL: "ctid", Cast: "tid", Address: true},
	}}
}
