package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rowstep/rowstep/internal/engine/tracker"
)

// Imports that run one at a time stand in a line in the index. No script sees both an
// import and the line, so a place in it only counts while its import agrees: that has
// the same ticket, and has neither finished nor stepped out.

// linePoll is how often the import that is next in line looks ahead, in case it is not called.
const linePoll = 200 * time.Millisecond

func place(id string, ticket int) string { return id + "/" + strconv.Itoa(ticket) }

// holderOf returns the import that holds a place, or nil if the place has been given up.
func (s *Store) holderOf(ctx context.Context, member string) (*tracker.Snapshot, error) {
	id, _, _ := strings.Cut(member, "/")
	holder, err := s.Tracker.Snapshot(ctx, id)
	switch {
	case errors.Is(err, tracker.ErrGone) || errors.Is(err, tracker.ErrDamaged):
		return nil, nil
	case err != nil:
		return nil, err
	case !holder.InLine || place(id, holder.Ticket) != member:
		return nil, nil
	}
	return holder, nil
}

// seekTurn puts an import in its line, and admits it if no other is ahead. Otherwise
// it returns how soon to look again.
func (s *Store) seekTurn(ctx context.Context, spec *tracker.Spec, effects tracker.Effects) (time.Duration, error) {
	ahead, err := s.Tracker.Join(ctx, spec.Line, place(spec.ID, effects.Ticket))
	if err != nil {
		return 0, err
	}
	for position, member := range slices.Backward(ahead) {
		holder, err := s.holderOf(ctx, member)
		if err == nil && holder != nil && effects.Owned {
			holder, err = s.evictIfUnserved(ctx, holder)
		}
		if err != nil {
			return 0, err
		}
		if holder != nil {
			var wake time.Duration
			if position == 0 {
				wake = linePoll
			}
			return wake, s.Tracker.WaitFor(ctx, spec.ID, effects.Ticket, holder.Spec.ID)
		}
		if _, err := s.Tracker.Leave(ctx, spec.Line, member); err != nil {
			return 0, err
		}
	}
	return s.admit(ctx, spec, effects.Ticket)
}

// evictIfUnserved takes the place of an import that no live worker serves, and then
// returns nil. A process that works only its own import would wait behind it for ever.
func (s *Store) evictIfUnserved(ctx context.Context, holder *tracker.Snapshot) (*tracker.Snapshot, error) {
	if holder.Owned || s.Tracker.Kept() { // a keeper pauses an import whose process has gone
		return holder, nil
	}
	workers, err := s.Tracker.Workers(ctx)
	if err != nil || slices.ContainsFunc(workers, func(w tracker.Worker) bool { return w.Serves(holder.Spec, false) }) {
		return holder, err
	}
	evicted, err := s.Tracker.Evict(ctx, holder.Spec.ID, holder.Ticket)
	if evicted {
		return nil, nil
	}
	return holder, err
}

// passTurn takes an import out of its line, and admits the one that is then first.
func (s *Store) passTurn(ctx context.Context, spec *tracker.Spec, ticket int) error {
	first, err := s.Tracker.Leave(ctx, spec.Line, place(spec.ID, ticket))
	if err != nil || first == "" {
		return err
	}
	next, err := s.holderOf(ctx, first)
	if err != nil || next == nil || next.Elsewhere {
		return err
	}
	_, err = s.admit(ctx, next.Spec, next.Ticket)
	return err
}

func (s *Store) admit(ctx context.Context, spec *tracker.Spec, ticket int) (time.Duration, error) {
	effects, err := s.Tracker.Admit(ctx, spec.ID, ticket)
	if err != nil {
		return 0, err
	}
	return effects.Wake, s.send(ctx, Queue(spec, effects.Owned), effects.Tasks)
}

// Later returns the imports of the same importer and tenant that were uploaded after
// this one and have begun to run, newest first.
func (s *Store) Later(ctx context.Context, spec *tracker.Spec) ([]*tracker.Snapshot, error) {
	later, err := s.siblings(ctx, spec, "", spec.ID)
	hasNotBegun := func(other *tracker.Snapshot) bool { return other.Pass == 1 && other.Position == 0 }
	return slices.DeleteFunc(later, hasNotBegun), err
}

// OutdateEarlier tells the older imports of a line that have rows left to run that this one,
// whose writes are in place, is being removed. They can then no longer look up its keys.
func (s *Store) OutdateEarlier(ctx context.Context, spec *tracker.Spec) error {
	earlier, err := s.siblings(ctx, spec, spec.ID, "")
	if err != nil {
		return err
	}
	for _, other := range earlier {
		if other.Outdated || other.Undo || other.Counts.Succeeded+other.Spec.Invalid == other.Spec.Rows {
			continue
		}
		if err := s.Tracker.Outdate(ctx, other.Spec.ID, spec.ID); err != nil && !errors.Is(err, tracker.ErrGone) {
			return err
		}
	}
	return nil
}

// siblings returns the imports of the same importer, tenant and database whose IDs lie between
// two others, newest first. "" is no bound.
func (s *Store) siblings(ctx context.Context, spec *tracker.Spec, before, after string) ([]*tracker.Snapshot, error) {
	const atOnce = 200
	var found []*tracker.Snapshot
	for {
		entries, err := s.Tracker.Entries(ctx, before, after, atOnce)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			before = entry.ID
			if entry.Importer != spec.Importer || entry.Tenant != spec.Tenant {
				continue
			}
			other, err := s.Tracker.Snapshot(ctx, entry.ID)
			switch {
			case errors.Is(err, tracker.ErrGone) || errors.Is(err, tracker.ErrDamaged):
			case err != nil:
				return nil, fmt.Errorf("import %s: %w", entry.ID, err)
			case slices.Equal(other.Spec.Targets, spec.Targets) && !other.Spec.DryRun && !other.Damaged:
				found = append(found, other)
			}
		}
		if len(entries) < atOnce {
			return found, nil
		}
	}
}
