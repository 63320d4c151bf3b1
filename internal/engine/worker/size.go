package worker

import (
	"cmp"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rowstep/rowstep/internal/engine/tracker"
	"github.com/rowstep/rowstep/internal/record"
)

const (
	// An item should hold at least leastWork: long enough that its fixed costs vanish,
	// short enough that other imports get a turn. Where the fixed costs are high, as with
	// a distant database or Redis, it holds workPerOverhead times those, up to mostWork.
	leastWork       = 100 * time.Millisecond
	mostWork        = 2 * time.Second
	workPerOverhead = 4
	// roundTripsPerItem is how often an item waits for Redis.
	roundTripsPerItem = 6

	// firstItemSize holds until a step's speed is known. A slow step hands most of
	// such an item back.
	firstItemSize      = 32
	firstQuickItemSize = 4096
	leastQuickItemSize = 128 // so that a short file is spread too
	// mostGrowth is how many times larger than one that was measured an item may be.
	mostGrowth = 16

	// itemBytes bounds the memory of an item's records, each of which takes callBytes
	// besides its values. maxPagedItem bounds the time that it takes to find a poison row.
	itemBytes    = 5 << 20
	callBytes    = 600
	maxPagedItem = 8 * record.PageSize

	// Of a serial step, one item works while the next is loaded. They may be that
	// much larger than others, which spares the target most of its commits.
	serialItems = 2
	serialScale = 2
	// A quick step with items of busyItemBytes is bound by the processors. More than itemsPerCore at once
	// would only take memory, and be in each other's way. Each distancePerItem of waiting makes room for
	// another, if the records are light: large ones take too much memory on their way.
	busyItemBytes   = 400 << 10
	itemsPerCore    = 2
	distancePerItem = 15 * time.Millisecond
	// A dry run has one item out, and each of them costs it a subtransaction.
	dryRunScale = 8
)

// costs is what a worker has seen of the time that an item takes whatever its size.
type costs struct {
	roundTrip atomic.Int64 // to Redis: the shortest of late, since a busy process only lengthens it
	overheads sync.Map     // *plan.Step to the time.Duration that its runner last reported
	toTargets sync.Map     // *plan.Plan to the round trip that one of its steps last reported
}

func (c *costs) noteRoundTrip(took time.Duration) {
	if int64(took) < c.roundTrip.Load() {
		c.roundTrip.Store(int64(took))
	}
}

// refreshRoundTrip lets the estimate rise too, though slowly.
func (c *costs) refreshRoundTrip(took time.Duration) {
	if known := time.Duration(c.roundTrip.Load()); known > 0 {
		took = min(took, 2*known)
	}
	c.roundTrip.Store(int64(took))
}

// fixedCost returns the time that any item of the step takes, as far as it is known.
func (li *leasedItem) fixedCost() time.Duration {
	costs := &li.worker.costs
	fixed := roundTripsPerItem * time.Duration(costs.roundTrip.Load())
	if overhead, ok := costs.overheads.Load(li.step); ok {
		fixed += overhead.(time.Duration)
	}
	return fixed
}

// targetWork returns how long the step should work on the records of one item.
func (li *leasedItem) targetWork() time.Duration {
	return min(max(leastWork, workPerOverhead*li.fixedCost()), mostWork)
}

func (li *leasedItem) serial() bool { return li.step.Serial != nil && li.step.Serial() }

// paged reports whether the step gets an item a page at a time. A step with a
// ledger needs all of it for one transaction, an undo to go last first, and a
// suspect item so that none of it is handed back as innocent.
func (li *leasedItem) paged() bool { return li.step.Purge == nil && !li.undo() && !li.suspect() }

// byteBudget returns how much memory the records of one item may take.
func (li *leasedItem) byteBudget() int {
	switch {
	case li.spec.DryRun:
		return itemBytes * dryRunScale
	case li.serial():
		return itemBytes * serialScale
	}
	return itemBytes
}

// mostRecords lets a larger budget buy more calls, but only twice the values, which a step may copy several times.
func (li *leasedItem) mostRecords(bytesEach int) int {
	return max(1, min(li.byteBudget()/bytesEach, 2*itemBytes/max(1, bytesEach-callBytes)))
}

// shape sets how a batch is cut at first.
func (li *leasedItem) shape(batch *tracker.Batch) {
	batch.Size = firstItemSize * int(li.targetWork()/leastWork)
	if li.serial() {
		batch.Size = firstItemSize * serialScale
	}
	if li.step.Quick {
		batch.Size = max(batch.Size, firstQuickItemSize)
	}
	bytesEach := callBytes + record.EmptyFootprint(li.spec.Layout) + int(li.spec.Bytes/int64(max(1, li.spec.Records)))
	batch.Size = min(batch.Size, li.mostRecords(bytesEach))
	switch {
	case li.serial():
		batch.Least = batch.Size
	case li.step.Quick:
		batch.Least = leastQuickItemSize
	}
	batch.Limit = li.itemLimit(batch.Size, bytesEach)
	batch.Block = li.step.BulkSize
	if li.step.ItemSize > 0 {
		batch.Size = li.step.ItemSize
		batch.Fixed = true
		batch.Due = 0 // so that no item is cut wider for the records that it will pass over
	}
}

// itemLimit returns how many items of a size may be out at once, or 0 for as many as the workers take.
func (li *leasedItem) itemLimit(size, bytesEach int) int {
	worker, own := li.worker, li.step.Concurrency
	switch {
	case li.serial():
		return min(cmp.Or(own, serialItems), serialItems)
	case own > 0 || !li.step.Quick || li.step.ItemSize > 0 || size*bytesEach < busyItemBytes:
		return own
	}
	distance := 2 * time.Duration(worker.costs.roundTrip.Load()) // an item counts while it is in the queue, too
	if toTarget, ok := worker.costs.toTargets.Load(li.imp.Plan); ok {
		distance += toTarget.(time.Duration)
	}
	workers := float64(worker.window(li.spec)) / float64(worker.opts.Concurrency)
	lightness := float64(callBytes) / float64(bytesEach)
	perCore := itemsPerCore + lightness*float64(distance)/float64(distancePerItem)
	return int(workers * perCore * float64(runtime.GOMAXPROCS(0)))
}

// A measure is what one item took.
type measure struct {
	records   int
	bytesEach int
	worked    time.Duration
	overhead  time.Duration // the part of worked that any item would have cost
}

// nextSize returns the size of later items, and how small they may get at the end of the batch.
// There they shrink so that the workers finish together, as long as that is worth more items' fixed costs.
func (li *leasedItem) nextSize(m measure) (size, least int) {
	li.worker.costs.overheads.Store(li.step, m.overhead)
	most := li.mostRecords(m.bytesEach)
	if li.paged() {
		most = min(most, maxPagedItem)
	}
	forRecords := max(m.worked-m.overhead, m.worked/mostGrowth) + 1
	fitting := int((time.Duration(m.records)*li.targetWork() + forRecords/2) / forRecords)
	if li.spec.DryRun && li.step.Purge != nil {
		fitting = max(fitting, 2*li.lease.Size)
	}
	// A small item that was quick is no reason to make the others smaller.
	size = min(max(1, fitting), max(mostGrowth*m.records, li.lease.Size), most)
	if li.serial() {
		return size, size
	}
	worthAnItem := int(time.Duration(m.records) * 2 * li.fixedCost() / forRecords)
	return size, min(size, max(worthAnItem, (size+3)/4))
}
