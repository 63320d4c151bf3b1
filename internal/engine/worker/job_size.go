package worker

import (
	"cmp"
	"time"

	"github.com/rowstep/rowstep/internal/engine/tracker"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/tasks"
)

const (
	// itemTarget is the work that an item should hold: long enough that its
	// round trips to Redis vanish, short enough that other imports get a turn.
	itemTarget = 100 * time.Millisecond
	// firstItemSize holds until a step's speed is known. A slow step hands most of
	// such an item back.
	firstItemSize = 32

	// maxWholeItem bounds a worker's memory, and maxPagedItem the time that it takes
	// to find a poison row.
	maxWholeItem = 2 * record.PageSize
	maxPagedItem = 8 * record.PageSize

	// Of a serial step, one item works while the next is loaded. They may be that
	// much larger than others, which spares the target most of its commits.
	serialItems = 2
	serialScale = 6
)

func (j *job) serial() bool { return j.step.Serial != nil && j.step.Serial() }

// paged reports whether the step gets an item a page at a time. A step with a
// ledger needs all of it for one transaction, an undo to go last first, and a
// suspect item so that none of it is handed back as innocent.
func (j *job) paged() bool { return j.step.Purge == nil && j.key.Kind != tasks.Undo && !j.suspect() }

// partSize returns how many of an item's remaining records the step gets next.
func (j *job) partSize(rest tracker.Ranges) int {
	if !j.paged() {
		return rest.Len()
	}
	return rest.Through((rest[0][0]/record.PageSize+1)*record.PageSize - 1)
}

// shape sets how a batch is cut at first.
func (j *job) shape(batch *tracker.Batch) {
	batch.Size, batch.Limit = firstItemSize, j.step.Concurrency
	if j.serial() {
		batch.Size, batch.Limit = firstItemSize*serialScale, min(cmp.Or(batch.Limit, serialItems), serialItems)
	}
	if batch.Fixed = j.step.ItemSize > 0; batch.Fixed {
		batch.Size = j.step.ItemSize
	}
}

// nextSize returns the size of later items, after this many records took that long.
func (j *job) nextSize(records int, took time.Duration) int {
	most := maxWholeItem
	if j.paged() {
		most = maxPagedItem
	} else if j.serial() {
		most *= serialScale
	}
	fitting := (time.Duration(records)*itemTarget + took/2) / (took + 1)
	return int(min(max(1, int64(fitting)), int64(16*records), int64(most)))
}
