package localstore

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/rowstep/rowstep/internal/engine"
	"github.com/rowstep/rowstep/internal/engine/tracker"
)

// purgeGrace is how long the state of an expired import waits for its ledger entries
// to be purged. By then the ledger has pruned them itself, unless it was told otherwise.
const purgeGrace = 90 * 24 * time.Hour

// An import has an empty file in expiry/, named for its time of expiry, or for the time 0
// while it has work left. So a sweep reads one folder, and opens few imports.
func (s *Store) expiryMark(id string, at time.Time) string {
	return s.path("expiry", fmt.Sprintf("%014d-%s", max(0, at.UnixMilli()), id))
}

func (s *Store) markExpiry(id string, at time.Time) error {
	return os.WriteFile(s.expiryMark(id, at), nil, 0o600)
}

func (s *Store) unmarkExpiry(id string, at time.Time) {
	_ = os.Remove(s.expiryMark(id, at)) // or else a sweep does
}

// dueMarks returns the imports whose mark is not in the future, and the marks' files.
func (s *Store) dueMarks() (ids, paths []string) {
	marks, _ := os.ReadDir(s.path("expiry")) // a store that does not exist yet has none
	for _, mark := range marks {
		at, id, _ := strings.Cut(mark.Name(), "-")
		millis, err := strconv.ParseInt(at, 10, 64)
		if err != nil || !isID(id) {
			continue
		}
		if millis > time.Now().UnixMilli() {
			break
		}
		ids = append(ids, id)
		paths = append(paths, s.path("expiry", mark.Name()))
	}
	return ids, paths
}

// sweep removes the imports that have expired, and what uploads that died have left.
// What it cannot remove, the next one tries again.
func (s *Store) sweep() {
	if !fileExists(s.path("format")) {
		return
	}
	ids, marks := s.dueMarks()
	for i, id := range ids {
		if s.sweepImport(s.importFolder(id), marks[i]) {
			_ = os.Remove(marks[i])
		}
	}
	trash, _ := os.ReadDir(s.path("trash"))
	for _, entry := range trash {
		_ = os.RemoveAll(s.path("trash", entry.Name()))
	}
}

// sweepImport removes an import if it is due, and reports whether its mark can go.
func (s *Store) sweepImport(folder importFolder, mark string) bool {
	// Look first without the lock, which would make an interrupted import seem to run.
	if seen, err := folder.readState(); err == nil && !seen.Staged {
		if !seen.expired() && mark == s.expiryMark(folder.id, seen.sweepAt()) {
			return false
		}
		if seen.expired() && seen.Outdates && errors.Is(s.outdateEarlier(folder.id), tracker.ErrElsewhere) {
			return false // any other failure must not keep a full disk from being freed
		}
	}
	lock, err := folder.own()
	if err != nil {
		return errors.Is(err, tracker.ErrGone)
	}
	defer lock.Close()
	state, err := folder.readState()
	switch {
	case errors.Is(err, tracker.ErrGone):
		s.remove(folder, tracker.Entry{}, lock)
	case err != nil: // damaged, or from a newer release
		return false
	case state.awaitsPurge():
		folder.removeLogs()
		return mark != s.expiryMark(folder.id, state.sweepAt())
	case state.Staged || state.expired():
		s.remove(folder, state.Entry, lock)
	default:
		return mark != s.expiryMark(folder.id, state.sweepAt())
	}
	return true
}

// outdateEarlier keeps older imports from overwriting one that has expired.
func (s *Store) outdateEarlier(id string) error {
	ctx := context.Background()
	store := engine.NewStore(s, slog.New(slog.DiscardHandler))
	spec, err := store.Tracker.Spec(ctx, id)
	if err != nil {
		return err
	}
	return store.OutdateEarlier(ctx, spec)
}

// awaitsPurge reports whether an expired import's ledger entries would make an upload
// with the same key skip its writes. Without a key they are only in the way, until
// the ledger prunes them.
func (s *state) awaitsPurge() bool {
	return s.expired() && s.Purges && s.Entry.Key != "" && time.Since(s.ExpiresAt) < purgeGrace
}

// remove takes an import out of the store in one step, and lets go of its lock.
func (s *Store) remove(folder importFolder, entry tracker.Entry, lock *flock.Flock) {
	trash := s.path("trash", folder.id)
	err := os.Rename(folder.dir, trash)
	_ = lock.Close()
	if err != nil && os.Rename(folder.dir, trash) != nil { // Windows moves no folder with an open file
		trash = folder.dir
	}
	_ = os.RemoveAll(trash) // or else the next sweep does
	s.leaveLists(folder.id, entry)
}

// A Leftover is an import that has no owner, but work left: steps to run, listeners
// to tell, or ledger entries to purge.
type Leftover struct {
	ID, Importer string
	Origin       Origin
}

// Leftovers returns them all.
func (s *Store) Leftovers() []Leftover {
	var leftovers []Leftover
	ids, _ := s.dueMarks()
	for _, id := range ids {
		folder := s.importFolder(id)
		release, owned := folder.lookForOwner()
		state, err := folder.readState()
		release()
		if err == nil && !owned && !state.Staged && (!state.Idle || state.awaitsPurge()) {
			leftovers = append(leftovers, Leftover{id, state.Entry.Importer, state.Origin})
		}
	}
	return leftovers
}
