package sqlite

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"reflect"
	"strconv"
	"time"

	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

const (
	// writerWait is how long Begin waits for another process's write.
	writerWait = 10 * time.Second
	// A writer asks for the lock this often, to catch the gaps between another's
	// transactions. It waits longer for readers, since it has its work done by then.
	lockPoll   = "PRAGMA busy_timeout = 10"
	readerWait = "PRAGMA busy_timeout = 5000"
)

type session struct {
	db      *database
	conn    *sql.Conn
	tx      *sql.Tx
	timeout time.Duration
	copied  bool     // it is a dry run on a copy
	undo    []func() // what Close does, last first

	status   reflect.Value // the connection's sqlite3_db_status
	prepared map[string]driverStmt
	forms    map[*dialect.Stmt]*form
	args     []driver.NamedValue // reused
}

func (db *database) Begin(ctx context.Context, opts dialect.Options) (dialect.Session, error) {
	s := &session{db: db, timeout: opts.Timeout, prepared: map[string]driverStmt{}, forms: map[*dialect.Stmt]*form{}}
	err := s.begin(ctx, opts)
	if err == nil {
		return s, nil
	}
	s.Close()
	if errors.Is(err, dialect.ErrStopped) {
		return nil, err
	}
	return nil, db.explain(err)
}

func (s *session) begin(ctx context.Context, opts dialect.Options) error {
	pool := s.db.pool
	if pool == nil {
		return dialect.Misconfiguredf("the *sql.DB is nil")
	}
	if s.db.MissingFile() != "" && !opts.Create {
		return dialect.Misconfiguredf("the database %s does not exist; correct its path, "+
			"or give the importer a setup that creates its tables", s.db.file)
	}
	if opts.DryRun {
		private, err := s.db.privateCopy(ctx)
		if err != nil {
			return err
		}
		if private != nil {
			pool, s.copied = private, true
			s.undo = append(s.undo, func() { private.Close() })
		}
	}
	if !opts.ReadOnly && !s.copied {
		select {
		case s.db.writer <- struct{}{}:
			s.undo = append(s.undo, func() { <-s.db.writer })
		case <-opts.Stop:
			return dialect.ErrStopped
		case <-ctx.Done():
			return dialect.ErrStopped
		}
	}
	if err := s.connect(ctx, pool); err != nil {
		return err
	}
	if !opts.ReadOnly {
		if err := s.lock(ctx, opts.Stop); err != nil {
			return err
		}
	}
	return s.script(readerWait)
}

// connect takes a connection and begins a transaction that has no lock yet.
func (s *session) connect(ctx context.Context, pool *sql.DB) (err error) {
	if s.conn, err = pool.Conn(ctx); err != nil {
		return err
	}
	s.undo = append(s.undo, func() { s.conn.Close() })
	err = s.conn.Raw(func(driverConn any) error {
		s.status, err = driverMethod(driverConn, "Status")
		return err
	})
	if err != nil {
		return err
	}
	// database/sql would roll back when ctx ends, and leave later statements to commit.
	lasting := context.WithoutCancel(ctx)
	var wait int
	if err := s.conn.QueryRowContext(lasting, "PRAGMA busy_timeout").Scan(&wait); err != nil {
		return err
	}
	// This fails only on a connection that is then discarded.
	s.undo = append(s.undo, func() { _ = s.script("PRAGMA busy_timeout = " + strconv.Itoa(wait)) })
	if s.tx, err = s.conn.BeginTx(lasting, &sql.TxOptions{ReadOnly: true}); err != nil { // the driver's plain BEGIN
		return err
	}
	// A failure means that the transaction has ended already.
	s.undo = append(s.undo, func() { _ = s.tx.Rollback() }, s.closeStatements)
	return nil
}

// driverMethod finds a method of the driver's connection, whose type is not linked here.
func driverMethod(driverConn any, name string) (reflect.Value, error) {
	var method reflect.Value
	switch name { // the linker keeps every method of a program in which the name is not a constant
	case "Status":
		method = reflect.ValueOf(driverConn).MethodByName("Status")
	case "NewRestore":
		method = reflect.ValueOf(driverConn).MethodByName("NewRestore")
	}
	if !method.IsValid() {
		return method, dialect.Misconfiguredf(
			"the pool's connections are %T; open it with modernc.org/sqlite, unwrapped", driverConn)
	}
	return method, nil
}

// lock swaps the transaction for one with the write lock. One that read first
// would be refused the lock without any wait.
func (s *session) lock(ctx context.Context, stop <-chan struct{}) error {
	if err := s.script("ROLLBACK; " + lockPoll); err != nil {
		return err
	}
	for deadline := time.Now().Add(writerWait); ; {
		err := s.script("BEGIN IMMEDIATE")
		if err == nil || dialect.Classify(err).Class != dialect.Locked || time.Now().After(deadline) {
			return err
		}
		select {
		case <-stop:
			return dialect.ErrStopped
		case <-ctx.Done():
			return dialect.ErrStopped
		case <-time.After(time.Millisecond):
		}
	}
}

func (s *session) script(sql string) error {
	if _, err := s.conn.ExecContext(context.Background(), sql); err != nil {
		return s.db.explain(err)
	}
	return nil
}

// lost reports whether a failure has ended the transaction, as RAISE(ROLLBACK) does. It
// then leaves a new one open, so that nothing commits by itself.
func (s *session) lost() bool { return s.script("BEGIN") == nil }

func (s *session) Flush(context.Context) error            { return nil }
func (s *session) TakeTurn(context.Context, string) error { return nil } // it has the only turn there is
func (s *session) AdvanceSequences(*dialect.Table)        {}             // SQLite does that itself
func (s *session) MaxSavepoints() int                     { return 0 }
func (s *session) SQL() *sql.Tx                           { return s.tx }

func (s *session) CheckDeferred(context.Context) error {
	const deferredForeignKeys = 10 // SQLITE_DBSTATUS_DEFERRED_FKS
	return s.conn.Raw(func(any) error {
		op := reflect.ValueOf(deferredForeignKeys).Convert(s.status.Type().In(0))
		if s.status.Call([]reflect.Value{op, reflect.ValueOf(false)})[0].Int() == 0 {
			return nil
		}
		v := dialect.Violation{Rule: dialect.ForeignKey, Param: dialect.Unplaced, Message: foreignKeyFailed}
		return v.AsError()
	})
}

func (s *session) Nest(_ context.Context, timeout time.Duration) error {
	s.timeout = timeout
	if s.copied {
		return nil
	}
	return s.script("SAVEPOINT rowstep_nest")
}

// Unnest commits in a copy, where a trigger's RAISE(ROLLBACK) then loses only its own item.
func (s *session) Unnest(_ context.Context, keep bool) error {
	switch {
	case s.copied && keep:
		return s.script("COMMIT; BEGIN")
	case s.copied:
		s.lost()
		return s.script("ROLLBACK; BEGIN")
	case keep:
		return s.script("RELEASE rowstep_nest")
	}
	return s.script("ROLLBACK TO rowstep_nest; RELEASE rowstep_nest")
}

func (s *session) Commit(context.Context) error {
	s.closeStatements()
	if err := s.tx.Commit(); err != nil {
		return s.db.explain(err)
	}
	return nil
}

func (s *session) closeStatements() {
	_ = s.conn.Raw(func(any) error {
		for _, stmt := range s.prepared {
			stmt.Close()
		}
		return nil
	})
	clear(s.prepared)
}

func (s *session) Close() {
	for i := len(s.undo) - 1; i >= 0; i-- {
		s.undo[i]()
	}
}
