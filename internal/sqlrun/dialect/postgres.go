package dialect

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/stdlib"
)

const (
	// lockWait is how long a statement waits for another transaction's lock.
	lockWait = 3 * time.Second
	// maxBatchBytes keeps a batch to about one write. The server starts no
	// timer while it waits for the rest of a batch from a frozen process.
	maxBatchBytes = 32 << 10
)

// postgres pipelines statements on a pgx connection.
type postgres struct {
	conn     *sql.Conn
	known    *statements // the connection's
	prepared map[*Stmt]*pgconn.StatementDescription
	ended    chan struct{}

	batch *pgconn.Batch
	sent  []pending
	bytes int

	// Reused between statements.
	text    []byte
	params  [][]byte
	formats []int16
}

type pending struct {
	owner int
	sink  Sink
}

var (
	takeTurn   = &Stmt{SQL: "SELECT pg_advisory_xact_lock(hashtextextended($1, 0))"}
	setSession = &Stmt{SQL: `SELECT set_config('idle_in_transaction_session_timeout', $1, true),
		set_config('DateStyle', 'ISO', true), set_config('bytea_output', 'hex', true)`}
	setLimits  = &Stmt{SQL: "SELECT set_config('statement_timeout', $1, true), set_config('lock_timeout', $2, true)"}
	checkNow   = &Stmt{SQL: "SET CONSTRAINTS ALL IMMEDIATE"}
	checkLater = &Stmt{SQL: "SET CONSTRAINTS ALL DEFERRED"}
)

func beginPostgres(ctx context.Context, tx *Tx, opts Options) (err error) {
	p := &postgres{conn: tx.conn, prepared: map[*Stmt]*pgconn.StatementDescription{}, ended: make(chan struct{})}
	err = p.raw(func(conn *pgconn.PgConn) error {
		p.known = preparedOn(conn)
		return p.known.trim(ctx, conn)
	})
	if err != nil {
		return err
	}
	// The ledger's recheck must see what others committed after the start.
	tx.SQL, err = tx.conn.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelReadCommitted, ReadOnly: opts.ReadOnly})
	if err != nil {
		return err
	}
	tx.session = p
	if opts.Lease > 0 {
		go p.keepAlive(opts.Lease)
	}
	tx.Send(ctx, setSession, []Value{milliseconds(opts.Lease)}, NoOwner, nil)
	if opts.Turn != "" {
		tx.Send(ctx, takeTurn, []Value{String("rowstep " + opts.Turn)}, NoOwner, nil)
	}
	if tx.failure == nil {
		tx.failure = p.limit(ctx, opts.Timeout)
	}
	return tx.Flush(ctx)
}

func (p *postgres) limit(ctx context.Context, timeout time.Duration) error {
	wait := lockWait
	if timeout > 0 {
		wait = min(wait, timeout/2)
	}
	return p.send(ctx, setLimits, []Value{milliseconds(timeout), milliseconds(wait)}, NoOwner, nil)
}

func milliseconds(d time.Duration) Value {
	return String(strconv.FormatInt(min(d.Milliseconds(), 1<<31-1), 10))
}

// keepAlive restarts the server's idle timer while this process runs, so that
// the timer ends a frozen worker's transaction and not a slow step's.
func (p *postgres) keepAlive(lease time.Duration) {
	ticker := time.NewTicker(max(lease/4, time.Millisecond))
	defer ticker.Stop()
	for {
		select {
		case <-p.ended:
			return
		case <-ticker.C:
		}
		_ = p.raw(func(conn *pgconn.PgConn) error { // the next statement reports a broken connection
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

// raw calls fn while nothing else uses the connection.
func (p *postgres) raw(fn func(*pgconn.PgConn) error) error {
	return p.conn.Raw(func(driverConn any) error {
		conn, ok := driverConn.(*stdlib.Conn)
		if !ok {
			return &Error{Class: Misconfigured, Owner: NoOwner, Err: fmt.Errorf(
				"the pool's connections are %T; open it with github.com/jackc/pgx/v5/stdlib, unwrapped", driverConn)}
		}
		return fn(conn.Conn().PgConn())
	})
}

func (p *postgres) send(ctx context.Context, st *Stmt, args []Value, owner int, sink Sink) error {
	description := p.prepared[st]
	direct := st.replan || len(args) == 0 && sink == nil // as savepoints must be, to run after a failure
	if description == nil && !direct {
		var err error
		if description, err = p.prepare(ctx, st); err != nil {
			return err
		}
		p.prepared[st] = description
	}
	if p.batch == nil {
		p.batch = &pgconn.Batch{}
	}
	if direct {
		p.encode(args, nil)
		p.batch.ExecParams(st.SQL, p.params, nil, p.formats, nil)
	} else {
		p.encode(args, description.ParamOIDs)
		p.batch.ExecPrepared(description.Name, p.params, p.formats, nil)
	}
	p.sent = append(p.sent, pending{owner, sink})
	if p.bytes += len(p.text) + 64; p.bytes >= maxBatchBytes {
		return p.flush(ctx)
	}
	return nil
}

func (p *postgres) encode(args []Value, types []uint32) {
	p.text, p.params, p.formats = slices.Grow(p.text[:0], 1), p.params[:0], p.formats[:0]
	for i, v := range args {
		var oid uint32
		if types != nil {
			oid = types[i]
		}
		from := len(p.text)
		p.text = appendPostgres(p.text, v, oid)
		param, format := p.text[from:], int16(0)
		switch v.Kind {
		case Null:
			param = nil
		case Blob:
			format = 1
		default:
		}
		p.params, p.formats = append(p.params, param), append(p.formats, format)
	}
}

func (p *postgres) flush(ctx context.Context) error {
	batch, sent := p.batch, p.sent
	if batch == nil {
		return nil
	}
	p.batch, p.sent, p.bytes = nil, p.sent[:0], 0
	var failure error
	done := 0
	err := p.raw(func(conn *pgconn.PgConn) error {
		results := conn.ExecBatch(ctx, batch)
		for ; results.NextResult(); done++ {
			result := results.ResultReader()
			if s := sent[done]; s.sink != nil && failure == nil {
				if err := readResult(result, s.sink); err != nil {
					failure = &Error{Class: Refused, Owner: s.owner, Err: err}
				}
			}
			if _, err := result.Close(); err != nil {
				break
			}
		}
		return results.Close()
	})
	if failure != nil || err == nil {
		return failure
	}
	e := classifyOwn(err)
	if done < len(sent) {
		e.Owner = sent[done].owner
	}
	return p.dropIfStale(e)
}

// readResult returns only the sink's errors; the reader keeps its own.
func readResult(result *pgconn.ResultReader, sink Sink) error {
	fields := result.FieldDescriptions()
	names := make([]string, len(fields))
	for i := range fields {
		names[i] = fields[i].Name
	}
	for result.NextRow() {
		if err := sink(names, decodeRow(fields, result.Values())); err != nil {
			return err
		}
	}
	if _, err := result.Close(); err != nil {
		return nil //nolint:nilerr // the caller gets it from its own Close
	}
	return sink(names, nil)
}

// classifyOwn classifies the error of one of our own calls, where one that the
// server did not send means that the connection broke.
func classifyOwn(err error) *Error {
	e := Classify(err)
	if _, fromServer := errors.AsType[*pgconn.PgError](err); !fromServer && e.Class == Unknown {
		e.Class = Down
	}
	return e
}

// dropIfStale forgets the connection's prepared statements after an error that
// a change of schema may have caused, or may mend.
func (p *postgres) dropIfStale(e *Error) error {
	if e.Class == Misconfigured || e.Class == Stale {
		p.known.stale = true
	}
	return e
}

func (p *postgres) checkDeferred(ctx context.Context) error {
	if err := p.send(ctx, checkNow, nil, NoOwner, nil); err != nil {
		return err
	}
	return p.send(ctx, checkLater, nil, NoOwner, nil)
}

func (p *postgres) finish(end func() error) error {
	defer close(p.ended)
	return end()
}
