package plan

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/rowstep/rowstep/internal/outcome"
)

// Defaults for a step's limits.
const (
	DefaultAttempts = 5
	DefaultBackoff  = time.Second
	DefaultTimeout  = time.Minute
)

// A Runner is the one interface between the engine and a step: it fills in
// it.Outcomes for it.Calls. Nothing it wrote counts until it returns.
//
// A call left without an outcome runs again later and spends no attempt, so a
// runner may stop early, but each run must settle at least one call unless it
// was asked to stop or returns an error. After a [*Halt] the outcomes stand and
// the other calls wait. Any other error is an attempt spent by every call that
// has no outcome.
//
// The runner enforces Step.Timeout; [Item.Each] does that for it. ctx is
// canceled when the lease is lost or a shutdown can wait no longer.
type Runner func(ctx context.Context, it *Item) error

// Step is one step of a plan.
type Step struct {
	Name        string
	Attempts    int
	Backoff     time.Duration // before the second attempt; doubles from there
	Timeout     time.Duration // per record
	Concurrency int           // items of one import out at once; 0 is no limit
	ItemSize    int           // records per item; 0 adapts
	Rate        Rate
	DryRun      bool // it may run in a dry run

	// Once means that the runners get one call in each pass, for the import's
	// [Import.StandIn]. Its outcome counts for all rows, and its failure fails the import.
	Once bool
	// Ordered means that a record runs after the records that it names have succeeded in this step.
	Ordered bool
	// BulkSize, if above zero, makes one call to the target of the batch's records whose
	// Index / BulkSize agree. No item holds a part of such a block, so a call that is
	// sent again has the same records.
	BulkSize int

	Run  Runner
	Undo Runner // nil if the step cannot be undone

	// The rest is for actions to set when they are bound.

	// SelfPaced means that the runners call Item.Pace before each request. For
	// other steps with a Rate, the engine paces and passes one record at a time.
	SelfPaced bool
	// Quick means that a record adds little to the time of an item, so the first items may be large.
	Quick bool
	// Serial, if set, reports whether the step's target takes one item at a time.
	// Such a step gets few items at once, and large ones.
	Serial func() bool
	// Purge removes what the step keeps about an import outside Redis, its
	// ledger. Undo of such a step is also called for records that the tracker
	// never heard back about, and skips those that its ledger lacks.
	Purge func(ctx context.Context, imp *Import) error
	// AfterRevert runs when all steps have been undone, at least once, and removes what
	// belongs to the import rather than to one record. It may return a [*Halt].
	AfterRevert func(ctx context.Context, imp *Import, pass int) ([]outcome.Amount, error)
	// Retires means that this Once step acts on the stored rows that [Item.Named] lacks.
	Retires bool
	// RetiresWithin names the parameters that choose among which stored rows it does so.
	RetiresWithin []string
	// Overwrites means that the step replaces what an earlier import stored.
	Overwrites bool
	// Key has the indexes of the columns whose values pick the stored row that the step overwrites.
	Key []int
	// Adds means that the step adds to what is stored, even for a record that it has had before.
	Adds bool
	// Idle, if set, returns a column for lack of which the step has nothing at all
	// to do in that import, or "" if it has something to do.
	Idle func(imp *Import) (absent string)
	// Definition changes when what a YAML step does changes, and not with its limits
	// or the file's layout. It is "" for a Go step.
	Definition string
	// Outputs names the outputs that the step sets, so that later actions can
	// check their references. AnyOutputs means they cannot be known beforehand.
	Outputs    []string
	AnyOutputs bool
}

// Rate is a limit of Count calls in Per. The zero value is no limit.
type Rate struct {
	Count int
	Per   time.Duration
}

var ratePattern = regexp.MustCompile(`^(\d+) */ *(\d*)(ms|s|m|h)$`)

// ParseRate reads "20/s", "100/m" or "5/10s".
func ParseRate(text string) (Rate, error) {
	if text == "" {
		return Rate{}, nil
	}
	if m := ratePattern.FindStringSubmatch(strings.TrimSpace(text)); m != nil {
		count, _ := strconv.Atoi(m[1])
		if m[2] == "" {
			m[2] = "1"
		}
		if per, _ := time.ParseDuration(m[2] + m[3]); count > 0 && per > 0 {
			return Rate{count, per}, nil
		}
	}
	return Rate{}, fmt.Errorf("%q is not a rate such as 20/s, 100/m or 5/10s", text)
}
