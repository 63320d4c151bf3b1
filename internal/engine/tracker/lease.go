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
	Pass
	// Queued is how long the item's task waited for a worker.
	Queued time.Duration
	// Announced is, for a notify item, the import as it was at the change.
	Announced *Snapshot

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
	Parts    int     `json:"parts"`
	Settled  int     `json:"settled"`
	Crashes  int     `json:"crashes"`
	SentAt   instant `json:"sent_at"`
	Listener int     `json:"listener"` // of a notify item, like Notice
	Notice   int     `json:"notice"`
}

// Pass is how the import's current pass stands when an item is claimed; see lib.lua.
type Pass struct {
	Now          instant `json:"now"`
	BeganAt      instant `json:"pass_at"`
	Prepared     bool    `json:"prepared"`
	MaxErrors    string  `json:"max_errors"`
	Cascade      bool    `json:"cascade"`
	AllowMissing int     `json:"allow_missing"`
	Ticket       int     `json:"ticket"`
	Epoch        int     `json:"epoch"`
	ErrorsSeen   int     `json:"errors_seen"`
	Requeues     int     `json:"requeues"`
	Size         int     `json:"size"`
	OutdatedBy   string  `json:"outdated_by"`
}

// Age is the time from the start of the pass to the claim.
func (p *Pass) Age() time.Duration { return p.Now.Sub(p.BeganAt.Time) }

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
func (t *Tracker) Claim(
	ctx context.Context, id, itemKey string, lease time.Duration, window int,
) (*Lease, Effects, error) {
	l := &Lease{Import: id, tracker: t}
	l.holder = holder{Key: itemKey, Token: rand.Text()[:13], Lease: millis(lease), Window: window}
	values, effects, err := run(ctx, t, id, Change{Op: "claim"}, l.holder)
	if errors.Is(err, ErrElsewhere) {
		err = ErrRefused
	}
	if err != nil {
		return nil, effects, err
	}
	l.Payload = []byte(values[0])
	err = errors.Join(json.Unmarshal([]byte(values[1]), &l.Claim), json.Unmarshal([]byte(values[2]), &l.Pass))
	if err == nil && values[3] != "" {
		l.Announced, err = t.parseNotice(ctx, id, values[3])
	}
	if err != nil {
		return nil, effects, err
	}
	l.holder.Fence = l.Fence
	l.Queued = l.Now.Sub(l.SentAt.Time)
	return l, effects, nil
}

func (t *Tracker) parseNotice(ctx context.Context, id, notice string) (*Snapshot, error) {
	var values []string
	if err := json.Unmarshal([]byte(notice), &values); err != nil {
		return nil, err
	}
	return t.parseSnapshot(ctx, id, values)
}

// Prepare notes that the importer's setup has run, and whether it changed rows.
func (l *Lease) Prepare(ctx context.Context, changedRows bool) (Effects, error) {
	_, effects, err := run(ctx, l.tracker, l.Import, Change{Op: "renew", Durable: changedRows}, struct {
		holder
		Prepared     bool `json:"prepared"`
		SetupChanged bool `json:"setup_changed"`
	}{l.holder, true, changedRows})
	if errors.Is(err, errStop) {
		err = nil
	}
	return effects, err
}

// Renew extends the lease, or returns ErrLost or ErrGone. stop says that the
// import was paused or canceled. calling notes that the item's next record is
// about to be called, so that a crash counts against it.
func (l *Lease) Renew(ctx context.Context, calling bool) (stop bool, err error) {
	_, _, err = run(ctx, l.tracker, l.Import, Change{Op: "renew", Durable: calling}, struct {
		holder
		Calling bool `json:"calling,omitempty"`
	}{l.holder, calling})
	if errors.Is(err, errStop) {
		return true, nil
	}
	return false, err
}

// BeginOnce notes that the call of a step that runs once is about to be made, so that
// a crash cannot hide it from a revert. stop is as for [Lease.Renew].
func (l *Lease) BeginOnce(ctx context.Context) (stop bool, err error) {
	_, _, err = run(ctx, l.tracker, l.Import, Change{Op: "renew", Durable: true}, struct {
		holder
		Once bool `json:"once"`
	}{l.holder, true})
	if err != nil && !errors.Is(err, errStop) {
		return false, err
	}
	return l.Renew(ctx, false) // a keeper that could not write the note has paused the import
}
