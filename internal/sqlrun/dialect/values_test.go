package dialect_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rowstep/rowstep/internal/dev/testserver/testdb"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

// A fitting is a sheet's value for a column of a type. want is what an export then gives,
// or after ! a part of the reason why it is refused.
type fitting struct {
	column     string
	typ        record.Type
	text, want string
}

var serverFittings = []fitting{
	{"numeric(6,2)", record.Decimal, "7.5", "7.5"},
	{"numeric(6,2)", record.Decimal, "0.004", "!keeps 2 digits after the point"},
	{"numeric(6,2)", record.Decimal, "10000", "!more than 4 digits before"},
	{"numeric(6,2)", record.Text, "1.250", "!`type: decimal`"},
	{"numeric(6,2)", record.Text, "1,25", "!`type: decimal`"},
	{"numeric(40,20)", record.Decimal, "12345678901234567890.01234567890123456789",
		"12345678901234567890.01234567890123456789"},
	{"integer", record.Decimal, "2.5", "!keeps 0 digits"},
	{"integer", record.Integer, "2147483648", "!above 2147483647"},
	{"integer", record.Text, "many", "!not a number"},
	{"float4", record.Decimal, "0.1", "0.1"},
	{"float4", record.Decimal, "1234567.89", "!keeps 6 digits"},
	{"varchar(3)", record.Text, "äöü", "äöü"},
	{"varchar(3)", record.Text, "four", "!longer than 3"},
	{"date", record.Text, "03/04/2026", "!`type: date`"},
	{"timestamp(0)", record.Datetime, "2026-03-05T00:30:00.5Z", "!0 digits of a second"},
	{"json", record.List, `a,b "c"`, "a\x1fb \"c\""},
	{"json", record.Text, `{`, "!not JSON"},
}

var fittings = map[testdb.Kind][]fitting{
	"": {
		{"{text}", record.Text, `'\"%😀`, `'\"%😀`},
		{"{text}", record.Decimal, "0.1234567890123456789", "0.1234567890123456789"},
		{"{text}", record.List, "a,b", "a\x1fb"},
		{"bigint", record.Integer, "-9223372036854775808", "-9223372036854775808"},
		{"double precision", record.Decimal, "0.30000000000000004", "0.30000000000000004"},
		{"double precision", record.Decimal, "0.1234567890123456789", "!keeps 15 digits"},
		{"boolean", record.Boolean, "true", "true"},
		{"date", record.Date, "2026-03-05", "2026-03-05"},
		{"date", record.Text, "2026-04-03", "2026-04-03"},
		{"date", record.Datetime, "2026-03-05T00:30:00+01:00", "2026-03-05T00:00:00Z"},
		{"{time}", record.Datetime, "2026-03-05T00:30:00.25+01:00", "2026-03-04T23:30:00.25Z"},
	},
	testdb.Postgres: append([]fitting{
		{"money", record.Decimal, "1250.5", "1250.5"},
		{"money", record.Text, "1.250,00", "!`type: decimal`"},
		{"uuid", record.Text, "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"},
		{"jsonb", record.Text, `{"b":1.0,"a":[]}`, `{"a": [], "b": 1.0}`},
		{"float8[]", record.List, "1.5,2", "1.5\x1f2"},
		{"text[]", record.List, `a "b",NULL`, "a \"b\"\x1fNULL"},
		{"timestamp[]", record.List, "2026-03-05 10:00", "2026-03-05 10:00:00"},
		{"timestamptz[]", record.List, "2026-03-05T10:00:00+01:00", "2026-03-05 09:00:00+00"},
		{"boolean[]", record.List, "yes,no", "t\x1ff"},
		{"numeric(4,2)[]", record.List, "1.5", "1.50"},
		{"numeric(4,1)[]", record.List, "1.25", `!has "1.25", which would be rounded`},
		{"short", record.Text, "four", "!longer than 3"},
		{"mood", record.Text, "odd", "!not one of glad, sad"},
		{"mood[]", record.List, "sad,glad", "sad\x1fglad"},
		{"char(4)", record.Text, "ab", "ab"},
	}, serverFittings...),
	testdb.MySQL: append([]fitting{
		{"bigint unsigned", record.Text, "18446744073709551615", "18446744073709551615"},
		{"int unsigned", record.Integer, "-1", "!below 0"},
		{"tinyint(1)", record.Integer, "5", "5"},
		{"bit(1)", record.Boolean, "true", "true"},
		{"bit(12)", record.Integer, "2049", "2049"},
		{"enum('glad','it''s','2')", record.Text, "it's", "it's"},
		{"enum('glad','it''s','2')", record.Integer, "1", "!not one of"},
		{"enum('glad','it''s','2')", record.Integer, "2", "2"},
		{"set('a','b','c')", record.List, "c,a", "a\x1fc"},
		{"varchar(9) CHARACTER SET latin1", record.Text, "Müller", "Müller"},
		{"year", record.Integer, "26", "!below 1901"},
		{"time", record.Text, "10:30:00.5", "!0 digits of a second"},
		{"timestamp(3) NULL", record.Datetime, "2026-10-25T02:30:00.125+01:00", "2026-10-25T01:30:00.125Z"},
	}, serverFittings...),
	testdb.SQLite: {
		{"STRING", record.Text, "00412", "!takes the column c"},
		{"STRING", record.Text, "12E3", "!STRING for numeric"},
		{"STRING", record.Text, "1.10", "!STRING for numeric"},
		{"STRING", record.Text, "1.1", "1.1"},
		{"STRING", record.Text, "B-1", "B-1"},
		{"NUMERIC", record.Decimal, "12345678901234567890.5", "!keeps 15 digits"},
		{"INTEGER", record.Datetime, "2026-03-25T18:00:00Z", "2026-03-25T18:00:00Z"},
		{"INTEGER", record.Datetime, "2026-03-25T18:00:00.5Z", "!Unix time"},
	},
}

func TestAColumnHoldsTheValueOrRefusesIt(t *testing.T) {
	each(t, "", func(r *rig) {
		all := slices.Concat(fittings[""], fittings[r.app.Kind])
		schema := "CREATE TABLE t (id integer PRIMARY KEY"
		for i, f := range all {
			schema += fmt.Sprintf(", c%d %s", i, f.column)
		}
		if r.app.Kind == testdb.Postgres {
			r.app.Exec(r, "CREATE DOMAIN short AS varchar(3); CREATE TYPE mood AS ENUM ('glad', 'sad')")
		}
		r.app.Exec(r, schema+")")
		table := r.begin("t")
		for i, f := range all {
			r.checkFitting(table, i, f)
		}
	})
}

func (r *rig) checkFitting(table *dialect.Table, i int, f fitting) {
	c := table.Columns[i+1]
	fitted, misfit := c.Fit(sheet(f.typ, f.text))
	if reason, refused := strings.CutPrefix(f.want, "!"); refused || misfit != nil {
		if !refused || misfit == nil || !strings.Contains(misfit.Predicate, reason) || misfit.Facts.Code == "" {
			r.Errorf("%+v: got %v, %+v", f, fitted, misfit)
		}
		return
	}
	w := dialect.Write{Table: table, Key: table.Locator, Columns: []*dialect.Column{table.Columns[0], c}}
	w.Key.Columns, w.Returning = table.Primary, []*dialect.Column{c}
	written := r.tx.Insert(ctx, w, [][]dialect.Value{{dialect.Int(i), fitted}})
	r.flush()
	stored := written.Rows[0][0][0]
	if !stored.Holds(fitted) {
		r.Errorf("%+v: %#v does not hold %#v", f, stored, fitted)
	}
	restored := r.tx.Insert(ctx, w, [][]dialect.Value{{dialect.Int(1000 + i), stored}})
	rows, err := r.tx.Query(ctx, r.stmt(fmt.Sprintf("SELECT %s FROM t WHERE id = %d", c.Name, i)))
	r.must(err)
	if again := restored.Rows[0][0][0]; again != stored {
		r.Errorf("%+v: %#v is restored as %#v", f, stored, again)
	}
	first := (i + 1) * 10_000
	r.insertMany(table, c, first, fitted, stored)
	ends := r.tx.Find(ctx, dialect.Search{Table: table, Key: w.Key, Columns: w.Returning},
		[][]dialect.Value{{dialect.Int(first)}, {dialect.Int(first + 1)}})
	r.flush()
	if a, b := ends.Rows[0][0][0], ends.Rows[1][0][0]; a != stored || b != stored {
		r.Errorf("%+v: in a large set %#v is stored as %#v, and restored as %#v", f, stored, a, b)
	}
	if got, err := rows[0][0].As(f.typ, ","); err != nil || got != f.want {
		r.Errorf("%+v: the export gives %q, %v", f, got, err)
	}
}
