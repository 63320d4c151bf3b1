package dialect

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/rowstep/rowstep/internal/record"
)

// maxPrepared bounds the statements kept on a connection between transactions.
// An upsert has one for each set of columns that it changes.
const maxPrepared = 256

// statements are those that a connection has prepared, by their text and types.
type statements struct {
	byText map[string]*pgconn.StatementDescription
	stale  bool
}

func preparedOn(conn *pgconn.PgConn) *statements {
	const key = "rowstep"
	s, ok := conn.CustomData()[key].(*statements)
	if !ok {
		s = &statements{byText: map[string]*pgconn.StatementDescription{}}
		conn.CustomData()[key] = s
	}
	return s
}

func (s *statements) trim(ctx context.Context, conn *pgconn.PgConn) error {
	if !s.stale && len(s.byText) <= maxPrepared {
		return nil
	}
	for text, description := range s.byText {
		if err := conn.Deallocate(ctx, description.Name); err != nil {
			return err
		}
		delete(s.byText, text)
	}
	s.stale = false
	return nil
}

// prepare flushes only if the statement is new to the connection.
func (p *postgres) prepare(ctx context.Context, st *Stmt) (*pgconn.StatementDescription, error) {
	key := fmt.Sprint(st.SQL, st.Types)
	description := p.known.byText[key]
	if description != nil {
		return description, nil
	}
	if err := p.flush(ctx); err != nil {
		return nil, err
	}
	err := p.raw(func(conn *pgconn.PgConn) (err error) {
		description, err = prepareTyped(ctx, conn, st)
		return err
	})
	if err == nil {
		p.known.byText[key] = description
		return description, nil
	}
	e := classifyOwn(err)
	if e.Class == Violated { // by a constant in the statement, so by every row
		e.Class = Misconfigured
	}
	return nil, p.dropIfStale(e)
}

// prepareTyped lets the server infer the parameters' types, so that a text can
// go into a uuid or an enum, and states them only where it cannot.
func prepareTyped(ctx context.Context, conn *pgconn.PgConn, st *Stmt) (*pgconn.StatementDescription, error) {
	name := "rowstep_" + rand.Text()[:12] // unique also behind a connection pooler
	if len(st.Types) == 0 {
		return conn.Prepare(ctx, name, st.SQL, nil)
	}
	if err := conn.Exec(ctx, "SAVEPOINT rowstep_prepare").Close(); err != nil {
		return nil, err
	}
	for oids := make([]uint32, len(st.Types)); ; {
		description, err := conn.Prepare(ctx, name, st.SQL, oids)
		if err == nil && !widen(oids, st.Types, description.ParamOIDs) {
			return description, conn.Exec(ctx, "RELEASE rowstep_prepare").Close()
		}
		if err == nil {
			if err := conn.Deallocate(ctx, name); err != nil {
				return nil, err
			}
			continue
		}
		if !stateTypes(oids, st.Types, err) {
			return nil, err
		}
		if err := conn.Exec(ctx, "ROLLBACK TO rowstep_prepare").Close(); err != nil {
			return nil, err
		}
	}
}

var (
	paramNumber = regexp.MustCompile(`\$(\d+)`)
	typeOIDs    = map[record.Type]uint32{
		record.Integer: pgtype.Int8OID, record.Decimal: pgtype.NumericOID, record.Boolean: pgtype.BoolOID,
		record.Date: pgtype.DateOID, record.Datetime: pgtype.TimestamptzOID,
	}
)

// widen states the decimals that the server took for integers, as it does in
// :price * 2, and reports whether there were any.
func widen(oids []uint32, types []record.Type, inferred []uint32) (stated bool) {
	for i, typ := range types {
		if typ == record.Decimal && oids[i] == 0 && kindOf(inferred[i]) == Integer {
			oids[i], stated = pgtype.NumericOID, true
		}
	}
	return stated
}

// stateTypes fills in the types for want of which err arose, and reports whether
// there were any.
func stateTypes(oids []uint32, types []record.Type, err error) (stated bool) {
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return false
	}
	for i, typ := range types {
		oid := typeOIDs[typ]
		switch pgErr.Code {
		case "42P18": // indeterminate_datatype
			if paramIndex(pgErr.Message) != i {
				continue
			}
			if oid == 0 {
				oid = pgtype.TextOID
			}
		case "42725", "42804": // ambiguous_function, datatype_mismatch
			if typ == "" && pgErr.Code == "42725" { // an output in a sum
				oid = pgtype.NumericOID
			}
		default:
			return false
		}
		if oids[i] == 0 && oid != 0 {
			oids[i], stated = oid, true
		}
	}
	return stated
}

// paramIndex returns the parameter that a server's message names, from 0, or -1.
func paramIndex(message string) int {
	if m := paramNumber.FindStringSubmatch(message); m != nil {
		n, _ := strconv.Atoi(m[1])
		return n - 1
	}
	return -1
}
