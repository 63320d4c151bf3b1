package importer

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/rowstep/rowstep/internal/plan"
)

// ErrSkip is what a step returns for a row that does not concern it. The row
// goes on to the next step, and a revert has nothing to undo.
var ErrSkip = plan.ErrSkip

// Reject fails the row at once, with a message for the sheet's author.
// Summaries group rejections by their format.
func Reject(format string, args ...any) error { return RejectColumn("", format, args...) }

// RejectColumn is [Reject], and marks the named column's cell in the results.
func RejectColumn(column, format string, args ...any) error {
	r := &plan.Rejection{Message: fmt.Sprintf(format, args...), Column: column}
	if cause := verbs.ReplaceAllString(format, "…"); strings.Trim(cause, "…: ") != "" {
		r.Cause = strings.ReplaceAll(cause, "%%", "%")
	}
	return r
}

var verbs = regexp.MustCompile(`%[-+#0-9.*\[\]]*[a-zA-Z]`)

// Unavailable reports that the step's target is down or busy. The import waits
// with back-off, at least retryAfter, and goes on by itself; no attempt is
// spent. The status shows err, so keep secrets out of it.
func Unavailable(err error, retryAfter time.Duration) error {
	return &plan.Halt{Kind: plan.Unavailable, Err: err, After: retryAfter}
}

// Misconfigured reports a fault that every row would meet and that needs a
// person, such as a missing table or refused credentials. The import pauses
// with err as its reason; no attempt is spent.
func Misconfigured(err error) error { return &plan.Halt{Kind: plan.Misconfigured, Err: err} }
