package postgres

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

// maxQueuedBytes is about what a socket takes in one write. The server starts no timer
// while it waits for the rest of a pipeline from a frozen process.
const maxQueuedBytes = 1 << 20

// A pipeline holds requests until they go out together.
type pipeline struct {
	conn     connection
	distance *distance
	requests []request
	bytes    int
	started  bool // something has gone out
}

type requestKind int

const (
	running   requestKind = iota // sql, or the prepared statement name
	preparing                    // sql as name, with types
	closing                      // name
	copying                      // sql, with the rows in its one param
)

type request struct {
	kind      requestKind
	sql, name string
	types     []uint32
	params    [][]byte
	formats   []int16

	owner int
	set   *dialect.Set // that it serves, if any
	// The functions are optional. What row is given is valid only during the call.
	row       func(fields []pgconn.FieldDescription, cells [][]byte) error
	done      func(tag pgconn.CommandTag, fields []pgconn.FieldDescription) error
	described func(*pgconn.StatementDescription) error
}

func (p *pipeline) queue(r request) {
	p.requests = append(p.requests, r)
	p.bytes += r.size()
}

func (r *request) size() int {
	const overhead = 64 // about what the protocol adds
	size := len(r.sql) + overhead
	for _, param := range r.params {
		size += 4 + len(param)
	}
	return size
}

func texts(args []string) [][]byte {
	params := make([][]byte, len(args))
	for i, arg := range args {
		params[i] = append([]byte{}, arg...)
	}
	return params
}

// command queues a statement whose result is of no interest.
func (p *pipeline) command(sql string, args ...string) {
	p.queue(request{sql: sql, params: texts(args)})
}

// query queues a statement whose rows are appended to rows.
func (p *pipeline) query(rows *[][]dialect.Value, sql string, args ...string) {
	p.queue(request{sql: sql, params: texts(args), row: func(fields []pgconn.FieldDescription, cells [][]byte) error {
		*rows = append(*rows, decodeRow(fields, cells, true))
		return nil
	}})
}

// run sends the requests and reads their replies. It returns the first failure.
func (p *pipeline) run(ctx context.Context) error {
	requests := p.requests
	if len(requests) == 0 {
		return nil
	}
	p.requests, p.bytes, p.started = nil, 0, true
	err := p.conn.use(func(conn *pgx.Conn) (err error) {
		if conn.PgConn().IsClosed() { // pgx may still be using its buffer
			return pgconn.ErrConnClosed
		}
		if conn.PgConn().IsBusy() {
			return dialect.Misconfiguredf("the step left rows or a batch open on its transaction; close them before it returns")
		}
		for rest := requests; len(rest) > 0 && err == nil; {
			n := slices.IndexFunc(rest, func(r request) bool { return r.kind == copying })
			if n == 0 {
				err = rest[0].copyIn(ctx, conn.PgConn())
				rest = rest[1:]
				continue
			}
			if n < 0 {
				n = len(rest)
			}
			err = p.runTogether(ctx, conn.PgConn(), rest[:n])
			rest = rest[n:]
		}
		return err
	})
	clear(requests)
	p.requests = requests[:0]
	if err != nil {
		return classifyOwn(err)
	}
	return nil
}

// runTogether takes one round trip.
func (p *pipeline) runTogether(ctx context.Context, conn *pgconn.PgConn, requests []request) error {
	size := 0
	for i := range requests {
		size += requests[i].size()
	}
	began := time.Now()
	line := conn.StartPipeline(ctx)
	conn.Frontend().Send(room(size))
	for i := range requests {
		requests[i].send(line)
	}
	if err := line.Sync(); err != nil {
		return err
	}
	for i := range requests {
		if err := requests[i].receive(line); err != nil {
			_ = line.Close() // the first failure is the one to tell
			return err
		}
	}
	p.distance.note(time.Since(began))
	return line.Close()
}

// room is a message of no bytes. It has pgx make its buffer large enough for that many at once.
type room int

func (room) Frontend()                              {}
func (room) Decode([]byte) error                    { return nil }
func (r room) Encode(buffer []byte) ([]byte, error) { return slices.Grow(buffer, int(r)), nil }

// distance has the shortest round trip to a server that has been seen.
type distance struct{ shortest atomic.Int64 }

func (d *distance) note(took time.Duration) {
	if known := d.roundTrip(); known == 0 || took < known {
		d.shortest.Store(int64(took))
	}
}

func (d *distance) roundTrip() time.Duration { return time.Duration(d.shortest.Load()) }

func (r *request) send(line *pgconn.Pipeline) {
	switch {
	case r.kind == preparing:
		line.SendPrepare(r.name, r.sql, r.types)
	case r.kind == closing:
		line.SendDeallocate(r.name)
	case r.name != "":
		line.SendQueryPrepared(r.name, r.params, r.formats, nil)
	default:
		line.SendQueryParams(r.sql, r.params, r.types, r.formats, nil)
	}
}

func (r *request) receive(line *pgconn.Pipeline) error {
	result, err := line.GetResults()
	if err != nil {
		return r.blame(classifyOwn(err))
	}
	switch result := result.(type) {
	case *pgconn.ResultReader:
		return r.read(result)
	case *pgconn.StatementDescription:
		return r.described(result)
	}
	return nil
}

func (r *request) read(result *pgconn.ResultReader) error {
	fields := result.FieldDescriptions()
	for r.row != nil && result.NextRow() {
		if err := r.row(fields, result.Values()); err != nil {
			return r.blame(dialect.NewError(dialect.Refused, err))
		}
	}
	tag, err := result.Close()
	if err != nil {
		return r.blame(classifyOwn(err))
	}
	if r.done == nil {
		return nil
	}
	if err := r.done(tag, fields); err != nil {
		return r.blame(dialect.NewError(dialect.Refused, err))
	}
	return nil
}

func (r *request) blame(e *dialect.Error) *dialect.Error {
	if r.set != nil {
		if e.Violation != nil {
			e.Violation.Param = dialect.Unplaced
		}
		return r.set.Blame(e, dialect.Unplaced)
	}
	if r.kind == preparing && (e.Class == dialect.Violated || e.Class == dialect.Doubtful) {
		e.Class = dialect.Misconfigured // by a constant in the statement, so by every row
	}
	e.Owner = r.owner
	return e
}

// classifyOwn classifies the error of one of our own calls, where one that the
// server did not send means that the connection broke.
func classifyOwn(err error) *dialect.Error {
	if e, ok := errors.AsType[*dialect.Error](err); ok {
		return e
	}
	if e := classify(err); e != nil {
		return e
	}
	return dialect.NewError(dialect.Down, err)
}
