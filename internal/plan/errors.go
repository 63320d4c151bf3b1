package plan

import (
	"errors"
	"fmt"
	"time"

	"github.com/rowstep/rowstep/internal/wording"
)

// ErrSkip is a step's "nothing to do for this record".
var ErrSkip = errors.New("the step does not concern this row")

// A Rejection fails a record at once.
type Rejection struct {
	Message string
	Cause   string        // Message without the particulars; optional
	Column  string        // the name of the column at fault; optional
	Facts   wording.Facts // optional
}

func (r *Rejection) Error() string { return r.Message }

// Rejections takes apart the error of a validate hook, which may be joined.
func Rejections(err error) []*Rejection {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		var all []*Rejection
		for _, part := range joined.Unwrap() {
			all = append(all, Rejections(part)...)
		}
		return all
	}
	r := Rejection{}
	if inner, ok := errors.AsType[*Rejection](err); ok {
		r = *inner
	}
	r.Message = err.Error()
	if r.Facts.Code == "" {
		r.Facts = wording.FactsOf(err)
	}
	if r.Facts.Code == "" {
		r.Facts.Code = codeRejected
	}
	return []*Rejection{&r}
}

// HaltKind says why an import cannot go on for now.
type HaltKind int

// The kinds of halt. None spends an attempt.
const (
	Unavailable   HaltKind = iota // wait with back-off, then go on
	Misconfigured                 // pause until someone resumes
	RateLimited                   // wait for exactly After
)

// A Halt is trouble that is no row's fault. Its text is stored and shown.
type Halt struct {
	Kind  HaltKind
	Err   error
	After time.Duration // the least time to wait; optional
}

func (h *Halt) Error() string {
	if h.Err == nil {
		return "no reason given"
	}
	return h.Err.Error()
}

func (h *Halt) Unwrap() error { return h.Err }

// A DeclarationError is a mistake in an importer. Its fields let a YAML loader
// point at the place.
type DeclarationError struct {
	Column  string // the column at fault, if any
	Step    string // the step at fault, if any
	Setting string // the setting at fault, spelled as its YAML key; optional
	Err     error
}

func (e *DeclarationError) Error() string {
	text := e.Err.Error()
	if e.Setting != "" {
		text = e.Setting + ": " + text
	}
	switch {
	case e.Column != "":
		return fmt.Sprintf("column %q: %s", e.Column, text)
	case e.Step != "":
		return fmt.Sprintf("step %q: %s", e.Step, text)
	}
	return text
}

func (e *DeclarationError) Unwrap() error { return e.Err }
