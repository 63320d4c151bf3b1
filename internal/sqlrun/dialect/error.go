package dialect

import (
	"errors"
	"fmt"
)

// Errors that end a transaction, or keep it from starting.
var (
	ErrStopped = errors.New("stopped while waiting for the database")
	// ErrLost is wrapped by the error of [Tx.Rewind] if the statement that failed took
	// the transaction with it. That statement's error stands.
	ErrLost = errors.New("the database ended the transaction")
	// ErrWouldCommit is wrapped by the error of a statement that a dry run cannot take back.
	ErrWouldCommit = errors.New("the database would commit it")
	// ErrBlocking is wrapped by an error of the class Misconfigured.
	ErrBlocking = fmt.Errorf("the dry run gave up, because it had blocked another session of the database for %s; "+
		"nothing was changed. Try it with fewer rows, on a copy, or at a quieter time", BlockingLimit)
)

// Class says whose fault an error is, and so what to do about it.
type Class int

// The classes.
const (
	Unknown  Class = iota
	Violated       // the values break a rule of the database
	// Doubtful is Violated if other rows pass the same statement, and otherwise Misconfigured.
	Doubtful
	Refused       // by a Sink
	TimedOut      // the statement ran for too long
	Deadlocked    // the transaction must start again
	Locked        // another transaction kept a lock for too long
	Stale         // the schema has changed; the transaction may work if it starts again
	Down          // the database cannot be reached, or cannot write for now
	Misconfigured // every row would fail, until a person acts
)

// NoOwner is the owner of a statement that serves nothing in particular. The
// caller's own owners are greater.
const NoOwner = 0

// Unplaced stands for a row or a parameter that is not known.
const Unplaced = -1

// Error is a classified error.
type Error struct {
	Class Class
	Owner int // of the statement that failed
	// Row is the row at fault among those of a set, or Unplaced. It is always known
	// for a set of one.
	Row       int
	Violation *Violation // for the classes Violated and Doubtful
	Err       error
}

// NewError returns an error with no owner and no row.
func NewError(class Class, err error) *Error { return &Error{Class: class, Row: Unplaced, Err: err} }

// Misconfiguredf is [fmt.Errorf] for an error of the class Misconfigured.
func Misconfiguredf(format string, args ...any) *Error {
	return NewError(Misconfigured, fmt.Errorf(format, args...))
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// Reword returns an error with a plainer message, and the driver's error in its chain.
func Reword(err error, message string) error { return &reworded{message: message, cause: err} }

type reworded struct {
	message string
	cause   error
}

func (r *reworded) Error() string { return r.message }
func (r *reworded) Unwrap() error { return r.cause }

// Classify finds the [*Error] in err's chain. Any other error is Unknown.
func Classify(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	return NewError(Unknown, err)
}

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
	Unfit      // a value does not suit its type
	Suppressed // a policy, a rule or a trigger passed over the write without an error
)

// Violation is what the database tells of a broken rule. Most fields are optional.
type Violation struct {
	Rule       Rule
	Message    string
	Table      string
	Other      string // the table at the other end of a foreign key
	Constraint string // see [Table.Check]
	Columns    []string
	Values     string  // of Columns, as the database spells them
	Param      int     // the parameter of a [Stmt] that is at fault, from 0, or Unplaced
	Misfit     *Misfit // for Unfit, if rowstep itself refused the value
}

// AsError returns v as an error of the class Violated.
func (v *Violation) AsError() *Error {
	return &Error{Class: Violated, Row: Unplaced, Violation: v, Err: errors.New(v.Message)}
}
