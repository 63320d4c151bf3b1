package workflow

import (
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/rowstep/rowstep/internal/engine/tracker"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/report"
	"github.com/rowstep/rowstep/internal/wording"
)

// The kinds of error that a caller may want to tell apart, with [errors.Is].
// Each comes with a message for a person.
var (
	// ErrNotFound means that there is no such import, row or dead letter.
	ErrNotFound = errors.New("not found")
	// ErrConflict means that the import's state forbids the call, or that an
	// upload's key was used for another file.
	ErrConflict = errors.New("conflict")
	// ErrInvalidOption means that an option is wrong whatever the file holds.
	ErrInvalidOption = errors.New("invalid option")
	// ErrInvalidFile means that the file as a whole cannot be read for this importer.
	ErrInvalidFile = errors.New("invalid file")
	// ErrTooLarge means that the file is past a stated limit.
	ErrTooLarge = errors.New("too large")
	// ErrUnavailable means that the importer's Validate could not reach what it needs.
	// Nothing was imported; try again.
	ErrUnavailable = errors.New("unavailable")
)

// A Problem is why a row was not imported or a file was refused, in a form from
// which a program can make its own wording. docs/errors.md lists the codes.
type Problem struct {
	Code    string            `json:"code"`             // such as "not_a_number"; a code keeps its meaning
	Column  string            `json:"column,omitempty"` // the name of the column at fault
	Message string            `json:"message"`
	Values  map[string]string `json:"values,omitempty"` // the particulars, by name
}

// ProblemOf returns the code and the values of an error. Every [ErrInvalidFile]
// and [ErrTooLarge] has a code; for an error that has none, Code is "".
func ProblemOf(err error) Problem {
	if err == nil {
		return Problem{}
	}
	facts := wording.FactsOf(err)
	return Problem{Code: string(facts.Code), Message: err.Error(), Values: maps.Clone(facts.Values)}
}

// NoUndoError is the [ErrConflict] that [Client.Revert] returns, without Force, when
// it could not take back all that the steps have done.
type NoUndoError struct {
	Steps []string
	// CutOff means that the step has an undo, but that a crash has lost the outcomes of its
	// last calls. Once the import has been resumed or retried, it can be reverted whole.
	CutOff bool
}

func (e *NoUndoError) Error() string {
	steps := strings.Join(e.Steps, ", ")
	if e.CutOff {
		return "step " + steps + " was cut off before its last calls were recorded, so a revert would miss them; " +
			"let the import finish first"
	}
	return "these steps have no undo, so what they did would stay: " + steps
}

// Is reports that the error is an [ErrConflict].
func (e *NoUndoError) Is(target error) bool { return target == ErrConflict }

// kindError gives an error a kind without changing its text.
type kindError struct {
	error
	kind error
}

func (e kindError) Unwrap() []error { return []error{e.error, e.kind} }

func errorf(kind error, format string, args ...any) error {
	return kindError{fmt.Errorf(format, args...), kind}
}

// explain turns the tracker's answers about an import into this package's errors.
func explain(id string, err error) error {
	if errors.Is(err, tracker.ErrGone) {
		return errorf(ErrNotFound, "there is no import %s; it may have expired or been deleted", id)
	}
	if tracker.IsFull(err) {
		return tracker.ErrFull
	}
	if _, ok := errors.AsType[*report.NoRowError](err); ok {
		return kindError{err, ErrNotFound}
	}
	for _, unusable := range []error{tracker.ErrElsewhere, tracker.ErrDamaged, record.ErrNewerFormat} {
		if errors.Is(err, unusable) {
			return kindError{err, ErrConflict}
		}
	}
	if conflict, ok := errors.AsType[*tracker.ConflictError](err); ok {
		return errorf(ErrConflict, "import %s is %s", id, conflict.State)
	}
	return err
}
