package postgres

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

// A signature is the types of a statement's parameters.
type signature struct {
	stated   []uint32          // by rowstep; 0 leaves it to the server
	inferred []uint32          // all, as the server takes them
	columns  []*dialect.Column // what each takes, or nil for anything
}

// prepared is a statement that this transaction has prepared.
type prepared struct {
	name string
	*signature
}

func render(st *dialect.Stmt) string {
	return st.Form(traits, func() string {
		return st.Render(func(i int) string {
			placeholder := "$" + strconv.Itoa(i+1)
			switch typ := st.ParamType(i); {
			case st.Params[i].Ordered && typ == record.Decimal:
				return "CAST(" + placeholder + " AS numeric)"
			case st.Params[i].Ordered && typ == record.Integer:
				return "CAST(" + placeholder + " AS bigint)"
			}
			return placeholder
		})
	})
}

func (s *session) Send(
	ctx context.Context, st *dialect.Stmt, args []dialect.Value, owner int, sink dialect.Sink,
) error {
	if err := s.guardSequences(ctx, st); err != nil {
		return err
	}
	s.mayDefer = s.mayDefer || !st.Internal
	r := request{owner: owner, params: make([][]byte, len(args))}
	var columns []*dialect.Column
	if st.Internal || len(args) == 0 {
		r.sql = render(st)
	} else {
		p, err := s.prepare(ctx, st, owner)
		if err != nil {
			return err
		}
		r.name, columns = p.name, p.columns
	}
	if v := r.bind(args, columns); v != nil {
		if err := s.Flush(ctx); err != nil { // an earlier failure comes first
			return err
		}
		return r.blame(v.AsError())
	}
	r.deliver(sink, st.Stored != nil)
	s.queue(r)
	if st.ChangesSchema {
		s.db.signatures.Clear()
	}
	return s.flushIfFull(ctx)
}

// bind takes each value as its parameter's type does. columns may be nil.
func (r *request) bind(args []dialect.Value, columns []*dialect.Column) *dialect.Violation {
	size := 0
	for _, v := range args {
		size += len(v.Text)
	}
	text := make([]byte, 0, size+1)
	for i, v := range args {
		if columns != nil && columns[i] != nil {
			var misfit *dialect.Misfit
			if v, misfit = columns[i].Fit(v); misfit != nil {
				return &dialect.Violation{Rule: dialect.Unfit, Param: i, Misfit: misfit, Message: "a value " + misfit.Predicate}
			}
		}
		if v.Kind == dialect.Null {
			continue
		}
		if v.Kind == dialect.Blob {
			if r.formats == nil {
				r.formats = make([]int16, len(args))
			}
			r.formats[i] = pgtype.BinaryFormatCode
		}
		from := len(text)
		text = append(text, v.Plain().Text...)
		r.params[i] = text[from:]
	}
	return nil
}

func (r *request) deliver(sink dialect.Sink, stored bool) {
	if !sink.Wanted() {
		return
	}
	var names []string
	namesOf := func(fields []pgconn.FieldDescription) []string {
		for i := len(names); i < len(fields); i++ {
			names = append(names, fields[i].Name)
		}
		return names
	}
	if sink.Row != nil {
		r.row = func(fields []pgconn.FieldDescription, cells [][]byte) error {
			return sink.Row(namesOf(fields), decodeRow(fields, cells, stored))
		}
	}
	if sink.Done != nil {
		r.done = func(tag pgconn.CommandTag, fields []pgconn.FieldDescription) error {
			return sink.Done(namesOf(fields), int(tag.RowsAffected()))
		}
	}
}

var errRetyped = errors.New("the types of a statement's values have changed")

// prepare flushes only the first time that the process runs the statement.
func (s *session) prepare(ctx context.Context, st *dialect.Stmt, owner int) (*prepared, error) {
	if p := s.prepared[st]; p != nil {
		return p, nil
	}
	known, ok := s.db.signatures.Load(st)
	if !ok {
		learned, err := s.learn(ctx, st)
		if err != nil {
			return nil, err
		}
		known, _ = s.db.signatures.LoadOrStore(st, learned)
	}
	p := &prepared{name: "rowstep_" + rand.Text()[:12], signature: known.(*signature)}
	check := func(d *pgconn.StatementDescription) error {
		if !slices.Equal(d.ParamOIDs, p.inferred) {
			return dialect.NewError(dialect.Stale, errRetyped)
		}
		return nil
	}
	s.queue(request{kind: preparing, name: p.name, sql: render(st), types: p.stated, owner: owner, described: check})
	if s.prepared == nil {
		s.prepared = map[*dialect.Stmt]*prepared{}
	}
	s.prepared[st] = p
	s.statements = append(s.statements, p.name)
	return p, nil
}

func (s *session) Prepare(ctx context.Context, st *dialect.Stmt) error {
	_, err := s.learn(ctx, st)
	return err
}

// learn lets the server infer the parameters' types, so that a text can go into a uuid or
// an enum. It states them where the server cannot, or would take a number for something else.
func (s *session) learn(ctx context.Context, st *dialect.Stmt) (*signature, error) {
	if err := s.Flush(ctx); err != nil {
		return nil, err
	}
	stated := make([]uint32, len(st.Params))
	inferred, err := s.describeStatement(ctx, st, stated)
	for err != nil && stateMissing(stated, st, err) {
		inferred, err = s.describeStatement(ctx, st, stated)
	}
	if err != nil {
		return nil, err
	}
	for i := range stated {
		better := slices.Clone(stated)
		better[i] = numberType(st, i, inferred[i])
		if stated[i] != 0 || better[i] == 0 {
			continue
		}
		other, err := s.describeStatement(ctx, st, better)
		if err == nil {
			stated, inferred = better, other
		} else if dialect.Classify(err).Class != dialect.Misconfigured {
			return nil, err
		}
	}
	return s.signatureOf(ctx, stated, inferred)
}

// describeStatement leaves the transaction as it was, also if it fails.
func (s *session) describeStatement(
	ctx context.Context, st *dialect.Stmt, stated []uint32,
) (inferred []uint32, _ error) {
	described := func(d *pgconn.StatementDescription) error {
		inferred = d.ParamOIDs
		return nil
	}
	s.queue(request{kind: preparing, sql: render(st), types: stated, described: described})
	err := s.try(ctx)
	return inferred, err
}

// try runs what is queued under a savepoint, which it then rolls back to.
func (s *session) try(ctx context.Context) error {
	s.requests = slices.Insert(s.requests, 0, request{sql: "SAVEPOINT rowstep_try"})
	var failure error
	for range 2 { // after a failure the server passes over these
		s.command("ROLLBACK TO SAVEPOINT rowstep_try")
		s.command("RELEASE SAVEPOINT rowstep_try")
		err := s.run(ctx)
		if err == nil {
			break
		}
		failure = cmp.Or(failure, err)
	}
	return failure
}

// numberType returns the type to state for a number that the server would take for a text,
// as in GREATEST(:a, :b), for an integer, as in :price * 2, or read by its locale. Otherwise it returns 0.
func numberType(st *dialect.Stmt, i int, inferred uint32) uint32 {
	switch typ := st.ParamType(i); {
	case inferred == pgtype.TextOID && !st.Params[i].Textual && (typ == record.Decimal || typ == record.Integer):
		return typeOIDs[typ]
	case kindOf(inferred) == dialect.Integer && typ == record.Decimal, inferred == moneyOID:
		return pgtype.NumericOID
	}
	return 0
}

var typeOIDs = map[record.Type]uint32{
	record.Integer: pgtype.Int8OID, record.Decimal: pgtype.NumericOID, record.Boolean: pgtype.BoolOID,
	record.Date: pgtype.DateOID, record.Datetime: pgtype.TimestamptzOID,
}

// stateMissing fills in the types for want of which err arose, and reports whether there were any.
func stateMissing(stated []uint32, st *dialect.Stmt, err error) (found bool) {
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return false
	}
	for i := range stated {
		oid := typeOIDs[st.ParamType(i)]
		switch pgErr.Code {
		case "42P18": // indeterminate_datatype
			if paramIndex(pgErr.Message) != i {
				continue
			}
			oid = cmp.Or(oid, pgtype.TextOID)
		case "42725": // ambiguous_function
			if st.Types != nil && st.Types[i] == "" && st.Params[i].Column == "" { // an output in a sum
				oid = pgtype.NumericOID
			}
		case "42804", "42883": // datatype_mismatch, undefined_function
		default:
			return false
		}
		if stated[i] == 0 && oid != 0 {
			stated[i], found = oid, true
		}
	}
	return found
}
