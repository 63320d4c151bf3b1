package plan

import (
	"context"
	"errors"
	"time"
)

// Work that has begun waits for a busy target in place, up to these limits.
// Handed back, it would start again from its first request, and might never reach
// its last.
const (
	maxWaitInPlace  = 10 * time.Second
	maxTriesInPlace = 4
)

// Request makes one request of a SelfPaced step: it waits for the step's Rate, and
// calls send under the step's Timeout. begun says that earlier requests would be
// repeated if this one were put off; a short [*Halt] is then waited out here.
func (it *Item) Request(ctx context.Context, begun bool, send func(context.Context) error) error {
	for try := 1; ; try++ {
		err := it.requestOnce(ctx, begun, send)
		halt, halted := errors.AsType[*Halt](err)
		if !begun || !halted || halt.Kind == Misconfigured || halt.After > maxWaitInPlace || try == maxTriesInPlace {
			return err
		}
		select {
		case <-time.After(max(halt.After, time.Second)):
		case <-it.Stop:
			return err
		case <-ctx.Done():
			return err
		}
	}
}

func (it *Item) requestOnce(ctx context.Context, begun bool, send func(context.Context) error) error {
	if it.Step.Rate.Count > 0 {
		if err := it.Pace(ctx, !begun); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, it.Step.Timeout)
	defer cancel()
	return send(ctx)
}

func (it *Item) stopping() bool {
	select {
	case <-it.Stop:
		return true
	default:
		return false
	}
}
