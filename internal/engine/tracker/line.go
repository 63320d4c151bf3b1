package tracker

import (
	"context"
	"errors"
)

// These tell an import where it stands in its line; line.lua explains tickets.

type lineArgs struct {
	Ticket   int    `json:"ticket"`
	WaitsFor string `json:"waits_for,omitempty"`
	Evict    bool   `json:"evict,omitempty"`
}

// Admit gives an import its turn, if that is still its ticket.
func (t *Tracker) Admit(ctx context.Context, id string, ticket int) (Effects, error) {
	_, effects, err := run(ctx, t, id, Change{Op: "admit"}, lineArgs{Ticket: ticket})
	return effects, err
}

// WaitFor notes which import is ahead of this one.
func (t *Tracker) WaitFor(ctx context.Context, id string, ticket int, ahead string) error {
	_, _, err := run(ctx, t, id, Change{Op: "admit"}, lineArgs{Ticket: ticket, WaitsFor: ahead})
	return err
}

// Evict makes an import give up its place, unless a worker holds one of its items.
// It joins the line again when a worker next looks at it.
func (t *Tracker) Evict(ctx context.Context, id string, ticket int) (evicted bool, err error) {
	_, _, err = run(ctx, t, id, Change{Op: "admit"}, lineArgs{Ticket: ticket, Evict: true})
	if errors.Is(err, ErrRefused) {
		return false, nil
	}
	return err == nil, err
}

// Outdate tells an import that a later one, whose writes are in place, is being removed.
func (t *Tracker) Outdate(ctx context.Context, id, laterID string) error {
	_, _, err := run(ctx, t, id, Change{Op: "outdate", Durable: true}, struct {
		By string `json:"by"`
	}{laterID})
	return err
}
