package dialect

import (
	"crypto/tls"
	"errors"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/rowstep/rowstep/internal/sqlrun/sqltext"
)

// Class says whose fault an error is, and so what to do about it.
type Class int

// The classes.
const (
	Unknown       Class = iota
	Violated            // the values break a rule of the database
	Refused             // by a Sink
	TimedOut            // the statement ran for too long
	Deadlocked          // the transaction must start again
	Locked              // another transaction kept a lock for too long
	Stale               // a prepared statement is older than the schema
	Down                // the database cannot be reached, or cannot write for now
	Misconfigured       // every row would fail, until a person acts
)

// Error is a classified error.
type Error struct {
	Class     Class
	Owner     int        // of the statement that failed
	Violation *Violation // for the class Violated
	Err       error

	sqliteCode int
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// Rule is a kind of constraint.
type Rule int

// The rules.
const (
	Raised     Rule = iota // by a trigger, or a rule with no more to say than its message
	Unique                 // the values are taken
	ForeignKey             // the values name no row of Other
	Referenced             // Other still names the row
	NotNull
	Check
	Unfit // a value does not suit its type
)

// Violation is what the database tells of a broken rule. Most fields are optional.
type Violation struct {
	Rule       Rule
	Message    string
	Table      string
	Other      string // the table at the other end of a foreign key
	Constraint string
	Columns    []string
	Values     string // of Columns, as the database spells them
	Param      int    // the parameter at fault, from 0, or -1
}

// Classify finds a driver's error in err's chain. Other errors are Unknown.
func Classify(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	e := &Error{Owner: NoOwner, Err: err}
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		classifyPostgres(e, pgErr)
	} else if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok && isConnectError(err) {
		e.Class = Misconfigured
	} else if coded, ok := errors.AsType[sqliteErr](err); ok && sqliteMessage.MatchString(coded.Error()) {
		classifySQLite(e, coded)
	}
	return e
}

func isConnectError(err error) bool {
	_, ok := errors.AsType[*pgconn.ConnectError](err)
	return ok
}

var (
	// postgresClasses is by SQLSTATE, or else by its first two characters.
	postgresClasses = map[string]Class{
		"21": Violated, "22": Violated, "23": Violated, "44": Violated, "54000": Violated, "P0": Violated,
		"57014": TimedOut, "40": Deadlocked, "55P03": Locked, "26000": Stale,
		"08": Down, "53": Down, "57": Down, "58": Down, "25P03": Down, "25P04": Down, "25006": Down,
		"0A": Misconfigured, "25001": Misconfigured, "28": Misconfigured, "2B": Misconfigured, "2D": Misconfigured,
		"3D": Misconfigured, "3F": Misconfigured, "42": Misconfigured, "55000": Misconfigured,
	}
	postgresRules = map[string]Rule{"23505": Unique, "23503": ForeignKey, "23001": Referenced, "23502": NotNull, "23514": Check}

	keyDetail  = regexp.MustCompile(`(?s)\((.+?)\)=\((.*)\)`)
	lastQuoted = regexp.MustCompile(`"([^"]+)"[^"]*$`)
)

func classifyPostgres(e *Error, pgErr *pgconn.PgError) {
	family := pgErr.Code[:min(2, len(pgErr.Code))]
	var ok bool
	if e.Class, ok = postgresClasses[pgErr.Code]; !ok {
		e.Class = postgresClasses[family]
	}
	switch {
	case pgErr.Routine == "RevalidateCachedQuery":
		e.Class = Stale
	case pgErr.Routine == "ExecWithCheckOptions", e.Class == Unknown && pgErr.Routine == "exec_stmt_raise":
		e.Class = Violated // row-level security, or a trigger's own code
	}
	if e.Class != Violated {
		if e.Err == error(pgErr) { //nolint:errorlint // a wrapper's own words are kept
			e.Err = errors.New(strings.TrimSuffix(pgErr.Message+"; "+pgErr.Hint, "; "))
		}
		return
	}
	v := &Violation{
		Rule: postgresRules[pgErr.Code], Message: pgErr.Message, Table: pgErr.TableName, Constraint: pgErr.ConstraintName, Param: -1,
	}
	if family == "22" {
		v.Rule, v.Param = Unfit, paramIndex(pgErr.Where)
	}
	if pgErr.ColumnName != "" {
		v.Columns = []string{pgErr.ColumnName}
	}
	if m := keyDetail.FindStringSubmatch(pgErr.Detail); m != nil && (v.Rule == Unique || v.Rule == ForeignKey) {
		for column := range strings.SplitSeq(m[1], ", ") {
			v.Columns = append(v.Columns, sqltext.SplitName(column)[0])
		}
		v.Values = m[2]
	}
	if m := lastQuoted.FindStringSubmatch(pgErr.Detail); m != nil && (v.Rule == ForeignKey || v.Rule == Referenced) {
		if v.Other = m[1]; strings.HasPrefix(pgErr.Message, "update or delete") {
			v.Rule = Referenced
		}
	}
	e.Violation = v
}

type sqliteErr interface {
	error
	Code() int
}

const sqliteError = 1 // SQLITE_ERROR, which covers both the statement and its values

var (
	// sqliteClasses is by primary result code.
	sqliteClasses = map[int]Class{
		18: Violated, 19: Violated, 20: Violated, // TOOBIG, CONSTRAINT, MISMATCH
		5: Locked, 6: Locked, 15: Locked, // BUSY, LOCKED, PROTOCOL
		7: Down, 10: Down, 13: Down, // NOMEM, IOERR, FULL
		sqliteError: Misconfigured, 3: Misconfigured, 8: Misconfigured, // PERM, READONLY
		11: Misconfigured, 14: Misconfigured, 26: Misconfigured, // CORRUPT, CANTOPEN, NOTADB
	}
	// sqliteRules is by extended result code.
	sqliteRules = map[int]Rule{275: Check, 787: ForeignKey, 1299: NotNull, 1555: Unique, 2067: Unique, 2579: Unique, 20: Unfit, 3091: Unfit}

	sqliteMessage = regexp.MustCompile(`(?s)^(?:[^:]+: )?(.*) \(\d+\)(?: \(SQLITE_BUSY\))?$`)
	schemaFault   = regexp.MustCompile(`no such |has no column|mismatch|transaction|already exists|duplicate column|Cannot add`)
	typedColumn   = regexp.MustCompile(` column (\S+\.\S+)$`)
)

func classifySQLite(e *Error, coded sqliteErr) {
	message := sqliteMessage.FindStringSubmatch(coded.Error())[1]
	e.sqliteCode, e.Class = coded.Code(), sqliteClasses[coded.Code()&0xff]
	if e.Class == Locked {
		e.Err = errors.New("another connection is using the database")
	} else if e.Err == error(coded) { //nolint:errorlint // a wrapper's own words are kept
		e.Err = errors.New(message)
	}
	if e.Class != Violated {
		return
	}
	v := &Violation{Rule: sqliteRules[coded.Code()], Message: message, Param: -1}
	_, subject, _ := strings.Cut(message, "constraint failed: ")
	if m := typedColumn.FindStringSubmatch(message); m != nil && v.Rule == Unfit {
		subject = m[1]
	}
	switch {
	case message == "FOREIGN KEY constraint failed": // RESTRICT has a trigger's code
		v.Rule = ForeignKey
	case v.Rule == Check || strings.HasPrefix(subject, "index "):
		v.Constraint = subject
	case v.Rule != Raised && subject != "":
		for name := range strings.SplitSeq(subject, ", ") {
			table, column, _ := strings.Cut(name, ".")
			v.Table, v.Columns = table, append(v.Columns, column)
		}
	}
	e.Violation = v
}
