package dialect_test

import (
	"database/sql"
	"fmt"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/rowstep/rowstep/internal/dev/testserver"
	"github.com/rowstep/rowstep/internal/dev/testserver/testdb"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect/mysql"
)

// overPool makes the rig use an application's pool of one connection, with the driver's options.
func (r *rig) overPool(options string) *sql.DB {
	name, _, _ := strings.Cut(testdb.MySQLServer(r).DSN(path.Base(r.app.URL)), "?")
	pool, err := sql.Open("mysql", name+"?"+options)
	r.must(err)
	pool.SetMaxOpenConns(1)
	r.Cleanup(func() { pool.Close() })
	r.db = dialect.New(mysql.New(pool))
	return pool
}

func TestMySQLValuesComeBackAsTheyWere(t *testing.T) {
	const columns = `big bigint unsigned, d decimal(30,10), b bit(9), flag tinyint(1), e enum('a','1'), j json, raw blob,
		zero date, zerotime datetime, zerostamp timestamp NULL, wall datetime(6), stamp timestamp(3) NULL, f float,
		old varchar(9) CHARACTER SET latin1, new text, s set('x','y'), t time(2), y year, p point, empty_text varchar(3)`
	const values = `18446744073709551615, 12345678901234567890.0123456789, b'100000001', 5, '1', '{"a": [1, "\\""]}',
		x'00ff275c', '0000-00-00', '0000-00-00 00:00:00', 0, '2026-10-25 02:30:00.000001', '2026-10-25 02:30:00.5',
		1.2345678, 'Müller€', '😀\\\'\0\n', 'x,y', '-100:00:00.5', 2026, POINT(1, 2), ''`
	for _, key := range []string{"PRIMARY KEY", ""} {
		t.Run(key, func(t *testing.T) {
			r := on(t, testdb.MySQL, "SET sql_mode = ''; CREATE TABLE t (id int "+key+", "+columns+");"+
				"INSERT INTO t (id) VALUES (2); INSERT INTO t VALUES (1, "+values+")")
			const dump = "SELECT *, f + 0e0 FROM t WHERE id = 1"
			before := r.app.Rows(t, dump)
			pool := r.overPool("parseTime=true&charset=latin1&time_zone='%2B09:00'&sql_mode='NO_BACKSLASH_ESCAPES,ANSI'")
			table := r.begin("t")
			found := r.tx.Find(ctx, dialect.Search{Table: table, Key: by(table, "id"), Columns: table.Columns},
				r.rows(table.Columns, "1", "2"))
			r.flush()
			full, blank, width := found.Rows[0][0], found.Rows[1][0], len(table.Locator.Columns)
			w := dialect.Write{Table: table, Key: table.Locator, Columns: table.Columns}
			r.tx.Delete(ctx, w, [][]dialect.Value{full[:width]})
			r.tx.Insert(ctx, w, found.Rows[0])
			r.commit()
			r.want(dump, before...)

			r.begin("t")
			r.tx.Delete(ctx, w, [][]dialect.Value{full[:width]})
			r.tx.Update(ctx, w, [][]dialect.Value{blank[:width]}, found.Rows[0])
			r.commit()
			r.want(dump, before...)
			app := testdb.DB{Pool: pool}
			app.Want(t, "SELECT @@time_zone, @@character_set_client, @@autocommit + 0, @@sql_mode LIKE '%ANSI%'",
				"+09:00|latin1|1|1")
		})
	}
}

func TestMySQLRefusesWhatCannotRollBack(t *testing.T) {
	r := on(t, testdb.MySQL, `CREATE TABLE old (n int) ENGINE = MyISAM; CREATE TABLE t (n int);
		CREATE PROCEDURE sneak() CREATE TABLE fresh (n int)`)
	r.insert(r.begin("old"), "n", "1")
	r.equal(r.fails(dialect.Misconfigured).Message[:23], "the table old is MyISAM")
	for _, sql := range []string{"INSERT INTO `old` VALUES (1)", "TRUNCATE t", "ALTER TABLE t ADD m int"} {
		r.tx.Send(ctx, r.stmt(sql), nil, 1, dialect.Sink{})
		r.fails(dialect.Misconfigured)
	}
	r.beginWith(dialect.Options{DryRun: true, Schema: true})
	r.query("INSERT INTO t VALUES (1)")
	if err := r.tx.Exec(ctx, r.stmt("CALL sneak()")); err == nil || !strings.Contains(err.Error(), "dry run") {
		t.Errorf("DDL in a procedure gives %v", err)
	}
	r.tx.Rollback()
	r.want("SELECT n FROM t UNION ALL SELECT n FROM old")
}

func TestMySQLStatements(t *testing.T) {
	r := on(t, testdb.MySQL, "CREATE TABLE `odd :name` (id {serial}, code varchar(3) CHARACTER SET latin1 UNIQUE, n int)")
	r.overPool("sql_mode=''&multiStatements=true")
	table := r.begin("odd :name")
	r.equal(r.query("INSERT INTO `odd :name` (code) VALUES (:code) # it's :not\n RETURNING id, code",
		dialect.String("a?")), "1|a?")
	r.equal(r.query(`SELECT 'it\'s :a', ":b;\"", 1--1`), `it's :a|:b;"|2`)
	r.equal(r.query("SELECT id FROM `odd :name` WHERE code = :n OR code IN (:n)", dialect.Int(0), dialect.Int(0)), "")
	r.tx.Mark(ctx)
	for _, set := range []string{"code = concat(:v, :v)", "n = concat(:v, :v)"} {
		r.tx.Send(ctx, r.stmt("UPDATE `odd :name` SET "+set), []dialect.Value{dialect.String("1x"), dialect.String("y2")},
			1, dialect.Sink{})
		r.equal(fmt.Sprint(r.breaks(dialect.Unfit).Columns), "["+strings.Fields(set)[0]+"]")
	}
	if _, misfit := table.Column("code").Fit(sheet(record.Text, "a😀")); misfit == nil {
		t.Error("latin1 takes an emoji")
	}
}

func TestMySQLCollationsJoinKeys(t *testing.T) {
	r := on(t, testdb.MySQL, "CREATE TABLE t (name varchar(9) COLLATE utf8mb4_unicode_ci PRIMARY KEY)")
	table := r.begin("t")
	ids, err := r.tx.Identify(ctx, table, table.Locator, r.rows(table.Columns, "Straße", "STRASSE ", "sträße", "Strase"))
	r.must(err)
	r.equal(fmt.Sprint(ids[0] == ids[1], ids[0] == ids[2], ids[0] == ids[3]), "true true false")
}

func TestMySQLLockWaitsAndDeadlocks(t *testing.T) {
	r := on(t, testdb.MySQL, "CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 0), (2, 0)")
	other := r.through("", "")
	for i, one := range []*rig{r, other} {
		one.beginWith(dialect.Options{Timeout: time.Duration(2+60*i) * time.Second}).Mark(ctx)
		one.update(one.table("t"), "id", fmt.Sprint(i+1), "n", "1")
		one.flush()
	}
	r.update(r.table("t"), "id", "2", "n", "1")
	if err := r.tx.Flush(ctx); dialect.Classify(err).Class != dialect.Locked {
		t.Fatalf("a lock wait gives %v", err)
	}
	r.must(r.tx.Nest(ctx, time.Minute))
	classes := make(chan dialect.Class)
	for i, one := range []*rig{r, other} {
		one.update(one.table("t"), "id", fmt.Sprint(2-i), "n", "1")
		go func() {
			err := one.tx.Flush(ctx)
			if err != nil && one.tx.Rewind(ctx) == nil {
				t.Error("the savepoint outlives a deadlock")
			}
			classes <- dialect.Classify(err).Class
		}()
	}
	if a, b := <-classes, <-classes; a+b != dialect.Deadlocked {
		t.Errorf("a deadlock gives the classes %d and %d", a, b)
	}
}

// The server has a small max_allowed_packet, a time zone with summer time, and a user with a password.
func TestMySQLServerSettings(t *testing.T) {
	testserver.NeedMySQL(t)
	t.Setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
	server, err := testserver.StartMySQL(t.TempDir(), "--max-allowed-packet=64K")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	pool, err := sql.Open("mysql", server.DSN(""))
	if err != nil {
		t.Fatal(err)
	}
	defer pool.Close()
	pool.SetMaxOpenConns(1)
	r := newRig(t, &testdb.DB{Kind: testdb.MySQL, Pool: pool, URL: "mysql://clerk:p%40ss@" + server.Addr() +
		"/shop?tls=false"})
	r.app.Exec(t, `CREATE DATABASE shop; USE shop; CREATE USER clerk IDENTIFIED BY 'p@ss'; GRANT ALL ON shop.* TO clerk;
		CREATE TABLE t (id int PRIMARY KEY, note mediumtext, at timestamp NULL, made datetime DEFAULT CURRENT_TIMESTAMP)`)
	table := r.begin("t")
	lines := make([]string, 300)
	for i := range lines {
		lines[i] = fmt.Sprint(i, "|", strings.Repeat(`'`, 500))
	}
	many := r.insert(table, "id note", lines...)
	r.flush()
	r.equal(many.Rows[299][0][0].Text, "299")
	r.flush()
	r.tx.Mark(ctx)
	r.insert(table, "id note", "300|"+strings.Repeat("x", 70_000))
	if e := r.fails(dialect.Violated); !strings.Contains(e.Message, "max_allowed_packet") {
		t.Error(e)
	}
	twice := r.insert(table, "id at", "301|2026-10-25T00:30:00Z", "302|2026-10-25T01:30:00Z")
	r.insert(table, "id at", "303|2026-07-01T00:00:00Z")
	r.commit()
	r.equal(twice.Rows[0][0][2].Text+" "+twice.Rows[1][0][2].Text, "2026-10-25T00:30:00Z 2026-10-25T01:30:00Z")
	r.want("SELECT at, abs(timestampdiff(MINUTE, made, now())) < 30 FROM t WHERE id = 303", "2026-07-01 02:00:00|1")

	for options, class := range map[string]dialect.Class{
		"socket=" + server.Socket(): dialect.Unknown, "tls=preferred": dialect.Unknown,
		"tls=true": dialect.Misconfigured, "sslmode=disable": dialect.Misconfigured,
	} {
		_, err := r.through("tls=false", options).db.Begin(ctx, dialect.Options{})
		if dialect.Classify(err).Class != class || (err == nil) != (class == dialect.Unknown) {
			t.Errorf("%s gives %v", options, err)
		}
	}
	_, err = r.through("p%40ss", "wrong").db.Begin(ctx, dialect.Options{})
	if dialect.Classify(err).Class != dialect.Misconfigured {
		t.Errorf("a wrong password gives %v", err)
	}
}
