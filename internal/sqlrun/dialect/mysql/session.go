package mysql

import (
	"context"
	"crypto/rand"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

type session struct {
	script
	db      *database
	opts    dialect.Options
	timeout time.Duration
	tx      *sql.Tx // if it is lent
	stop    chan struct{}
	ended   bool

	turns    []string // the locks to release at the end
	awaiting bool     // a turn is queued
	zoned    bool     // the time zone may not be the session's own
	xid      string   // of a dry run
	watch    *dialect.Watch
}

// sqlMode refuses what would be cut short or misread, stores an ID of 0 as it is, and takes
// back a zero date that was stored. It leaves quotes and escapes as sqltext.MySQL reads them.
const sqlMode = "STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,ERROR_FOR_DIVISION_BY_ZERO,NO_ENGINE_SUBSTITUTION"

// variables returns the session's settings that a transaction changes, and puts back at its end.
func (s *session) variables() []string {
	names := []string{
		"sql_mode", "character_set_client", "character_set_results", "collation_connection", "time_zone", "wait_timeout",
		"innodb_lock_wait_timeout", "lock_wait_timeout", "sql_safe_updates", "autocommit", "max_execution_time",
	}
	if s.server.mariaDB {
		names[len(names)-1] = "max_statement_time"
	}
	return names
}

func (s *session) forVariables(format string) string {
	assignments := s.variables()
	for i, name := range assignments {
		assignments[i] = fmt.Sprintf(format, name)
	}
	return "SET " + strings.Join(assignments, ", ")
}

func (db *database) Begin(ctx context.Context, opts dialect.Options) (dialect.Session, error) {
	if db.pool == nil {
		return nil, dialect.Misconfiguredf("the *sql.DB is nil")
	}
	conn, err := db.pool.Conn(ctx)
	if err != nil {
		return nil, err
	}
	s := &session{db: db, opts: opts, timeout: opts.Timeout, stop: make(chan struct{})}
	s.conn = conn
	if s.server, err = db.describeServer(ctx, conn); err != nil {
		conn.Close()
		return nil, err
	}
	if err := s.begin(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *session) begin(ctx context.Context) (err error) {
	if s.opts.Lend {
		if s.tx, err = s.conn.BeginTx(context.WithoutCancel(ctx), nil); err != nil {
			return err
		}
		s.command("ROLLBACK") // for one with our own settings
	}
	s.command(s.forVariables("@rowstep_%[1]s = @@session.%[1]s"))
	// Without autocommit, nothing is kept of what follows a deadlock, which ends the transaction.
	s.command("SET NAMES utf8mb4, sql_mode = '" + sqlMode + "', autocommit = 0, sql_safe_updates = 0")
	if s.opts.ReadOnly { // a TIMESTAMP comes without its zone
		s.command("SET time_zone = '+00:00'")
	}
	s.limit()
	for _, name := range s.opts.Turns {
		s.takeTurn(name)
	}
	s.start()
	if s.opts.Lease > 0 && !s.opts.Lend {
		go s.keepAlive()
	}
	if s.opts.DryRun {
		return s.beginWatch(ctx)
	}
	if s.opts.Lend {
		return s.Flush(ctx)
	}
	return nil
}

func (s *session) start() {
	s.command("SET TRANSACTION ISOLATION LEVEL READ COMMITTED")
	switch {
	case s.opts.DryRun: // in an XA transaction, whatever would commit fails instead
		s.xid = "'rowstep-" + rand.Text() + "'"
		s.command("XA START " + s.xid)
	case s.opts.ReadOnly:
		s.command("START TRANSACTION READ ONLY")
	default:
		s.command("START TRANSACTION")
	}
}

func seconds(d time.Duration) int { return max(int(math.Ceil(d.Seconds())), 1) }

func (s *session) limit() {
	wait := dialect.LockWait
	if s.timeout > 0 {
		wait = min(wait, s.timeout/2)
	}
	settings := fmt.Sprintf("SET innodb_lock_wait_timeout = %[1]d, lock_wait_timeout = %[1]d", seconds(wait))
	if s.server.mariaDB {
		settings += fmt.Sprintf(", max_statement_time = %.3f", s.timeout.Seconds())
	} else {
		settings += fmt.Sprintf(", max_execution_time = %d", min(s.timeout.Milliseconds(), math.MaxInt32))
	}
	// A connection that the user's code may be reading from cannot be pinged, so it gets the step's time too.
	switch {
	case s.opts.Lease > 0 && !s.opts.Lend:
		settings += fmt.Sprintf(", wait_timeout = %d", seconds(s.opts.Lease))
	case s.opts.Lease > 0 && s.timeout > 0 && !s.opts.DryRun:
		settings += fmt.Sprintf(", wait_timeout = %d", seconds(s.opts.Lease+s.timeout))
	}
	s.command(settings)
}

// keepAlive restarts the server's idle timer while this process runs, so that the timer
// ends only a frozen worker's transaction.
func (s *session) keepAlive() {
	ticker := time.NewTicker(max(s.opts.Lease/4, 100*time.Millisecond))
	defer ticker.Stop()
	for {
		select {
		case <-s.stop:
			return
		case <-ticker.C:
		}
		_ = s.conn.Raw(func(conn any) error { // the next statement reports a broken connection
			ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
			defer cancel()
			return conn.(driver.Pinger).Ping(ctx)
		})
	}
}

func (s *session) TakeTurn(_ context.Context, name string) error {
	s.takeTurn(name)
	return nil
}

var errNoTurn = errors.New("the wait for another transaction was cut short")

// takeTurn takes a named lock. Those belong to the whole server, and have short names.
func (s *session) takeTurn(name string) {
	lock := "SHA2(CONCAT('rowstep ', COALESCE(DATABASE(), ''), " + textLiteral(" "+name) + "), 224)"
	sql := "SELECT /*+ MAX_EXECUTION_TIME(2147483647) */ GET_LOCK(" + lock + ", 31536000)"
	if s.server.mariaDB {
		sql = "SET STATEMENT max_statement_time = 0 FOR SELECT GET_LOCK(" + lock + ", 31536000)"
	}
	s.turns = append(s.turns, "RELEASE_LOCK("+lock+")")
	s.awaiting = true
	s.queue(request{sql: sql, row: func(_ []string, row []dialect.Value) error {
		if !row[0].True() {
			return dialect.NewError(dialect.Locked, errNoTurn)
		}
		return nil
	}})
}

func (s *session) Flush(ctx context.Context) error {
	err := s.run(ctx)
	s.awaiting = false
	if s.zoned && err != nil {
		s.command(restoreZone)
	}
	s.zoned = false
	if err != nil && dialect.Classify(err).Class == dialect.Down {
		s.db.server.Store(nil) // it may come back as another
	}
	return s.watch.Explain(err)
}

func (s *session) submit(ctx context.Context, r request) error {
	s.queue(r)
	if s.bytes < maxScriptBytes {
		return nil
	}
	return s.Flush(ctx)
}

func (s *session) AdvanceSequences(*dialect.Table)     {}             // InnoDB does that itself
func (s *session) CheckDeferred(context.Context) error { return nil } // no constraint is deferred
func (s *session) MaxSavepoints() int                  { return 0 }
func (s *session) SQL() *sql.Tx                        { return s.tx }

func (s *session) Nest(_ context.Context, timeout time.Duration) error {
	s.timeout = timeout
	s.limit()
	s.command("SAVEPOINT rowstep_nest")
	return nil
}

func (s *session) Unnest(_ context.Context, keep bool) error {
	if !keep {
		s.command("ROLLBACK TO SAVEPOINT rowstep_nest")
	}
	s.command("RELEASE SAVEPOINT rowstep_nest")
	return nil
}

func (s *session) Commit(ctx context.Context) error {
	if s.awaiting {
		if err := s.Flush(ctx); err != nil {
			return err
		}
	}
	s.command("COMMIT")
	s.restore()
	err := s.Flush(ctx)
	s.ended = err == nil
	return err
}

// restore follows the end of the transaction.
func (s *session) restore() {
	if s.turns != nil {
		s.command("DO " + strings.Join(s.turns, ", "))
	}
	s.command(s.forVariables("@@session.%[1]s = @rowstep_%[1]s"))
}

func (s *session) Close() {
	close(s.stop)
	s.watch.Stop()
	defer s.conn.Close()
	var err error
	if !s.ended && s.started {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		s.requests = nil
		if s.xid != "" {
			s.command("XA END " + s.xid)
			s.command("XA ROLLBACK " + s.xid)
		}
		s.command("ROLLBACK")
		s.restore()
		err = s.run(ctx)
	}
	if s.tx != nil {
		_ = s.tx.Rollback() // there is nothing left to take back
	}
	if err != nil { // the server rolls back and releases all when the connection goes
		_ = s.conn.Raw(func(any) error { return driver.ErrBadConn })
	}
}
