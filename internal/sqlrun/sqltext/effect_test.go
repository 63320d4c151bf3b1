package sqltext

import (
	"slices"
	"strings"
	"testing"
)

func first(t *testing.T, syntax Syntax, sql string) *Statement {
	t.Helper()
	statements, err := syntax.Parse(sql)
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return &statements[0]
}

func named(s *Statement) func(int) string {
	return func(i int) string { return ":" + s.Params[i].Name }
}

func TestEffects(t *testing.T) {
	for sql, want := range map[string]string{
		"INSERT INTO t (a, b) VALUES (:a, :b)":                               "changes values",
		"INSERT INTO s.t VALUES (:a)":                                        "changes values",
		"INSERT INTO t (a, b) VALUES (:a, 1)":                                "changes values",
		"INSERT INTO t (a, b) VALUES (:a, 'it''s')":                          "changes values",
		"INSERT INTO t (a, b) VALUES (:a, 'a\\b')":                           "changes",
		"INSERT INTO t (a, b) VALUES (:a, 1.50)":                             "changes",
		"INSERT INTO t (a, b) VALUES (:a, now())":                            "changes",
		"INSERT INTO t (a) VALUES (1)":                                       "changes",
		"INSERT INTO t (a) VALUES (:a) RETURNING id":                         "changes",
		"INSERT INTO t (a) VALUES (:a) ON CONFLICT DO NOTHING":               "conditional",
		"INSERT OR IGNORE INTO t (a) VALUES (:a)":                            "conditional",
		"INSERT INTO t SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM t)":          "conditional",
		"INSERT INTO t VALUES (1) ON CONFLICT (a) DO UPDATE SET a = 2":       "changes conditional",
		"CREATE TABLE t (a int REFERENCES u ON DELETE CASCADE)":              "",
		"ALTER TABLE t DROP COLUMN a":                                        "changes",
		"DROP INDEX i":                                                       "",
		"TRUNCATE t":                                                         "changes",
		"WITH gone AS (DELETE FROM t RETURNING 1) SELECT count(*) FROM gone": "changes",
		"SELECT lower(:v)":                                                   "pure",
		"SELECT setval('s', 1)":                                              "",
		"SELECT mine.lower(:v)":                                              "",
	} {
		s := first(t, Standard, sql)
		var got []string
		for name, holds := range map[string]bool{
			"changes": s.ChangesRows, "conditional": s.Conditional, "pure": s.Pure, "values": s.OnlyValues,
		} {
			if holds {
				got = append(got, name)
			}
		}
		slices.Sort(got)
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %v, want %s", sql, got, want)
		}
	}
}

func TestKeeping(t *testing.T) {
	const upsert = "INSERT INTO t (k, n) VALUES (:k, :absent) "
	const unlisted = "INSERT INTO t VALUES (:k, :absent) ON CONFLICT (k) DO UPDATE SET "
	for sql, want := range map[string]string{
		"UPDATE t SET n = :absent * 2, m = :k WHERE k = :k":     "UPDATE t SET n = n, m = :k WHERE k = :k",
		"UPDATE t SET n = :absent + :k":                         "UPDATE t SET n = :absent + :k",
		upsert + "ON CONFLICT (k) DO UPDATE SET n = excluded.n": upsert + "ON CONFLICT (k) DO UPDATE SET n = t.n",
		upsert + "ON DUPLICATE KEY UPDATE n = VALUES(n), m = 1": upsert + "ON DUPLICATE KEY UPDATE n = t.n, m = 1",
		unlisted + "k = excluded.k, n = excluded.n":             unlisted + "k = excluded.k, n = t.n",
		"REPLACE INTO t (n) VALUES (:absent)":                   "",
	} {
		s := first(t, Standard, sql)
		kept, ok := s.Keeping(func(i int) bool { return s.Params[i].Name == "absent" }, []string{"k", "n"})
		if got := kept.Render(named(&kept)); ok != (want != "") || ok && got != want {
			t.Errorf("%s: got %s, %t", sql, got, ok)
		}
	}
}

func TestDoomed(t *testing.T) {
	for sql, want := range map[string]string{
		"DELETE FROM t WHERE k = :k RETURNING id": "SELECT id FROM t WHERE k = :k",
		"DELETE FROM s.t x":                       "SELECT id FROM s.t x",
		"DELETE FROM t USING u WHERE t.k = u.k":   "",
		"DELETE FROM t, u WHERE t.k = u.k":        "",
	} {
		doomed, ok := first(t, Standard, sql).Doomed("id")
		if got := doomed.Render(named(&doomed)); ok != (want != "") || got != want {
			t.Errorf("%s: got %s, %t", sql, got, ok)
		}
	}
}

func TestMySQLSyntax(t *testing.T) {
	const sql = "SELECT 'a\\' :no', \"b\\\" :no\", `:no`, :a, 1--:b # :no; '\n, /* /* :no */ :c /*! :no */ -- :no"
	s := first(t, MySQL, sql)
	var names []string
	for _, p := range s.Params {
		names = append(names, p.Name)
	}
	if got := strings.Join(names, " "); got != "a b c" {
		t.Errorf("got %s", got)
	}
	if _, err := Parse(sql); err != nil {
		t.Errorf("without a database: %v", err)
	}
}
