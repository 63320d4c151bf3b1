package tracker

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"time"
)

// A Lease is one worker's hold on an item. Only the latest lease can end the item.
type Lease struct {
	Import  string
	Payload []byte
	Claim
	// Queued is how long the item's task waited for a worker.
	Queued time.Duration
	// PassAge is the time from the start of the pass to the claim.
	PassAge   time.Duration
	Prepared  bool // setup has run
	MaxErrors string

	tracker *Tracker
	holder  holder
}

// Claim is what the tracker knows of an item besides its payload; see lib.lua.
type Claim struct {
	Status   string  `json:"status"`
	Delivery int     `json:"delivery"`
	Fence    int     `json:"fence"`
	Attempt  int     `json:"attempt"`
	Losses   int     `json:"losses"`
	Settled  int     `json:"settled"`
	Crashes  int     `json:"crashes"`
	SentAt   float64 `json:"sent_at"`
}

// holder is the arguments of every script that works under a lease.
type holder struct {
	Key    string `json:"key"`
	Token  string `json:"token"`
	Fence  int    `json:"fence"`
	Lease  millis `json:"lease"`
	Window int    `json:"window"`
}

var errStop = errors.New("stop")

// Claim leases the item with that key, or returns ErrRefused or ErrGone. window
// is the concurrency of the workers that serve the import.
func (t *Tracker) Claim(ctx context.Context, id, itemKey string, lease time.Duration, window int) (*Lease, Effects, error) {
	l := &Lease{Import: id, tracker: t, holder: holder{Key: itemKey, Token: rand.Text()[:13], Lease: millis(lease), Window: window}}
	values, effects, err := run(ctx, t, "claim", id, l.holder)
	if err != nil {
		return nil, effects, err
	}
	if err := json.Unmarshal([]byte(values[1]), &l.Claim); err != nil {
		return nil, effects, err
	}
	now := moment(values[5])
	l.Payload, l.holder.Fence = []byte(values[0]), l.Fence
	l.PassAge, l.Prepared, l.MaxErrors = now.Sub(moment(values[2])), values[3] == "1", values[4]
	l.Queued = now.Sub(time.UnixMilli(int64(l.SentAt)))
	return l, effects, nil
}

// Renew extends the lease, or returns ErrLost or ErrGone. stop says that the
// import was paused or canceled. calling notes that the item's next record is
// about to be called, so that a crash counts against it.
func (l *Lease) Renew(ctx context.Context, calling bool) (stop bool, err error) {
	_, _, err = run(ctx, l.tracker, "renew", l.Import, struct {
		holder
		Calling bool `json:"calling,omitempty"`
	}{l.holder, calling})
	if errors.Is(err, errStop) {
		return true, nil
	}
	return false, err
}
