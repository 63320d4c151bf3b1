package dialect

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strconv"
	"time"
)

const (
	// writerWait is how long Begin waits for another process's write.
	writerWait = 10 * time.Second
	// A writer asks for the lock this often, to catch the gaps between another's
	// transactions. It waits longer for readers, since it has its work done by then.
	lockPoll   = "PRAGMA busy_timeout = 10"
	readerWait = "PRAGMA busy_timeout = 5000"
)

// sqlite runs each statement at once, on the driver's own connection.
type sqlite struct {
	conn     *sql.Conn
	timeout  time.Duration
	prepared map[*Stmt]driverStmt
	args     []driver.NamedValue
	restore  string        // puts the user's busy timeout back
	status   reflect.Value // the connection's sqlite3_db_status
}

type driverStmt interface {
	driver.StmtExecContext
	driver.StmtQueryContext
	io.Closer
}

func beginSQLite(ctx context.Context, tx *Tx, opts Options) error {
	s := &sqlite{conn: tx.conn, timeout: opts.Timeout, prepared: map[*Stmt]driverStmt{}}
	if err := tx.conn.Raw(s.findStatus); err != nil {
		return err
	}
	// database/sql would roll back when ctx ends, and leave later statements to commit.
	lasting := context.WithoutCancel(ctx)
	var old int
	if err := tx.conn.QueryRowContext(lasting, "PRAGMA busy_timeout").Scan(&old); err != nil {
		return err
	}
	s.restore, tx.session = "PRAGMA busy_timeout = "+strconv.Itoa(old), s
	var err error
	if tx.SQL, err = tx.conn.BeginTx(lasting, &sql.TxOptions{ReadOnly: true}); err != nil { // the driver's word for a plain BEGIN
		return err
	}
	if !opts.ReadOnly {
		if err := s.lock(ctx, tx.SQL, opts.Stop); err != nil {
			return err
		}
	}
	_, err = tx.SQL.ExecContext(lasting, readerWait)
	return err
}

// lock swaps the transaction for one with the write lock. One that read first
// would be refused the lock without any wait.
func (s *sqlite) lock(ctx context.Context, tx *sql.Tx, stop <-chan struct{}) error {
	lasting := context.WithoutCancel(ctx)
	if _, err := tx.ExecContext(lasting, "ROLLBACK; "+lockPoll); err != nil {
		return err
	}
	for deadline := time.Now().Add(writerWait); ; {
		_, err := tx.ExecContext(lasting, "BEGIN IMMEDIATE")
		if err == nil || Classify(err).Class != Locked || time.Now().After(deadline) {
			return err
		}
		select {
		case <-stop:
			return ErrStopped
		case <-ctx.Done():
			return ErrStopped
		case <-time.After(time.Millisecond):
		}
	}
}

// findStatus uses reflection so that PostgreSQL's users do not link the driver.
func (s *sqlite) findStatus(driverConn any) error {
	if s.status = reflect.ValueOf(driverConn).MethodByName("Status"); !s.status.IsValid() {
		return &Error{Class: Misconfigured, Owner: NoOwner, Err: fmt.Errorf(
			"the pool's connections are %T; open it with modernc.org/sqlite, unwrapped", driverConn)}
	}
	return nil
}

func (s *sqlite) send(ctx context.Context, st *Stmt, args []Value, owner int, sink Sink) error {
	running := context.Background()
	if st.Slow {
		if running = ctx; s.timeout > 0 {
			var cancel context.CancelFunc
			running, cancel = context.WithTimeout(ctx, s.timeout)
			defer cancel()
		}
	}
	s.args = s.args[:0]
	for i, v := range args {
		s.args = append(s.args, driver.NamedValue{Ordinal: i + 1, Value: toSQLite(v)})
	}
	prepared, known := s.prepared[st]
	err := s.conn.Raw(func(driverConn any) error {
		if !known {
			stmt, err := driverConn.(driver.Conn).Prepare(st.SQL)
			if err != nil {
				return err
			}
			prepared, known = stmt.(driverStmt), true
			s.prepared[st] = prepared
		}
		if sink != nil {
			return s.query(running, prepared, sink)
		}
		_, err := prepared.ExecContext(running, s.args)
		return err
	})
	if err == nil {
		return nil
	}
	e := Classify(err)
	switch e.Owner = owner; {
	case errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil:
		e.Class = TimedOut
	case known && e.sqliteCode == sqliteError && !schemaFault.MatchString(e.Error()):
		e.Class, e.Violation = Violated, &Violation{Rule: Unfit, Param: -1, Message: e.Error()} // as for malformed JSON
	}
	return e
}

func (s *sqlite) query(ctx context.Context, stmt driverStmt, sink Sink) error {
	rows, err := stmt.QueryContext(ctx, s.args)
	if err != nil {
		return err
	}
	names := rows.Columns()
	cells := make([]driver.Value, len(names))
	for {
		var row []Value
		if err := rows.Next(cells); err == nil {
			row = make([]Value, len(cells))
			for i, cell := range cells {
				row[i] = fromSQLite(cell)
			}
		} else if !errors.Is(err, io.EOF) {
			rows.Close()
			return err
		}
		if err := sink(names, row); err != nil {
			rows.Close()
			return &Error{Class: Refused, Err: err}
		}
		if row == nil {
			return rows.Close()
		}
	}
}

func (s *sqlite) limit(_ context.Context, timeout time.Duration) error {
	s.timeout = timeout
	return nil
}

func (s *sqlite) flush(context.Context) error { return nil }

func (s *sqlite) checkDeferred(context.Context) error {
	const deferredForeignKeys = 10 // SQLITE_DBSTATUS_DEFERRED_FKS
	return s.conn.Raw(func(any) error {
		op := reflect.ValueOf(deferredForeignKeys).Convert(s.status.Type().In(0))
		if s.status.Call([]reflect.Value{op, reflect.ValueOf(false)})[0].Int() == 0 {
			return nil
		}
		const message = "FOREIGN KEY constraint failed"
		return &Error{Class: Violated, Owner: NoOwner, Err: errors.New(message), Violation: &Violation{Rule: ForeignKey, Param: -1, Message: message}}
	})
}

func (s *sqlite) finish(end func() error) error {
	_ = s.conn.Raw(func(any) error {
		for _, stmt := range s.prepared {
			stmt.Close()
		}
		return nil
	})
	err := end()
	_, _ = s.conn.ExecContext(context.Background(), s.restore) // fails only on a connection that is then discarded
	return err
}

// toSQLite binds a decimal as text, which a TEXT column keeps exactly.
func toSQLite(v Value) driver.Value {
	switch v.Kind {
	case Null:
		return nil
	case Integer:
		if n, err := strconv.ParseInt(v.Text, 10, 64); err == nil {
			return n
		}
	case Float:
		if f, err := strconv.ParseFloat(v.Text, 64); err == nil {
			return f
		}
	case Boolean:
		return v.Text == "true"
	case Blob:
		return append([]byte{}, v.Text...)
	default:
	}
	return v.String()
}

func fromSQLite(cell driver.Value) Value {
	switch v := cell.(type) {
	case int64:
		return Value{Kind: Integer, Text: strconv.FormatInt(v, 10)}
	case float64:
		return Value{Kind: Float, Text: strconv.FormatFloat(v, 'f', -1, 64)}
	case string:
		return String(v)
	case []byte:
		return Value{Kind: Blob, Text: string(v)}
	case time.Time: // the driver's reading of a DATE or DATETIME column
		if v.Equal(v.Truncate(24*time.Hour)) && v.Location() == time.UTC {
			return Value{Kind: Date, Text: v.Format(time.DateOnly)}
		}
		return Value{Kind: Datetime, Text: v.UTC().Format(time.RFC3339Nano)}
	}
	return Value{}
}
