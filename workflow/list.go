package workflow

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/engine/tracker"
)

// ListOptions select imports. Zero fields select all.
type ListOptions struct {
	Importer string
	Tenant   string
	Params   map[string]string // the import has at least these
	State    State
	Before   string // an ID: only older imports, for the next page
	Limit    int    // by default 50
}

// List returns imports, newest first.
func (c *Client) List(ctx context.Context, opts ListOptions) ([]*Status, error) {
	states := []State{"", Queued, Running, Paused, Completed, Failed, Canceled, Reverting, Reverted}
	if !slices.Contains(states, opts.State) {
		return nil, errorf(ErrInvalidOption, "state: %q is not one of %v", opts.State, states[1:])
	}
	if opts.Limit < 0 {
		return nil, errorf(ErrInvalidOption, "limit: must not be negative")
	}
	workers, err := c.tracker.Workers(ctx)
	if err != nil {
		return nil, err
	}
	list := []*Status{}
	for s, err := range c.snapshots(ctx, opts) {
		if err != nil {
			return nil, err
		}
		if status := newStatus(s, workers); opts.State == "" || opts.State == status.State {
			if list = append(list, status); len(list) == cmp.Or(opts.Limit, 50) {
				break
			}
		}
	}
	return list, nil
}

// snapshots yields the imports whose index entry matches, newest first.
func (c *Client) snapshots(ctx context.Context, opts ListOptions) iter.Seq2[*tracker.Snapshot, error] {
	return fallible(func(yield func(*tracker.Snapshot) bool) error {
		for before := strings.ToUpper(opts.Before); ; {
			entries, err := c.tracker.Entries(ctx, before, 200)
			if err != nil || len(entries) == 0 {
				return err
			}
			before = entries[len(entries)-1].ID
			for _, e := range slices.DeleteFunc(entries, opts.excludes) {
				s, err := c.tracker.Snapshot(ctx, e.ID)
				switch {
				case gone(err):
					_ = c.store.Forget(ctx, e.ID) // in case no worker is left to do it
				case err != nil:
					return err
				case !yield(s):
					return nil
				}
			}
		}
	})
}

func (o ListOptions) excludes(e tracker.Entry) bool {
	for name, want := range o.Params {
		if value, ok := e.Params[name]; !ok || value != want {
			return true
		}
	}
	return o.Importer != "" && e.Importer != o.Importer || o.Tenant != "" && e.Tenant != o.Tenant
}

// fallible makes an iterator of a function that yields values and may fail. The
// function returns nil once yield has returned false.
func fallible[V any](produce func(yield func(V) bool) error) iter.Seq2[V, error] {
	return func(yield func(V, error) bool) {
		if err := produce(func(v V) bool { return yield(v, nil) }); err != nil {
			var zero V
			yield(zero, err)
		}
	}
}
