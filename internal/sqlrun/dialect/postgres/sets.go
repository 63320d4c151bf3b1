package postgres

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
	"github.com/rowstep/rowstep/internal/sqlrun/sqltext"
)

// A statement for a set reads it from the table that source spells. That has the keys as
// rowstep_k0 and so on, the values as rowstep_v0 and so on, and rowstep_n, which counts from 1.
type setStatement struct {
	*dialect.Set
	source string
	params [][]byte

	decoder decoder
}

// newSetStatement hides the number of rows from the planner if the rows are to be found
// through an index. It then uses that whatever the statistics say, which lag behind an import.
func newSetStatement(set *dialect.Set, hideSize bool) *setStatement {
	st := &setStatement{Set: set}
	var arrays, names []string
	add := func(prefix string, rows [][]dialect.Value) {
		for column := 0; rows != nil && column < len(rows[0]); column++ {
			st.params = append(st.params, textArray(rows, column))
			array := "$" + strconv.Itoa(len(st.params)) + "::text[]"
			if hideSize {
				array = "(SELECT " + array + ")"
			}
			arrays = append(arrays, array)
			names = append(names, prefix+strconv.Itoa(column))
		}
	}
	add("rowstep_k", set.Keys)
	add("rowstep_v", set.Rows)
	st.source = fmt.Sprintf("unnest(%s) WITH ORDINALITY rowstep_set (%s, rowstep_n)",
		strings.Join(arrays, ", "), strings.Join(names, ", "))
	if arrays == nil {
		st.source = fmt.Sprintf("generate_series(1, %d) rowstep_set (rowstep_n)", set.Len())
	}
	return st
}

func (st *setStatement) key(i int) string {
	return cast("rowstep_k"+strconv.Itoa(i), st.Key.Columns[i])
}
func (st *setStatement) value(i int) string { return cast("rowstep_v"+strconv.Itoa(i), st.Columns[i]) }

var allBinary = []int16{pgtype.BinaryFormatCode}

// request returns the request for SQL whose rows begin with rowstep_n, and gives the rest of each to found.
func (st *setStatement) request(sql string, found func(i int, row []dialect.Value)) request {
	r := request{sql: sql, params: st.params, set: st.Set}
	if st.params != nil {
		r.formats = allBinary
	}
	r.row = func(fields []pgconn.FieldDescription, cells [][]byte) error {
		i, err := rowNumber(cells[0])
		if err == nil {
			found(i, st.decoder.row(fields[1:], cells[1:], true))
		}
		return err
	}
	return r
}

// rowNumber turns a rowstep_n into a place in the set.
func rowNumber(cell []byte) (int, error) {
	n, err := strconv.Atoi(string(cell))
	return n - 1, err
}

func (st *setStatement) write(sql string) request {
	r := st.request(sql, st.Found)
	r.done = countInto(st.Set)
	return r
}

func countInto(set *dialect.Set) func(pgconn.CommandTag, []pgconn.FieldDescription) error {
	return func(tag pgconn.CommandTag, _ []pgconn.FieldDescription) error {
		set.Reached(int(tag.RowsAffected()))
		return nil
	}
}

func (s *session) submit(ctx context.Context, r request) error {
	s.mayDefer = s.mayDefer || r.set.Table.MayDefer
	s.queue(r)
	return s.flushIfFull(ctx)
}

func (s *session) Update(ctx context.Context, set *dialect.Set) error {
	st := newSetStatement(set, set.Table.Indexed(set.Key))
	assignments := dialect.Join(set.Columns, ", ", func(i int, c *dialect.Column) string {
		return c.SQL + " = " + st.value(i)
	})
	sql := fmt.Sprintf("UPDATE %s SET %s FROM %s WHERE %s", set.Table.SQL, assignments, st.source, set.Match(st.key))
	if len(set.Returning) > 0 {
		sql += " RETURNING rowstep_n, " + dialect.ReadList(set.Returning)
	}
	return s.submit(ctx, st.write(sql))
}

func (s *session) Delete(ctx context.Context, set *dialect.Set) error {
	st := newSetStatement(set, set.Table.Indexed(set.Key))
	return s.submit(ctx, st.write(fmt.Sprintf("DELETE FROM %s USING %s WHERE %s",
		set.Table.SQL, st.source, set.Match(st.key))))
}

func (s *session) Insert(ctx context.Context, set *dialect.Set) error {
	s.noteExplicitIDs(set)
	into := "INSERT INTO " + set.Table.SQL
	if len(set.Columns) > 0 {
		into += " (" + dialect.NameList(set.Columns) + ") OVERRIDING SYSTEM VALUE"
	}
	if !slices.ContainsFunc(set.Rows, hasOmitted) {
		if s.suitsCopy(set) {
			return s.submit(ctx, copyRequest(set))
		}
		st := newSetStatement(set, false)
		values := dialect.Join(set.Columns, ", ", func(i int, _ *dialect.Column) string { return st.value(i) })
		return s.insert(ctx, st.write(into+" SELECT "+values+" FROM "+st.source), 0)
	}
	// Only VALUES can say DEFAULT for some rows and not for others.
	const maxParams = 30_000
	from := 0
	for rows := range slices.Chunk(set.Rows, max(maxParams/len(set.Columns), 1)) {
		st := &setStatement{Set: set}
		values := st.tuples(rows)
		if err := s.insert(ctx, st.write(into+" VALUES "+values), from); err != nil {
			return err
		}
		from += len(rows)
	}
	return nil
}

func hasOmitted(row []dialect.Value) bool {
	return slices.ContainsFunc(row, func(v dialect.Value) bool { return v.Kind == dialect.Omitted })
}

func (st *setStatement) tuples(rows [][]dialect.Value) string {
	tuples := make([]string, len(rows))
	for n, row := range rows {
		tuples[n] = "(" + dialect.Join(st.Columns, ", ", func(i int, c *dialect.Column) string {
			switch row[i].Kind {
			case dialect.Omitted:
				return "DEFAULT"
			case dialect.Null:
				return "NULL"
			default:
				st.params = append(st.params, append([]byte{}, row[i].String()...))
				return cast("$"+strconv.Itoa(len(st.params))+"::text", c)
			}
		}) + ")"
	}
	return strings.Join(tuples, ", ")
}

// insert takes the returned rows by their order, which on a Plain table is that of the set
// from the row number next on.
func (s *session) insert(ctx context.Context, r request, next int) error {
	if set := r.set; len(set.Returning) > 0 {
		r.sql += " RETURNING " + dialect.ReadList(set.Returning)
		var decoder decoder
		r.row = func(fields []pgconn.FieldDescription, cells [][]byte) error {
			set.Found(next, decoder.row(fields, cells, true))
			next++
			return nil
		}
	}
	return s.submit(ctx, r)
}

func (s *session) Identify(ctx context.Context, set *dialect.Set) error {
	st := newSetStatement(set, false)
	value := func(c *dialect.Column) string { return st.key(slices.Index(set.Key.Columns, c)) }
	var terms []string
	for _, term := range set.Key.Terms() {
		sql, collation := term.Given(value), ""
		if term.Expression == "" {
			collation = term.Columns[0].Collation
		}
		switch {
		case collation == ignoresCase:
			sql = "lower(" + sql + "::text)"
		case collation == ignoresPadding:
			sql += "::text"
		case collation != "":
			sql = hashed(sql + " COLLATE " + collation)
		case strings.Contains(term.Expression, ") COLLATE "):
			sql = hashed(sql)
		}
		terms = append(terms, sql)
	}
	return s.submit(ctx, st.request("SELECT rowstep_n, "+strings.Join(terms, ", ")+" FROM "+st.source, set.Found))
}

// hashed gives 128 bits that are the same for texts which their collation takes for equal.
func hashed(text string) string {
	return fmt.Sprintf("concat(hashtextextended(%[1]s, 1), ' ', hashtextextended(%[1]s, 2))", text)
}

func (s *session) Screen(ctx context.Context, set *dialect.Set) error {
	st := newSetStatement(set, false)
	given := func(i int) string {
		if c := set.Columns[i].Collation; c != "" && c != ignoresCase && c != ignoresPadding {
			return "(" + st.value(i) + " COLLATE " + c + ")"
		}
		return st.value(i)
	}
	screen := dialect.NewScreen(set, given, func(name string) string { return sqltext.Quote(name) }, " OFFSET 0")
	if screen.Verdict() == "" || set.Keys != nil && !set.Table.Indexed(set.Key) {
		return nil
	}
	source := st.source
	if set.Keys != nil {
		source += fmt.Sprintf(", LATERAL (SELECT * FROM %s WHERE %s OFFSET 0) %s",
			set.Table.SQL, set.Match(st.key), dialect.StoredRow)
	}
	sql := fmt.Sprintf("SELECT * FROM (SELECT rowstep_n, %s AS broken FROM %s OFFSET 0) judged WHERE broken IS NOT NULL",
		screen.Verdict(), source)
	return s.submit(ctx, st.request(sql, func(i int, row []dialect.Value) { screen.Judge(i, row[0]) }))
}

// Pinpoint finds the column whose type refused a value, which the server does not name.
func (s *session) Pinpoint(ctx context.Context, set *dialect.Set, v *dialect.Violation) {
	if v.Rule != dialect.Unfit || v.Columns != nil || s.Flush(ctx) != nil {
		return
	}
	for i, c := range set.Columns {
		r := request{sql: "SELECT " + cast("$1::text", c) + "::" + c.Type, params: [][]byte{nil}, owner: i + 1}
		if value := set.Rows[0][i]; value.Kind != dialect.Null {
			r.params = texts([]string{value.String()})
		}
		s.queue(r)
	}
	if err := s.try(ctx); err != nil && dialect.Classify(err).Owner != dialect.NoOwner {
		v.Columns = []string{set.Columns[dialect.Classify(err).Owner-1].Name}
	}
}
