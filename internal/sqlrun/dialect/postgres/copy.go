package postgres

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

const (
	// copySaving is about how much less a row costs the server by COPY than by INSERT.
	copySaving = 2 * time.Microsecond
	// copyTrips is the round trips that a COPY adds, since it cannot be part of a pipeline.
	copyTrips = 2
	// fewestToCopy is where the rows' saving pays for setting up a COPY.
	fewestToCopy = 128
)

// suitsCopy reports whether COPY stores the rows just as INSERT would, and sooner.
func (s *session) suitsCopy(set *dialect.Set) bool {
	// COPY reads a value by its type's input function, from which another type's cast may differ.
	needsCast := func(c *dialect.Column) bool { return c.Family == dialect.OtherFamily || c.Cast == "money" }
	alike := set.Table.Plain && len(set.Returning) == 0 && len(set.Columns) > 0 &&
		!slices.ContainsFunc(set.Columns, needsCast)
	return alike && set.Len() >= fewestToCopy && time.Duration(set.Len())*copySaving > copyTrips*s.distance.roundTrip()
}

// copyRequest returns the request that inserts rows with no Omitted value.
func copyRequest(set *dialect.Set) request {
	return request{
		kind: copying, set: set, params: [][]byte{copyText(set.Rows)}, done: countInto(set),
		sql: "COPY " + set.Table.SQL + " (" + dialect.NameList(set.Columns) + ") FROM STDIN",
	}
}

var copyEscapes = strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`, "\r", `\r`)

// copyText spells rows in COPY's text format.
func copyText(rows [][]dialect.Value) []byte {
	size := 0
	for _, row := range rows {
		for i := range row {
			size += max(len(row[i].Text), len(`\N`)) + 1
		}
	}
	text := make([]byte, 0, size)
	for _, row := range rows {
		for i := range row {
			if row[i].Kind == dialect.Null {
				text = append(text, `\N`...)
			} else {
				text = append(text, copyEscapes.Replace(row[i].String())...)
			}
			text = append(text, '\t')
		}
		text[len(text)-1] = '\n'
	}
	return text
}

// copyIn runs a request of the kind copying. Unlike pgconn's CopyFrom it sends everything in one
// write, because no timer of the server would end the COPY of a process that froze between two.
func (r *request) copyIn(ctx context.Context, conn *pgconn.PgConn) error {
	frontend := conn.Frontend()
	frontend.Send(room(r.size()))
	frontend.Send(&pgproto3.Query{String: r.sql})
	frontend.Send(&pgproto3.CopyData{Data: r.params[0]})
	frontend.Send(&pgproto3.CopyDone{})
	tag, err := exchange(ctx, conn)
	if err != nil {
		return r.blame(classifyOwn(err))
	}
	return r.done(tag, nil)
}

// exchange sends the messages that wait in the connection's frontend, and reads until the server is
// ready again. If it does not get that far, it closes the connection.
func exchange(ctx context.Context, conn *pgconn.PgConn) (tag pgconn.CommandTag, refusal error) {
	stop := context.AfterFunc(ctx, func() { conn.Conn().Close() })
	err := conn.Frontend().Flush()
	stop()
	for err == nil {
		var message pgproto3.BackendMessage
		message, err = conn.ReceiveMessage(ctx)
		switch message := message.(type) {
		case *pgproto3.CommandComplete:
			tag = pgconn.NewCommandTag(string(message.CommandTag))
		case *pgproto3.ErrorResponse:
			refusal = pgconn.ErrorResponseToPgError(message)
		case *pgproto3.ReadyForQuery:
			return tag, refusal
		}
	}
	conn.Conn().Close() // first, so that the next line does not wait for a server that is not reading
	_ = conn.Close(ctx)
	return tag, err
}
