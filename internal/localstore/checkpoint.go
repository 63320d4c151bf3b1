package localstore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/rowstep/rowstep/internal/engine/tracker"
)

// A checkpoint is an import at one moment, on its way to the disk.
type checkpoint struct {
	state           state
	pages, outcomes addition
	deleted         bool
}

// gather returns nil if nothing has changed, and tracker.ErrGone if the import has gone.
func (w *workingCopy) gather() (*checkpoint, error) {
	w.keys.Lock()
	defer w.keys.Unlock()
	if !w.unsaved {
		return nil, nil
	}
	standing, err := w.store.copies.Standing(context.Background(), w.id)
	if err != nil {
		return nil, err
	}
	c := &checkpoint{state: *w.state, pages: w.pages.lag(), outcomes: w.outcomes.lag(), deleted: standing.Deleted}
	c.state.Staged = standing.Staged
	c.state.Idle = standing.Idle
	c.state.Purges = standing.Purges
	c.state.Outdates = standing.Outdates
	c.state.ExpiresAt = standing.ExpiresAt
	c.state.Keys, err = w.store.dumpKeys(w.id)
	w.unsaved = err != nil
	return c, err
}

// save writes a checkpoint of an import that the process owns, and releases the
// import if it is idle.
func (w *workingCopy) save() error {
	c, err := w.gather()
	if c == nil && err == nil {
		return nil
	}
	if err == nil {
		err = w.write(c)
	}
	// Deleting makes room, so it must work on a full disk too.
	if errors.Is(err, tracker.ErrGone) || err != nil && c != nil && c.deleted {
		w.remove()
		if w.store.exists(w.id) {
			return fmt.Errorf("%w: %s cannot be removed", ErrUnwritable, w.folder.dir)
		}
		return nil
	}
	if err != nil {
		w.keys.Lock()
		defer w.keys.Unlock()
		w.unsaved = true
		return unwritable(err)
	}
	if c.state.Idle && !c.deleted { // a deleted import stays until its ledger is purged
		w.release()
	}
	return nil
}

func (w *workingCopy) write(c *checkpoint) error {
	if err := errors.Join(w.pages.write(&c.pages), w.outcomes.write(&c.outcomes)); err != nil {
		return err
	}
	c.state.Pages = c.pages.extent
	c.state.Outcomes = c.outcomes.extent
	expiryChanged := !c.state.sweepAt().Equal(w.state.sweepAt())
	if expiryChanged {
		if err := w.store.markExpiry(w.id, c.state.sweepAt()); err != nil {
			return err
		}
	}
	stateFile := c.state.encode()
	if bytes.Equal(stateFile, w.stateFile) {
		return nil
	}
	if err := replaceFile(w.folder.path("state"), stateFile); err != nil {
		return err
	}
	if w.state.Staged {
		syncFolder(w.store.path("imports"))
	}
	if expiryChanged {
		w.store.unmarkExpiry(w.id, w.state.sweepAt())
	}
	if c.deleted {
		w.folder.removeLogs()
	}
	w.pages.note(c.pages)
	w.outcomes.note(c.outcomes)
	w.state = &c.state
	w.stateFile = stateFile
	return nil
}

// saveNow writes the checkpoint that a change must not go on without.
func (w *workingCopy) saveNow(change tracker.Change, wasOwned bool) error {
	err := w.save()
	switch {
	case err == nil || !w.owned.Load():
	case w.state.Staged: // nothing has run
		w.remove()
	case !wasOwned:
		w.abandon()
	default:
		w.halt(err)
		if change.Action == "" {
			return nil // the worker's change stands in the working copy, and the pause says the rest
		}
	}
	return err
}

// halt pauses an import whose checkpoint failed, since what it did from now on could
// not be reverted after a crash.
func (w *workingCopy) halt(cause error) {
	_, _ = w.runAsOwner(func() error { // refused if the import has finished
		_, err := w.store.copies.Control(context.Background(), w.id, tracker.ActionPause, cause.Error())
		return err
	})
}

// remove takes an import that the process owns out of the store.
func (w *workingCopy) remove() {
	w.store.remove(w.folder, w.state.Entry, w.lock)
	w.store.unmarkExpiry(w.id, w.state.sweepAt())
	w.abandon()
	_ = w.store.copies.Unschedule(context.Background(), w.id) // or else its next tick finds it gone
}

func (f importFolder) removeLogs() {
	// What cannot be removed now goes with the folder.
	_ = os.Remove(f.path(pagesPart))
	_ = os.Remove(f.path(outcomesPart))
	f.removeLargePages()
}
