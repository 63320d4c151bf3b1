package postgres

import (
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

// A rollback does not take back setval. It does, though, once the transaction has altered the
// sequence, which gives it a file of its own. So a dry run shields each sequence in that way
// before anything that may set it.
type dryRun struct {
	watch *dialect.Watch
	// setters has the name and the source of each function that calls setval, in lower case.
	setters  [][]dialect.Value
	shielded map[*dialect.Stmt]bool
}

const (
	selectSetters = `SELECT lower(proname), lower(prosrc),
			(SELECT string_agg(lower(tgrelid::regclass::text), ' ') FROM pg_trigger WHERE tgfoid = p.oid)
		FROM pg_proc p WHERE pronamespace <> 'pg_catalog'::regnamespace AND prosrc ILIKE '%setval%'`
	// selectSequences tells of each sequence whether the text $1 names it or its table.
	selectSequences = `SELECT seqrelid::regclass, seqincrement, pg_has_role(s.relowner, 'USAGE'),
			strpos($1, lower(s.relname)) > 0 OR EXISTS (SELECT FROM pg_depend JOIN pg_class t ON t.oid = refobjid
				WHERE objid = seqrelid AND deptype IN ('a', 'i') AND strpos($1, lower(t.relname)) > 0)
		FROM pg_sequence JOIN pg_class s ON s.oid = seqrelid
		WHERE s.relpersistence <> 't' AND has_sequence_privilege(seqrelid, 'UPDATE')`
)

func (s *session) beginDryRun(ctx context.Context) error {
	s.dry = &dryRun{shielded: map[*dialect.Stmt]bool{}}
	var pid [][]dialect.Value
	s.query(&pid, "SELECT pg_backend_pid()")
	s.query(&s.dry.setters, selectSetters)
	if err := s.Flush(ctx); err != nil {
		return err
	}
	const blocks = "SELECT FROM pg_locks WHERE NOT granted AND $1::int = ANY (pg_blocking_pids(pid))"
	s.dry.watch = dialect.StartWatch(
		func(ctx context.Context) bool { return s.db.finds(ctx, blocks, pid[0][0].Text) },
		func(ctx context.Context) { s.db.finds(ctx, "SELECT pg_terminate_backend($1::int)", pid[0][0].Text) },
	)
	for _, setter := range s.dry.setters {
		if triggeredBy := setter[2]; triggeredBy.Kind != dialect.Null {
			if err := s.shield(ctx, setter[1].Text+" "+triggeredBy.Text); err != nil {
				return err
			}
		}
	}
	return nil
}

// finds reports whether a query gives a row, on a connection of its own.
func (db *database) finds(ctx context.Context, sql string, args ...string) (found bool) {
	conn, err := db.connect(ctx)
	if err != nil {
		return false
	}
	defer conn.Close()
	err = conn.use(func(conn *pgx.Conn) error {
		tag, err := conn.PgConn().ExecParams(ctx, sql, texts(args), nil, nil, nil).Close()
		found = tag.RowsAffected() > 0
		return err
	})
	return found && err == nil
}

// guardSequences shields, in a dry run, the sequences that a statement may set.
func (s *session) guardSequences(ctx context.Context, st *dialect.Stmt) error {
	switch {
	case s.dry == nil || s.dry.shielded[st]:
		return nil
	case st.Internal:
		if st.Verb == "ROLLBACK" {
			s.dry.forgetShields()
		}
		return nil
	}
	text := strings.ToLower(render(st))
	if st.ChangesSchema && strings.Contains(text, "setval") { // it may define a function, to be called later
		return s.shield(ctx, text)
	}
	for _, setter := range s.dry.setters {
		if strings.Contains(text, setter[0].Text) {
			text += " " + setter[1].Text
		}
	}
	if strings.Contains(text, "setval") {
		if err := s.shield(ctx, text); err != nil {
			return err
		}
	}
	s.dry.shielded[st] = true
	return nil
}

func (d *dryRun) forgetShields() {
	if d != nil {
		clear(d.shielded)
	}
}

// shield shields the sequences that a text names, or all if it names none.
func (s *session) shield(ctx context.Context, text string) error {
	var sequences [][]dialect.Value
	s.query(&sequences, selectSequences, text)
	if err := s.Flush(ctx); err != nil {
		return err
	}
	named := func(row []dialect.Value) bool { return row[3].True() }
	namesSome := slices.ContainsFunc(sequences, named)
	for _, row := range sequences {
		switch {
		case namesSome && !named(row):
		case !row[2].True():
			return dialect.Misconfiguredf("a dry run could not take back a setval of %s, which this role does not own; "+
				"run it as the owner, or without the statement that calls setval", row[0].Text)
		default:
			s.command("ALTER SEQUENCE " + row[0].Text + " INCREMENT BY " + row[1].Text)
		}
	}
	return nil
}
