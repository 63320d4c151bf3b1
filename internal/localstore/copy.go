package localstore

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/rowstep/rowstep/internal/engine/tracker"
)

// A workingCopy is one import's keys in the process's Redis. While the process owns
// the import they are the truth; otherwise they show its last checkpoint.
type workingCopy struct {
	store  *Store
	folder importFolder
	id     string

	// files guards the import's files and the fields below it.
	files           sync.Mutex
	lock            *flock.Flock // nil unless the process owns the import, or has reserved its folder
	state           *state       // the last checkpoint; nil if the copy is empty
	stateFile       []byte       // the same as stored; nil if the keys may differ from it
	elsewhere       bool         // another process owned the import when the keys were loaded
	pages, outcomes *hashLog
	usedAt          time.Time
	saveAfter       time.Time

	// keys keeps scripts from running while a checkpoint is gathered. It is locked after files.
	keys    sync.Mutex
	owned   atomic.Bool // changes only under both mutexes
	unsaved bool        // a script has run since the last checkpoint
}

func (w *workingCopy) fetch(rows bool) (elsewhere bool, err error) {
	if w.owned.Load() {
		return false, nil
	}
	w.files.Lock()
	defer w.files.Unlock()
	if w.owned.Load() {
		return false, nil
	}
	err = w.view(rows)
	return w.elsewhere, err
}

// view brings the copy of an import that the process does not own up to date.
func (w *workingCopy) view(rows bool) error {
	release, elsewhere := w.folder.lookForOwner()
	stateFile, err := w.folder.readStateFile()
	release()
	if errors.Is(err, tracker.ErrGone) {
		w.empty()
		return nil
	} else if err != nil {
		return err
	}
	if err := w.load(stateFile, elsewhere); err != nil || !rows {
		return err
	}
	return w.loadLogs()
}

// load makes the small keys those of a checkpoint.
func (w *workingCopy) load(stateFile []byte, elsewhere bool) error {
	w.usedAt = time.Now()
	if w.stateFile != nil && bytes.Equal(stateFile, w.stateFile) && elsewhere == w.elsewhere {
		return nil
	}
	state, err := decodeState(stateFile)
	if err == nil {
		err = w.store.restoreKeys(w.id, state.Keys)
	}
	if err != nil {
		return w.folder.unreadable("state", err)
	}
	if !elsewhere && !state.Idle && !state.Staged {
		if err := w.store.copies.Interrupt(context.Background(), w.id, true); err != nil {
			return err
		}
	}
	w.state = state
	w.stateFile = stateFile
	w.elsewhere = elsewhere
	w.makeLogs()
	return nil
}

func (w *workingCopy) makeLogs() {
	if w.pages != nil {
		return
	}
	log := func(part string) *hashLog {
		return &hashLog{memory: w.store.Server, key: keyOf(w.id, part), path: w.folder.path(part)}
	}
	w.pages = log(pagesPart)
	w.outcomes = log(outcomesPart)
}

func (w *workingCopy) loadLogs() error {
	if w.state.expired() { // a sweep may have removed them
		return nil
	}
	if err := w.pages.catchUp(w.state.Pages); err != nil {
		return w.folder.unreadable(pagesPart, err)
	}
	return w.folder.unreadable(outcomesPart, w.outcomes.catchUp(w.state.Outcomes))
}

// empty removes the keys of a copy that was loaded. Those of an upload that is
// still being staged are not the copy's yet, and stay.
func (w *workingCopy) empty() {
	if w.state == nil {
		return
	}
	for _, key := range tracker.Keys(w.id) {
		w.store.Server.Del(key)
	}
	w.state = nil
	w.stateFile = nil
	w.elsewhere = false
	w.pages = nil
	w.outcomes = nil
}

// change runs a script on the import, as its owner if it can.
func (w *workingCopy) change(ctx context.Context, change tracker.Change, script func() error) error {
	if !change.Durable {
		if ran, err := w.runAsOwner(script); ran {
			return err
		}
	}
	w.files.Lock()
	defer w.files.Unlock()
	wasOwned := w.owned.Load()
	if !wasOwned {
		answered, err := w.takeOrAsk(ctx, change)
		if errors.Is(err, tracker.ErrGone) {
			w.empty()
			return script() // which finds the import gone
		} else if err != nil {
			return err
		}
		if answered {
			return w.rehearse(script)
		}
	}
	if _, err := w.runAsOwner(script); err != nil || !change.Durable {
		return err
	}
	if change.Starts && w.store.Origin != nil {
		w.state.Origin = w.store.Origin(w.state.Entry.Importer)
	}
	return w.saveNow(change, wasOwned)
}

func (w *workingCopy) runAsOwner(script func() error) (ran bool, err error) {
	w.keys.Lock()
	defer w.keys.Unlock()
	if !w.owned.Load() {
		return false, nil
	}
	w.unsaved = true
	return true, script()
}

// rehearse runs a script on the last checkpoint of an import whose owner has done the
// same already. That gives the caller the script's reply, and changes nothing.
func (w *workingCopy) rehearse(script func() error) error {
	if err := w.view(false); err != nil {
		return err
	}
	w.stateFile = nil
	return script()
}

// take makes the process the import's owner.
func (w *workingCopy) take() error {
	lock, err := w.folder.own()
	if err != nil {
		return err
	}
	stateFile, err := w.folder.readStateFile()
	if err == nil {
		err = w.load(stateFile, false)
	}
	if err == nil && w.state.Staged { // its upload died
		w.store.remove(w.folder, w.state.Entry, lock)
		return tracker.ErrGone
	}
	if err == nil {
		err = w.loadLogs()
	}
	if err != nil {
		_ = lock.Close()
		return err
	}
	w.dropRequests()
	w.become(lock)
	return w.store.copies.Schedule(context.Background(), w.id)
}

func (w *workingCopy) become(lock *flock.Flock) {
	w.keys.Lock()
	defer w.keys.Unlock()
	w.lock = lock
	w.owned.Store(true)
}

// release gives up the import, unless a script has run since the last checkpoint.
func (w *workingCopy) release() {
	w.keys.Lock()
	defer w.keys.Unlock()
	if w.unsaved || !w.owned.Load() {
		return
	}
	w.owned.Store(false)
	_ = w.lock.Close() // closing the file ends the lock in any case
	w.lock = nil
	w.usedAt = time.Now()
	_ = w.store.copies.Unschedule(context.Background(), w.id) // a needless tick would do no harm
}

// abandon gives up the import along with what no checkpoint has.
func (w *workingCopy) abandon() {
	w.keys.Lock()
	w.owned.Store(false)
	w.unsaved = false
	w.keys.Unlock()
	_ = w.lock.Close()
	w.lock = nil
	w.empty()
}

// tend is the regular look at a copy.
func (w *workingCopy) tend() {
	if !w.files.TryLock() { // it may be waiting for another process, and the other imports must not
		return
	}
	defer w.files.Unlock()
	if !w.owned.Load() {
		if time.Since(w.usedAt) > unusedFor {
			w.empty()
		}
		return
	}
	w.serveRequests()
	if !w.owned.Load() || w.state.Staged || time.Now().Before(w.saveAfter) {
		return
	}
	started := time.Now()
	if err := w.save(); err != nil {
		w.halt(err)
	}
	w.saveAfter = started.Add(10 * time.Since(started)) // a slow disk gets fewer checkpoints
}

func (w *workingCopy) close() error {
	w.files.Lock()
	defer w.files.Unlock()
	if !w.owned.Load() {
		w.unreserve()
		return nil
	}
	err := w.save()
	if w.owned.Load() {
		w.abandon()
	}
	return err
}
