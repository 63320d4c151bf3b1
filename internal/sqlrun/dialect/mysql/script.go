package mysql

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
	"github.com/rowstep/rowstep/internal/wording"
)

const (
	maxScriptBytes = 1 << 20
	// The driver passes over a statement that returns no rows. So each is followed by one that
	// does, which gives its count and shows how far the script got.
	markerColumn = "rowstep_count"
	marker       = "SELECT ROW_COUNT() AS " + markerColumn
	separator    = "\n;" // a statement may end in a comment
)

// A script holds requests until they go out together.
type script struct {
	conn     *sql.Conn
	server   *server
	requests []request
	bytes    int
	started  bool // something has gone out
}

type request struct {
	sql   string
	owner int
	set   *dialect.Set // that it serves, if any
	// stored has the column for each of a row's values, or nil for one that is no table's.
	stored []*dialect.Column
	// The functions are optional.
	row  func(names []string, row []dialect.Value) error
	done func(names []string, count int) error

	names []string
	count int // of the rows that it returned
}

func (s *script) queue(r request) {
	s.requests = append(s.requests, r)
	s.bytes += r.size()
}

func (r *request) size() int { return len(r.sql) + len(marker) + 2*len(separator) }

// command queues a statement whose result is of no interest.
func (s *script) command(sql string) { s.queue(request{sql: sql}) }

// query queues a statement whose rows are appended to rows.
func (s *script) query(rows *[][]dialect.Value, sql string) {
	s.queue(request{sql: sql, row: dialect.Collect(rows).Row})
}

// room is how many bytes a script may have.
func (s *script) room() int { return s.server.maxPacket - 1024 }

// run sends the requests and reads their results. It returns the first failure.
func (s *script) run(ctx context.Context) error {
	requests := s.requests
	s.requests, s.bytes = nil, 0
	for len(requests) > 0 {
		n, size := 1, requests[0].size()
		for ; n < len(requests) && s.server.scripts && size+requests[n].size() <= s.room(); n++ {
			size += requests[n].size()
		}
		if size > s.room() {
			return requests[0].tooLarge(s.server.maxPacket)
		}
		s.started = true
		if err := s.runSome(ctx, requests[:n], size); err != nil {
			return err
		}
		requests = requests[n:]
	}
	return nil
}

func (r *request) tooLarge(limit int) error {
	message := fmt.Sprintf("a statement of %s is more than the server's max_allowed_packet of %s",
		wording.Bytes(int64(len(r.sql))), wording.Bytes(int64(limit)))
	if r.set == nil && r.owner == dialect.NoOwner {
		return dialect.Misconfiguredf("%s; raise that setting", message)
	}
	return r.blame((&dialect.Violation{Message: message, Param: dialect.Unplaced}).AsError())
}

func (s *script) runSome(ctx context.Context, requests []request, size int) error {
	var parts []string
	if s.server.scripts {
		var text strings.Builder
		text.Grow(size)
		for i := range requests {
			if i > 0 {
				text.WriteString(separator)
			}
			text.WriteString(requests[i].sql)
			text.WriteString(separator + marker)
		}
		parts = []string{text.String()}
	} else {
		parts = []string{requests[0].sql, marker}
	}
	results := reader{requests: requests}
	err := dialect.Raw(s.conn, func(conn any) error {
		queryer, ok := conn.(driver.QueryerContext)
		if !ok {
			return dialect.Misconfiguredf("the pool's connections are %T; open it with github.com/go-sql-driver/mysql", conn)
		}
		for _, part := range parts {
			if err := results.query(ctx, queryer, part); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		return nil
	}
	return requests[min(results.at, len(requests)-1)].blame(classifyOwn(err))
}

func (r *request) blame(e *dialect.Error) *dialect.Error {
	if r.set == nil {
		e.Owner = r.owner
		return e
	}
	if e.Violation != nil {
		pinpoint(r.set.Table, e.Violation)
	}
	return r.set.Blame(e, dialect.Unplaced)
}

// A reader gives the results of a script to its requests.
type reader struct {
	requests []request
	at       int
}

func (rd *reader) query(ctx context.Context, conn driver.QueryerContext, sql string) error {
	rows, err := conn.QueryContext(ctx, sql, nil)
	if err != nil {
		return err
	}
	defer rows.Close()
	results := rows.(driver.RowsNextResultSet)
	for {
		if err := rd.read(rows); err != nil {
			return err
		}
		if !results.HasNextResultSet() {
			return nil
		}
		if err := results.NextResultSet(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func (rd *reader) read(rows driver.Rows) error {
	names := rows.Columns()
	if len(names) == 0 {
		return nil
	}
	r := &rd.requests[rd.at]
	isMarker := len(names) == 1 && names[0] == markerColumn
	types := make([]string, len(names))
	for i := 0; i < len(names) && !isMarker; i++ {
		types[i] = rows.(driver.RowsColumnTypeDatabaseTypeName).ColumnTypeDatabaseTypeName(i)
	}
	if !isMarker {
		r.names = names
	}
	cells := make([]driver.Value, len(names))
	for {
		err := rows.Next(cells)
		switch {
		case errors.Is(err, io.EOF) && isMarker:
			rd.at++
			return nil
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case isMarker:
			err = r.finish(decode(cells[0], "", nil).Number())
		default:
			err = r.take(cells, types)
		}
		if _, classified := errors.AsType[*dialect.Error](err); err != nil && !classified {
			return dialect.NewError(dialect.Refused, err)
		} else if err != nil {
			return err
		}
	}
}

func (r *request) take(cells []driver.Value, types []string) error {
	r.count++
	if r.row == nil {
		return nil
	}
	row := make([]dialect.Value, len(cells))
	for i, cell := range cells {
		var column *dialect.Column
		if i < len(r.stored) {
			column = r.stored[i]
		}
		row[i] = decode(cell, types[i], column)
	}
	return r.row(r.names, row)
}

func (r *request) finish(affected int) error {
	switch {
	case r.done == nil:
		return nil
	case r.names != nil:
		return r.done(r.names, r.count)
	}
	return r.done(nil, max(affected, 0))
}
