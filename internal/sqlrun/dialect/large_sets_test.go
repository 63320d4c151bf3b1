package dialect_test

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rowstep/rowstep/internal/dev/testserver"
	"github.com/rowstep/rowstep/internal/dev/testserver/testdb"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

// many is enough rows for a dialect to take any way that it has for large sets, even on a busy machine.
const many = 3000

// insertMany adds many rows, numbered from a first ID, which have the values in turn.
func (r *rig) insertMany(t *dialect.Table, c *dialect.Column, first int, values ...dialect.Value) *dialect.Result {
	rows := make([][]dialect.Value, many)
	for i := range rows {
		rows[i] = []dialect.Value{dialect.Int(first + i), values[i%len(values)]}
	}
	return r.tx.Insert(ctx, dialect.Write{Table: t, Key: t.Locator, Columns: []*dialect.Column{t.Columns[0], c}}, rows)
}

const oddTextsTable = "CREATE TABLE t (id integer PRIMARY KEY, note {text}, CHECK (id <> 5000))"

func TestLargeInsertsKeepTextsAsTheyAre(t *testing.T) { each(t, oddTextsTable, checkOddTexts) }

func TestPostgresLargeInsertsBehindPgBouncer(t *testing.T) {
	direct := on(t, testdb.Postgres, oddTextsTable)
	server := testdb.PostgresServer(t)
	checkOddTexts(direct.through(server.Addr(), testserver.PgBouncer(t, server, "transaction")))
}

func checkOddTexts(r *rig) {
	odd := []dialect.Value{{}}
	for _, text := range []string{"", `\N`, `\.`, "\n\\.\n", "a\tb\r\nc\r", `\`, `\\t`, `"'😀`, "NULL"} {
		odd = append(odd, dialect.String(text))
	}
	table := r.begin("t")
	r.insertMany(table, table.Columns[1], 4000, odd...)
	r.breaks(dialect.Check)
	added := r.insertMany(table, table.Columns[1], 0, odd...)
	r.commit()
	r.equal(strconv.Itoa(added.Affected), strconv.Itoa(many))

	r.begin("t")
	rows, err := r.tx.Query(ctx, r.stmt("SELECT note FROM t ORDER BY id"))
	r.must(err)
	r.equal(strconv.Itoa(len(rows)), strconv.Itoa(many))
	for i, row := range rows {
		if row[0] != odd[i%len(odd)] {
			r.Fatalf("row %d has %#v, want %#v", i, row[0], odd[i%len(odd)])
		}
	}
}

func TestPostgresCopiesIntoPlainTablesOnly(t *testing.T) {
	r := on(t, testdb.Postgres, `
		CREATE TABLE plain (id integer PRIMARY KEY, query text DEFAULT current_query());
		CREATE TABLE ruled (LIKE plain INCLUDING ALL);
		CREATE TABLE log (id integer);
		CREATE RULE logs AS ON INSERT TO ruled DO ALSO INSERT INTO log VALUES (new.id)`)
	const enough = 20 * many // whatever the round trip seems to take
	lines := make([]string, enough)
	for i := range lines {
		lines[i] = strconv.Itoa(i)
	}
	r.begin("plain")
	for _, name := range []string{"plain", "ruled"} {
		table := r.table(name)
		w := dialect.Write{Table: table, Key: table.Locator, Columns: table.Primary}
		r.tx.Insert(ctx, w, r.rows(w.Columns, lines...))
	}
	r.commit()
	r.want("SELECT DISTINCT left(query, 4) FROM plain", "COPY")
	r.want("SELECT count(*) FROM log", strconv.Itoa(enough))
}

func TestPostgresLargeInsertEndsWithItsContext(t *testing.T) {
	r := on(t, testdb.Postgres, oddTextsTable)
	holder := r.through("", "")
	holder.insert(holder.begin("t"), "id", "7")
	holder.flush()

	table := r.begin("t")
	r.insertMany(table, table.Columns[1], 0, dialect.Value{})
	waiting, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
	defer cancel()
	if err := r.tx.Flush(waiting); err == nil || dialect.Classify(err).Class != dialect.Down {
		t.Fatalf("got %v", err)
	}
	r.tx.Rollback()
	holder.tx.Rollback()

	r.insertMany(r.begin("t"), table.Columns[1], 0, dialect.Value{})
	r.commit()
	r.want("SELECT count(*) FROM t", strconv.Itoa(many))
}

// keysOfRows returns the key of each row of a table that has gaps, and some keys twice.
func keysOfRows() (keys []int) {
	for key := -500; key < many; key++ {
		keys = append(keys, slices.Repeat([]int{key}, (key+500)%3)...)
	}
	return keys
}

func TestManyKeysFindTheirRows(t *testing.T) {
	each(t, "", func(r *rig) {
		definitions := [][2]string{{"integer", "k"}, {"{text}", "k"}, {"{text}", "k DESC, id"}}
		if r.app.Kind == testdb.Postgres {
			definitions = append(definitions, [2]string{`text COLLATE "en-x-icu"`, "k"}, [2]string{"text", "k text_pattern_ops"})
		}
		for n, d := range definitions {
			name := fmt.Sprint("t", n)
			r.app.Exec(r, fmt.Sprintf("CREATE TABLE %[1]s (id integer PRIMARY KEY, k %s); CREATE INDEX %[1]s_k ON %[1]s (%[3]s)",
				name, d[0], d[1]))
			r.checkManyKeys(r.begin(name))
			r.tx.Rollback()
		}
	})
}

func (r *rig) checkManyKeys(table *dialect.Table) {
	spellKey := strconv.Itoa
	if table.Column("k").Family == dialect.TextFamily { // these sort otherwise by their bytes than in a language
		spellKey = func(key int) string { return fmt.Sprintf("%c%04d", "aB"[key&1], key+1000) }
	}
	var lines []string
	ids := map[string][]string{}
	for i, key := range keysOfRows() {
		id := strconv.Itoa(10_000 + i)
		lines = append(lines, id+"|"+spellKey(key))
		ids[spellKey(key)] = append(ids[spellKey(key)], id)
	}
	r.insert(table, "id k", lines...)
	type stretch struct{ from, to, step int }
	for _, s := range []stretch{{-600, 200, 1}, {1000, 1600, 2}, {-500, many, 20}, {many - 100, many + 300, 1}} {
		var keys, want []string
		for key := s.from; key < s.to; key += s.step {
			keys = append(keys, spellKey(key))
		}
		keys = append(keys, keys[1], "", keys[2])
		for _, key := range keys {
			want = append(want, strings.Join(ids[key], " "))
		}
		search := dialect.Search{Table: table, Key: by(table, "k"), Columns: table.Primary}
		found := r.tx.Find(ctx, search, r.rows(search.Key.Columns, keys...))
		r.flush()
		r.equal(spellAll(found), strings.Join(want, ";"))
	}
}

func TestPostgresScatteredKeysDoNotReadTheTable(t *testing.T) {
	const rows, keys = 40_000, 500
	r := on(t, testdb.Postgres, fmt.Sprintf(`CREATE TABLE t (id integer, k text UNIQUE);
		INSERT INTO t SELECT n, md5(n::text) FROM generate_series(1, %d) n`, rows))
	scattered := r.app.Rows(r, fmt.Sprint("SELECT k FROM t WHERE id <= ", keys))
	for _, upkeep := range []string{"SELECT 'none'", "ANALYZE t", "VACUUM t"} {
		r.app.Exec(r, upkeep)
		table := r.begin("t")
		read := func() int {
			n, _ := strconv.Atoi(r.query(`SELECT pg_stat_get_xact_tuples_returned('t'::regclass) +
				pg_stat_get_xact_tuples_returned('t_k_key'::regclass)`))
			return n
		}
		before, key := read(), table.Key(columns(table, "k"))
		r.tx.Find(ctx, dialect.Search{Table: table, Key: key, Columns: table.Columns}, r.rows(key.Columns, scattered...))
		if n := read() - before; n < keys || n > 4*keys {
			t.Errorf("after %s, %d keys have read %d rows", upkeep, keys, n)
		}
		r.tx.Rollback()
	}
}
