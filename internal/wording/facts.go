package wording

import (
	"errors"
	"fmt"
)

// A Code names a kind of row error or file error, such as "not_a_number". Codes
// are promised to users: one is never renamed, and docs/errors.md lists them all.
// Each is a constant of this type in the package that reports it.
type Code string

// Facts say for a program what a message says for a person, so that a service
// can word the message itself.
type Facts struct {
	Code   Code
	Values map[string]string // the particulars by name, such as "value" and "column"
}

// With returns the code with its particulars, given as names and values in turn.
func (c Code) With(namesAndValues ...string) Facts {
	facts := Facts{Code: c}
	if len(namesAndValues) > 0 {
		facts.Values = make(map[string]string, len(namesAndValues)/2)
	}
	for i := 0; i+1 < len(namesAndValues); i += 2 {
		facts.Values[namesAndValues[i]] = namesAndValues[i+1]
	}
	return facts
}

// Errorf is [fmt.Errorf] for an error from which [FactsOf] recovers f.
func (f Facts) Errorf(format string, args ...any) error {
	return &factualError{facts: f, err: fmt.Errorf(format, args...)}
}

type factualError struct {
	facts Facts
	err   error
}

func (e *factualError) Error() string { return e.err.Error() }
func (e *factualError) Unwrap() error { return e.err }

// FactsOf returns the outermost facts in err's chain, or the zero value.
func FactsOf(err error) Facts {
	if e, ok := errors.AsType[*factualError](err); ok {
		return e.facts
	}
	return Facts{}
}
