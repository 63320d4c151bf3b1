package postgres

import (
	"context"
	"database/sql"
	"errors"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

type session struct {
	pipeline
	db      *database
	opts    dialect.Options
	timeout time.Duration
	ended   bool
	stop    chan struct{} // ends keepAlive

	tx *sql.Tx // if it is lent
	// The next two are guarded by the connection.
	native    pgx.Tx // the same, once Native was asked for it
	unguarded bool   // the user's code uses the connection as it likes

	prepared   map[*dialect.Stmt]*prepared
	statements []string         // the names to close at the end
	advance    []*dialect.Table // whose sequences Commit advances
	dry        *dryRun
	mayDefer   bool // something that was sent may have left a constraint to be checked later
}

const (
	// The ledger's second look must see what others committed after the start.
	begin = "BEGIN ISOLATION LEVEL READ COMMITTED"
	// The settings make values read back without loss, whatever the server's own are.
	setSession = `SELECT set_config('idle_in_transaction_session_timeout', $1, true),
		set_config('client_encoding', 'UTF8', true), set_config('DateStyle', 'ISO', true),
		set_config('bytea_output', 'hex', true), set_config('extra_float_digits', '3', true),
		set_config('jit', 'off', true)`
	setLimits = "SELECT set_config('statement_timeout', $1, true), set_config('lock_timeout', $2, true)"
)

func (db *database) Begin(ctx context.Context, opts dialect.Options) (dialect.Session, error) {
	conn, err := db.connect(ctx)
	if err != nil {
		return nil, err
	}
	s := &session{db: db, opts: opts, timeout: opts.Timeout, stop: make(chan struct{})}
	s.pipeline = pipeline{conn: conn, distance: &db.distance}
	switch {
	case opts.Lend:
		s.tx, err = conn.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelReadCommitted, ReadOnly: opts.ReadOnly})
		if err != nil {
			conn.Close()
			return nil, err
		}
		lent.Store(s.tx, s)
	case opts.ReadOnly:
		s.command(begin + " READ ONLY")
	default:
		s.command(begin)
	}
	if opts.Lease > 0 {
		go s.keepAlive(opts.Lease)
	}
	s.command(setSession, milliseconds(opts.Lease))
	s.takeTurns(opts.Turns...)
	if opts.DryRun {
		err = s.beginDryRun(ctx)
	} else if opts.Lend { // the user's code may come before any flush
		err = s.Flush(ctx)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func milliseconds(d time.Duration) string {
	return strconv.FormatInt(min(d.Milliseconds(), 1<<31-1), 10)
}

func (s *session) limit() {
	wait := dialect.LockWait
	if s.timeout > 0 {
		wait = min(wait, s.timeout/2)
	}
	s.command(setLimits, milliseconds(s.timeout), milliseconds(wait))
}

func (s *session) TakeTurn(_ context.Context, name string) error {
	s.takeTurns(name)
	return nil
}

// takeTurns waits without a limit, and leaves the limits set.
func (s *session) takeTurns(names ...string) {
	if len(names) > 0 {
		s.command(setLimits, "0", "0")
	}
	for _, name := range names {
		s.command("SELECT pg_advisory_xact_lock(hashtextextended($1, 0))", "rowstep "+name)
	}
	s.limit()
}

// keepAlive restarts the server's idle timer while this process runs, so that
// the timer ends a frozen worker's transaction and not a slow step's.
func (s *session) keepAlive(lease time.Duration) {
	ticker := time.NewTicker(max(lease/4, time.Millisecond))
	defer ticker.Stop()
	for {
		select {
		case <-s.stop:
			return
		case <-ticker.C:
		}
		_ = s.conn.use(func(pooled *pgx.Conn) error { // the next statement reports a broken connection
			conn := pooled.PgConn()
			if s.unguarded {
				return nil
			}
			if conn.IsBusy() { // the step is reading rows; this message has no reply
				conn.Frontend().Send(&pgproto3.Flush{})
				return conn.Frontend().Flush()
			}
			ctx, cancel := context.WithTimeout(context.Background(), max(lease, time.Minute))
			defer cancel()
			return conn.Ping(ctx)
		})
	}
}

func (s *session) Flush(ctx context.Context) error {
	err := s.run(ctx)
	if err == nil {
		return nil
	}
	clear(s.prepared) // the server passed over all that followed the failure
	if class := dialect.Classify(err).Class; class == dialect.Misconfigured || class == dialect.Stale {
		s.db.signatures.Clear()
	}
	if s.dry != nil {
		return s.dry.watch.Explain(err)
	}
	return err
}

// flushIfFull keeps what is queued to a size that the socket takes at once.
func (s *session) flushIfFull(ctx context.Context) error {
	if s.bytes < maxQueuedBytes {
		return nil
	}
	return s.Flush(ctx)
}

func (s *session) CheckDeferred(context.Context) error {
	if !s.mayDefer && !s.opts.Lend { // which often spares a round trip
		return nil
	}
	s.command("SET CONSTRAINTS ALL IMMEDIATE")
	s.command("SET CONSTRAINTS ALL DEFERRED")
	return nil
}

func (s *session) Nest(_ context.Context, timeout time.Duration) error {
	s.timeout = timeout
	s.limit()
	s.command("SAVEPOINT rowstep_nest")
	return nil
}

func (s *session) Unnest(_ context.Context, keep bool) error {
	if !keep {
		s.command("ROLLBACK TO SAVEPOINT rowstep_nest")
		s.dry.forgetShields()
	}
	s.command("RELEASE SAVEPOINT rowstep_nest")
	return nil
}

// MaxSavepoints stays clear of 64, beyond which every snapshot on the server has to read pg_subtrans.
func (s *session) MaxSavepoints() int { return 56 }

func (s *session) SQL() *sql.Tx { return s.tx }

var errRolledBack = errors.New("the transaction had failed, so it was rolled back")

func (s *session) Commit(ctx context.Context) error {
	for _, table := range s.advance {
		s.advanceSequences(table)
	}
	s.closeStatements()
	if !s.opts.Lend {
		s.queue(request{sql: "COMMIT", done: func(tag pgconn.CommandTag, _ []pgconn.FieldDescription) error {
			if tag.String() != "COMMIT" {
				return errRolledBack
			}
			return nil
		}})
	}
	if err := s.Flush(ctx); err != nil {
		return err
	}
	s.ended = true
	if s.opts.Lend {
		return s.tx.Commit()
	}
	return nil
}

func (s *session) closeStatements() {
	for _, name := range s.statements {
		s.queue(request{kind: closing, name: name})
	}
}

func (s *session) Close() {
	close(s.stop)
	if s.dry != nil {
		s.dry.watch.Stop()
	}
	lent.Delete(s.tx)
	defer s.conn.Close()
	if s.ended || !s.started && !s.opts.Lend {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	s.requests = nil
	s.closeStatements()
	if !s.opts.Lend {
		s.command("ROLLBACK")
	}
	// After a failure here the connection is closed, and the server rolls back by itself.
	_ = s.run(ctx)
	if s.opts.Lend {
		_ = s.tx.Rollback()
	}
}
