package tracker

import (
	"context"
	"time"
)

var paceScript = script("pace")

// Pace books the next free moment for a call to an importer's step, where calls
// are interval apart, and returns the wait until then. If that is longer than
// longest, it books nothing.
func (t *Tracker) Pace(
	ctx context.Context, importer, step string, interval, longest time.Duration,
) (time.Duration, error) {
	limit := []string{key("rate:"+importer+":"+step, "next")}
	wait, err := paceScript.Run(ctx, t.rdb, limit, interval.Microseconds(), longest.Microseconds()).Int64()
	return time.Duration(wait) * time.Microsecond, err
}
