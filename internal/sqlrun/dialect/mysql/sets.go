package mysql

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

func (s *session) Find(ctx context.Context, set *dialect.Set) error {
	columns := strings.TrimSuffix("rowstep_n, "+dialect.ReadList(set.Returning), ", ")
	return s.eachSource(ctx, set, func(src *source) request {
		tables, match := src.joined("rowstep_table")
		sql := "SELECT " + columns + " FROM " + tables + " WHERE " + match
		switch {
		case set.Lock != dialect.NoLock && s.server.mariaDB:
			sql += " FOR UPDATE"
		case set.Lock != dialect.NoLock:
			sql += " FOR UPDATE OF rowstep_table"
		case set.Any && set.Key.Index == nil:
			sql += " GROUP BY rowstep_n"
		}
		return src.rows(sql, set.Returning, set.Found)
	})
}

func counted(set *dialect.Set, sql string) request {
	return request{sql: sql, done: func(_ []string, count int) error {
		set.Reached(count)
		return nil
	}}
}

func (s *session) Insert(ctx context.Context, set *dialect.Set) error {
	into := "INSERT INTO " + set.Table.SQL + " (" + dialect.NameList(set.Columns) + ") VALUES "
	spell := func(tuples []byte, i int) []byte {
		tuples = append(tuples, '(')
		for column, v := range set.Rows[i] {
			if column > 0 {
				tuples = append(tuples, ',')
			}
			if v.Kind == dialect.Omitted && set.Columns[column].Serial { // its DEFAULT is 0, which sqlMode would store
				v = dialect.Value{}
			}
			tuples = appendLiteral(tuples, textFor(set.Columns[column], v))
		}
		return append(tuples, ')')
	}
	return s.eachPiece(set, spell, func(from, to int, tuples []byte) error {
		return s.submitRows(ctx, set, from, to, counted(set, into+string(tuples)))
	})
}

func (s *session) Update(ctx context.Context, set *dialect.Set) error {
	if isWholeRow(set) {
		return s.rowByRow(ctx, set, func(i int) string {
			return "UPDATE " + set.Table.SQL + " SET " + dialect.Join(set.Columns, ", ", func(n int, c *dialect.Column) string {
				return c.SQL + " = " + string(appendLiteral(nil, textFor(c, set.Rows[i][n])))
			})
		})
	}
	return s.eachSource(ctx, set, func(src *source) request {
		tables, match := src.joined("rowstep_table")
		assignments := dialect.Join(set.Columns, ", ", func(i int, c *dialect.Column) string {
			return c.SQL + " = " + src.value(i)
		})
		return counted(set, "UPDATE "+tables+" SET "+assignments+" WHERE "+match)
	})
}

func (s *session) Delete(ctx context.Context, set *dialect.Set) error {
	if isWholeRow(set) {
		return s.rowByRow(ctx, set, func(int) string { return "DELETE FROM " + set.Table.SQL })
	}
	return s.eachSource(ctx, set, func(src *source) request {
		tables, match := src.joined("")
		return counted(set, "DELETE "+set.Table.SQL+" FROM "+tables+" WHERE "+match)
	})
}

// isWholeRow reports whether the set's key is the locator of a table that has no key.
func isWholeRow(set *dialect.Set) bool {
	return slices.Equal(set.Key.Columns, set.Table.Locator.Columns) &&
		(!set.Table.Unique(set.Key.Columns) || slices.ContainsFunc(set.Keys[0], dialect.IsNull))
}

// rowByRow writes one row for each key, also where the table has it twice.
func (s *session) rowByRow(ctx context.Context, set *dialect.Set, head func(i int) string) error {
	for i, key := range set.Keys {
		same := dialect.Join(set.Key.Columns, " AND ", func(n int, c *dialect.Column) string {
			literal := string(appendLiteral(nil, textFor(c, key[n])))
			switch {
			case dialect.IsNull(key[n]):
				return c.SQL + " IS NULL"
			case c.Family == dialect.FloatFamily, c.Family == dialect.JSONFamily:
				return c.SQL + " = " + asColumn(literal, c)
			case c.Family == dialect.TextFamily: // not a twin in another letter case
				return fmt.Sprintf("%[1]s = %[2]s AND CAST(CONVERT(%[1]s USING utf8mb4) AS BINARY) = %[2]s", c.SQL, literal)
			}
			return c.SQL + " = " + literal
		})
		if err := s.submitRows(ctx, set, i, i+1, counted(set, head(i)+" WHERE "+same+" LIMIT 1")); err != nil {
			return err
		}
	}
	return nil
}

// Identify takes a text by the weights that its collation compares.
func (s *session) Identify(ctx context.Context, set *dialect.Set) error {
	return s.eachSource(ctx, set, func(src *source) request {
		var terms []string
		for _, term := range set.Key.Terms() {
			sql := term.Given(func(c *dialect.Column) string { return src.key(slices.Index(set.Key.Columns, c)) })
			loose := slices.IndexFunc(term.Columns, func(c *dialect.Column) bool { return c.Collation != "" })
			switch {
			case loose >= 0 && padsSpaces(term.Columns[loose].Collation):
				sql = "HEX(WEIGHT_STRING(RTRIM(" + sql + ")))"
			case loose >= 0:
				sql = "HEX(WEIGHT_STRING(CONCAT(" + sql + ")))"
			case term.Expression == "":
				sql = "rowstep_k" + strconv.Itoa(slices.Index(set.Key.Columns, term.Columns[0]))
			}
			terms = append(terms, sql)
		}
		return src.rows("SELECT rowstep_n, "+strings.Join(terms, ", ")+" FROM "+src.sql, nil, set.Found)
	})
}

func padsSpaces(collation string) bool {
	return !strings.Contains(collation, "nopad") && !strings.Contains(collation, "_0900_")
}

// Screen gives up on a table that the user may not read, which only makes the write slower to narrow down.
func (s *session) Screen(ctx context.Context, set *dialect.Set) error {
	given := func(i int) string { return asColumn("rowstep_v"+strconv.Itoa(i), set.Columns[i]) }
	screen := dialect.NewScreen(set, given, func(name string) string { return quote(name) }, " LIMIT 1")
	if screen.Verdict() == "" || set.Keys != nil && !set.Table.Indexed(set.Key) {
		return nil
	}
	if err := s.Flush(ctx); err != nil {
		return err
	}
	err := s.eachSource(ctx, set, func(src *source) request {
		tables, match := src.sql, "TRUE"
		if set.Keys != nil {
			tables, match = src.joined(dialect.StoredRow)
		}
		sql := fmt.Sprintf("SELECT rowstep_n, %s AS rowstep_broken FROM %s WHERE %s HAVING rowstep_broken IS NOT NULL",
			screen.Verdict(), tables, match)
		return src.rows(sql, nil, func(i int, row []dialect.Value) { screen.Judge(i, row[0]) })
	})
	if err == nil {
		err = s.Flush(ctx)
	}
	if numberOf(err) == accessDenied {
		return nil
	}
	return err
}

func (s *session) Pinpoint(_ context.Context, set *dialect.Set, v *dialect.Violation) {
	pinpoint(set.Table, v)
}
