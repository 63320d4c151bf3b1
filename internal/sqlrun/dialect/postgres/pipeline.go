package postgres

import (
	"context"
	"errors"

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
	requests []request
	bytes    int
	started  bool // something has gone out
}

type requestKind int

const (
	running   requestKind = iota // sql, or the prepared statement name
	preparing                    // sql as name, with types
	closing                      // name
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
	p.bytes += len(r.sql) + 64
	for _, param := range r.params {
		p.bytes += len(param)
	}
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
	var failure error
	err := p.conn.use(func(conn *pgx.Conn) error {
		if conn.PgConn().IsBusy() {
			return dialect.Misconfiguredf("the step left rows or a batch open on its transaction; close them before it returns")
		}
		line := conn.PgConn().StartPipeline(ctx)
		for i := range requests {
			requests[i].send(line)
		}
		if err := line.Sync(); err != nil {
			return err
		}
		for i := 0; i < len(requests) && failure == nil; i++ {
			failure = requests[i].receive(line)
		}
		return line.Close()
	})
	clear(requests)
	p.requests = requests[:0]
	if failure != nil || err == nil {
		return failure
	}
	return classifyOwn(err)
}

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
