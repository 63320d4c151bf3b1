package mysql

import (
	"context"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
	"github.com/rowstep/rowstep/internal/sqlrun/sqltext"
	"github.com/rowstep/rowstep/internal/wording"
)

func (s *session) Send(
	ctx context.Context, st *dialect.Stmt, args []dialect.Value, owner int, sink dialect.Sink,
) error {
	literal := func(i int) string { return paramLiteral(st.Params[i], args[i]) }
	r := request{sql: st.Render(literal), owner: owner, stored: st.Stored, row: sink.Row, done: sink.Done}
	switch {
	case commits(st):
		return s.sendCommitting(ctx, st, r)
	case st.Verb == "UPDATE" && sink.Done != nil: // its own count leaves out the rows that had the values already
		matched := 0
		s.queue(request{sql: st.RenderCount(literal), owner: owner, row: func(_ []string, row []dialect.Value) error {
			matched = row[0].Number()
			return nil
		}})
		r.done = func(names []string, changed int) error { return sink.Done(names, max(matched, changed)) }
	case s.emulatesReturning(st):
		insert, returning := st.RenderReturning(literal)
		s.command("DO LAST_INSERT_ID(0)")
		s.queue(request{sql: insert, owner: owner})
		r.sql = "SELECT " + returning + " FROM " + quote(sqltext.SplitName(st.Table)...) + " WHERE _rowid = LAST_INSERT_ID()"
		r.done = func(names []string, count int) error {
			if count != 1 {
				return dialect.Misconfiguredf("on MySQL, RETURNING needs a row that gets an AUTO_INCREMENT ID; " +
					"use a SELECT after the INSERT, or an upsert with returning")
			}
			if sink.Done == nil {
				return nil
			}
			return sink.Done(names, count)
		}
	}
	return s.submit(ctx, r)
}

// emulatesReturning reports whether a plain INSERT has a RETURNING that only MariaDB would know.
func (s *session) emulatesReturning(st *dialect.Stmt) bool {
	return !s.server.mariaDB && st.OnlyAdds && st.Returns && !st.Conditional
}

var committingVerbs = strings.Fields("TRUNCATE GRANT REVOKE LOCK UNLOCK ANALYZE OPTIMIZE REPAIR CHECK FLUSH RESET")

func commits(st *dialect.Stmt) bool {
	return st.ChangesSchema && !st.HasWord(2, "TEMPORARY") || slices.Contains(committingVerbs, st.Verb)
}

// sendCommitting sends a statement that ends the transaction, unless it would do nothing.
func (s *session) sendCommitting(ctx context.Context, st *dialect.Stmt, r request) error {
	if name, index := st.CreatedIfMissing(); name != "" {
		if exists, err := s.exists(ctx, sqltext.SplitName(name), index); exists || err != nil {
			return err
		}
	}
	start := wording.Quote(wording.FirstLine(st.Render(func(i int) string { return ":" + st.Params[i].Name })))
	switch {
	case s.opts.DryRun:
		return dialect.Misconfiguredf("a dry run cannot run %s, because %w; "+
			"run that statement yourself first, or take it out", start, dialect.ErrWouldCommit)
	case !s.opts.Schema:
		return dialect.Misconfiguredf("a step cannot run %s, because MySQL would commit its transaction; "+
			"move it to setup, or write DELETE for TRUNCATE", start)
	}
	s.queue(r)
	s.command("COMMIT")
	s.start()
	return nil
}

func (s *session) exists(ctx context.Context, table []string, index string) (bool, error) {
	sql := "SELECT 1 FROM information_schema.tables WHERE " + whereTable(table)
	if index != "" {
		sql = "SELECT 1 FROM information_schema.statistics WHERE " + whereTable(table) +
			" AND index_name = " + textLiteral(index)
	}
	var rows [][]dialect.Value
	s.query(&rows, sql)
	err := s.Flush(ctx)
	return len(rows) > 0, err
}

func (s *session) Prepare(ctx context.Context, st *dialect.Stmt) error {
	if name, index := st.CreatedIfMissing(); commits(st) && (name == "" || index != "") {
		return nil // not all such statements can be prepared
	}
	placeholder := func(int) string { return "?" }
	sql := st.Render(placeholder)
	if s.emulatesReturning(st) {
		sql, _ = st.RenderReturning(placeholder)
	}
	s.command("PREPARE rowstep_check FROM " + textLiteral(sql))
	s.command("DEALLOCATE PREPARE rowstep_check")
	return s.Flush(ctx)
}
