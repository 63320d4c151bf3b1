package workflow

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/rowstep/rowstep/internal/engine/tracker"
	"github.com/rowstep/rowstep/internal/record"
)

// ListOptions select imports. Zero fields select all.
type ListOptions struct {
	Importer string
	Tenant   string
	Params   map[string]string // the import has at least these
	State    State
	Query    string    // is part of the file's name or of the ID, in any letter case
	Problems bool      // some row did not succeed, or the import failed
	Since    time.Time // uploaded then or later
	Before   string    // an ID: only older imports, for the next page
	Limit    int       // by default 50
}

// List returns imports, newest first. One that cannot be read has the state [Unreadable].
func (c *Client) List(ctx context.Context, opts ListOptions) ([]*Status, error) {
	states := []State{Queued, Running, Paused, Completed, Failed, Canceled, Reverting, Reverted, Unreadable}
	if opts.State != "" && !slices.Contains(states, opts.State) {
		return nil, errorf(ErrInvalidOption, "state: %q is not one of %v", opts.State, states)
	}
	if opts.Limit < 0 {
		return nil, errorf(ErrInvalidOption, "limit: must not be negative")
	}
	workers, err := c.tracker.Workers(ctx)
	if err != nil {
		return nil, err
	}
	list := []*Status{}
	for found, err := range c.imports(ctx, opts) {
		if err != nil {
			return nil, err
		}
		if status := found.status(workers); opts.selects(status) {
			list = append(list, status)
		}
		if len(list) == cmp.Or(opts.Limit, 50) {
			break
		}
	}
	return list, nil
}

// listed is an entry of the index with its import, or with the reason why that cannot be read.
type listed struct {
	tracker.Entry
	snapshot   *tracker.Snapshot
	unreadable error
}

func (l listed) status(workers []tracker.Worker) *Status {
	if l.unreadable == nil {
		return newStatus(l.snapshot, workers)
	}
	status := &Status{
		ID: l.ID, Importer: l.Importer, File: l.File, Tenant: l.Tenant, Params: l.Params, Steps: []StepStatus{},
		State: Unreadable, Reason: l.unreadable.Error(), Damaged: true, Actions: []Action{}, CreatedAt: uploadTime(l.ID),
	}
	if errors.Is(l.unreadable, record.ErrNewerFormat) {
		status.Reason = "needs a newer rowstep"
		status.Damaged = false
	}
	return status
}

func uploadTime(id string) time.Time {
	parsed, _ := ulid.Parse(id) // the zero ID has a time too
	return parsed.Timestamp().UTC()
}

// imports yields the imports whose index entry matches, newest first.
func (c *Client) imports(ctx context.Context, opts ListOptions) iter.Seq2[listed, error] {
	return fallible(func(yield func(listed) bool) error {
		for before := strings.ToUpper(opts.Before); ; {
			entries, err := c.tracker.Entries(ctx, before, opts.after(), 200)
			if err != nil || len(entries) == 0 {
				return err
			}
			before = entries[len(entries)-1].ID
			for _, e := range slices.DeleteFunc(entries, opts.excludes) {
				s, err := c.tracker.Snapshot(ctx, e.ID)
				unreadable := errors.Is(err, record.ErrNewerFormat) || errors.Is(err, tracker.ErrDamaged)
				switch {
				case gone(err):
					_ = c.store.Forget(ctx, e.ID) // in case no worker is left to do it
				case err != nil && !unreadable:
					return err
				case !yield(listed{e, s, err}):
					return nil
				}
			}
		}
	})
}

// snapshots yields those of the imports that can be read whole.
func (c *Client) snapshots(ctx context.Context, opts ListOptions) iter.Seq2[*tracker.Snapshot, error] {
	return fallible(func(yield func(*tracker.Snapshot) bool) error {
		for found, err := range c.imports(ctx, opts) {
			if err != nil {
				return err
			}
			if found.unreadable == nil && !found.snapshot.Damaged && !yield(found.snapshot) {
				break
			}
		}
		return nil
	})
}

// after returns an ID just before those of the imports since o.Since, or "".
func (o ListOptions) after() string {
	var id ulid.ULID
	if o.Since.UnixMilli() <= 0 {
		return ""
	}
	_ = id.SetTime(min(ulid.Timestamp(o.Since), ulid.MaxTime())) // fails only past MaxTime
	return id.String()
}

// excludes tells from an index entry alone that its import is not wanted.
func (o ListOptions) excludes(e tracker.Entry) bool {
	for name, want := range o.Params {
		if value, ok := e.Params[name]; !ok || value != want {
			return true
		}
	}
	if e.File != "" && !o.finds(e.ID, e.File) {
		return true
	}
	return o.Importer != "" && e.Importer != o.Importer || o.Tenant != "" && e.Tenant != o.Tenant
}

func (o ListOptions) finds(id, file string) bool {
	query := strings.ToLower(strings.TrimSpace(o.Query))
	return strings.Contains(strings.ToLower(id), query) || strings.Contains(strings.ToLower(file), query)
}

func (o ListOptions) selects(s *Status) bool {
	hasProblems := s.Failed+s.Blocked+s.Dead > 0 || s.State == Failed || s.Damaged ||
		s.State == Canceled && s.Succeeded < s.Rows
	return (o.State == "" || o.State == s.State) && o.finds(s.ID, s.File) && (hasProblems || !o.Problems)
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
