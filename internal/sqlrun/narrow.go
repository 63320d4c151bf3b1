package sqlrun

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

const (
	// The most records in a chunk, when they go in sets and when they do not.
	largestSet, longestSeries = 1 << 15, 512
	// A set for a database nearby has no more than nearbySet records, which the processor's caches hold.
	nearbySet = 2048
	// On their way records take several times their own memory, and more for each cell, so a set is kept to these.
	chunkBytes, chunkCells = 2 << 20, 1 << 16
	// fewestForItem is how many records an item settles however late it is, so that a
	// busy machine does not cut a short file into pieces.
	fewestForItem = 32
	// recordCost is about what a database takes for a simple record.
	recordCost = 20 * time.Microsecond
	// maxUndecided is how many records may meet an error that could be the statement's,
	// with none passing, before the statement gets the blame.
	maxUndecided = 32
)

// narrower cuts a transaction's records into chunks, and a chunk that fails into smaller ones.
// The others of such a chunk run again, but nothing before it does.
type narrower struct {
	*chunk
	todo            []int
	size            int
	suspect         int // a call that runs alone, after those before it; or -1
	settled, failed int
	// undecided has failures that are the records' if others pass the same action.
	undecided []undecided
}

type undecided struct {
	call    int
	passed  *importFlag // of the action, or else of the step
	verdict error
	cause   error
}

func (p *program) work(ctx context.Context, run *itemRun) error {
	todo := run.todo()
	if len(todo) == 0 {
		return nil
	}
	c, err := p.newChunk(ctx, run)
	if err != nil {
		return err
	}
	if run.Import.Plan.AroundSave != nil && !run.Undo && !run.Step.Once {
		return Func(c.saveOne).work(ctx, run)
	}
	n := &narrower{chunk: c, todo: todo, suspect: -1}
	n.size = n.bestSize()
	mayBeSlow := func(tg *target) bool { return tg == nil || !tg.table.Plain }
	if !c.passed.in(c.Import) && slices.ContainsFunc(c.targets, mayBeSlow) {
		n.size = min(n.size, longestSeries)
	}
	for len(n.todo) > 0 && len(n.undecided) < maxUndecided {
		if n.mustPause() {
			run.crowded = c.tx.Crowded()
			break
		}
		if err := n.runNext(ctx); err != nil {
			return err
		}
		if err := n.decide(false); err != nil {
			return err
		}
	}
	c.scratch.reset()
	scratches.Put(c.scratch) // not after an error, when statements that refer to it may still be queued
	return n.decide(true)
}

// mustPause reports whether to leave the other records to a later transaction.
func (n *narrower) mustPause() bool {
	return n.settled > 0 && (n.stopped() || n.tx.Crowded()) || n.settled >= fewestForItem && n.overdue()
}

func (n *narrower) runNext(ctx context.Context) error {
	calls := n.todo[:min(n.size, len(n.todo))]
	if at := slices.Index(calls, n.suspect); at >= 0 {
		calls = calls[:max(at, 1)]
	}
	n.isSuspect = len(calls) == 1 && calls[0] == n.suspect
	err := n.try(ctx, calls)
	if err != nil {
		return n.narrow(ctx, err)
	}
	n.todo = n.todo[len(calls):]
	n.settled += len(calls)
	if n.scanning > 0 {
		n.program.scans.Store(true)
	}
	if n.failed > 0 || n.rowByRow {
		n.size = min(2*n.size, n.bestSize())
	} else {
		n.size = n.bestSize()
	}
	return nil
}

// bestSize weighs the cost of a chunk against the work that a failure wastes.
func (n *narrower) bestSize() int {
	if n.failed == 0 {
		return n.maxSize()
	}
	chunkCost := max(5, float64(n.roundTrip/recordCost)) // in records
	return min(n.maxSize(), int(math.Sqrt(2*chunkCost*float64(n.settled)/float64(n.failed))))
}

// maxSize keeps a set small, unless each chunk has a cost of its own: long round trips, a table
// to read, the same names to look up, or in a dry run a subtransaction that lasts.
func (n *narrower) maxSize() int {
	const roomier = 4
	fitting := max(1, min(chunkBytes/max(1, n.RecordBytes), chunkCells/max(1, len(n.Import.Plan.Columns))))
	switch {
	case !n.inSets:
		return min(fitting, longestSeries)
	case n.program.scans.Load() || n.Import.DryRun != nil:
		return min(roomier*fitting, largestSet)
	case slices.ContainsFunc(n.targets, func(tg *target) bool { return tg != nil && tg.finders != nil }):
		return min(fitting, largestSet)
	}
	return min(fitting, max(nearbySet, int(n.roundTrip/time.Microsecond)), largestSet)
}

// narrow takes back a chunk that failed, settles the records that are sure to be at
// fault, and arranges the next chunk so that it tells more.
func (n *narrower) narrow(ctx context.Context, cause error) error {
	e := dialect.Classify(cause)
	fromDatabase := !errors.Is(cause, errTakeBack)
	if fromDatabase && !n.mayBeRecords(ctx, e, cause) {
		return cause
	}
	lost := n.tx.Rewind(ctx)
	if lost != nil && !errors.Is(lost, dialect.ErrLost) {
		return lost
	}
	switch {
	case !fromDatabase:
		n.settleFailures()
	case n.guessed:
		n.lookFirst = true
		for _, a := range n.program.actions {
			a.newKeys.Store(0)
		}
	default:
		if err := n.trace(ctx, e, lost == nil); err != nil {
			return err
		}
	}
	if lost != nil {
		return errStartOver
	}
	return nil
}

// trace finds the record for which the database raised an error, or else prepares to find it.
func (n *narrower) trace(ctx context.Context, e *dialect.Error, canAsk bool) error {
	from := n.originOf(e)
	if from.write != nil && e.Class == dialect.Violated {
		wasSifting := from.action.chunksToSift.Swap(chunksToSift) > 0
		n.violations++
		if n.violations == 1 || !wasSifting && n.violations <= len(n.program.actions) {
			return nil // the next try checks the rows first, and so finds all such at once
		}
	}
	switch {
	case from.member == nil && len(n.members) == 1 && n.rowByRow:
		from.member = &n.members[0]
	case from.member == nil:
		if n.rowByRow || e.Class == dialect.TimedOut {
			n.size = max(len(n.members)/4, 1)
		}
		if !canAsk && n.rowByRow { // the next transaction would begin with the same size
			return e
		}
		n.rowByRow = true
		n.size = min(n.size, longestSeries)
		return nil
	}
	verdict := n.verdict(ctx, e, &from, canAsk)
	if e.Class == dialect.Doubtful && !namesAValue(e.Violation) && from.member.call.Rejections == 0 {
		passed := n.passed
		if from.action != nil && len(n.program.actions) > 1 {
			passed = &from.action.passed
		}
		n.undecided = append(n.undecided, undecided{from.member.index, passed, verdict, e})
		n.drop(1, func(call int) bool { return call == from.member.index })
		return nil
	}
	how := n.certaintyOf(e, &from)
	if !canAsk {
		how = proven
	}
	from.member.writes++
	from.member.fail(verdict, how)
	n.failed++
	n.settleFailures()
	n.size = max(min(n.size, n.bestSize()), 1)
	return nil
}

// settleFailures gives an outcome to the members that would also have failed if each
// had run after those before it. The first of the others becomes the suspect.
func (n *narrower) settleFailures() {
	// Until one that wrote has failed, each has met only what stays, if they ran in order.
	sawOnlyWhatStays := !n.inSets || len(n.program.actions) == 1 || len(n.members) == 1
	settled, suspect := 0, -1
	for i := range n.members {
		switch m := &n.members[i]; {
		case m.failure == nil:
			continue
		case m.failure.certainty == proven, m.failure.certainty == contingent && sawOnlyWhatStays:
			n.Outcomes[m.index] = m.call.Outcome(m.failure.err)
			settled++
		case suspect < 0:
			suspect = m.index
		}
		sawOnlyWhatStays = sawOnlyWhatStays && n.members[i].writes == 0 && suspect < 0
	}
	if settled == 0 {
		n.suspect = suspect
	}
	n.drop(settled, func(call int) bool { return n.Outcomes[call].State != outcome.None })
}

func (n *narrower) drop(count int, which func(call int) bool) {
	n.todo = slices.DeleteFunc(n.todo, which)
	n.settled += count
}

// decide settles the undecided failures of actions that other records have passed. At
// the end, any that is left is the statement's.
func (n *narrower) decide(atEnd bool) error {
	n.undecided = slices.DeleteFunc(n.undecided, func(u undecided) bool {
		passed := u.passed.in(n.Import)
		if passed {
			n.Outcomes[u.call] = n.Calls[u.call].Outcome(u.verdict)
		}
		return passed
	})
	if atEnd && len(n.undecided) > 0 && (len(n.todo) == 0 || len(n.undecided) == n.settled) {
		return n.undecided[0].cause
	}
	return nil
}
