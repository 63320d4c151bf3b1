package localstore

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/oklog/ulid/v2"

	"github.com/rowstep/rowstep/internal/engine/tracker"
)

// locked calls fn while no other caller, in any process, changes a list.
func (s *Store) locked(ctx context.Context, fn func() error) error {
	ctx, cancel := context.WithTimeout(ctx, ownerPatience)
	defer cancel()
	lock := flock.New(s.path("lock"))
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("another process has locked the store in %s, and seems to be stopped", s.dir)
	} else if err != nil {
		return unwritable(err)
	}
	return fn()
}

// Register implements [tracker.Index]. An upload key is a list whose first member has the key.
func (s *Store) Register(ctx context.Context, entry tracker.Entry) (id string, err error) {
	err = s.locked(ctx, func() error {
		if entry.Key == "" {
			return s.workingCopy(entry.ID).create(entry)
		}
		holders, err := s.readList(entry.Key)
		if err != nil {
			return err
		}
		if len(holders) > 0 && s.exists(holders[0]) {
			entry.ID = holders[0]
			return nil
		}
		if err := s.writeList(entry.Key, []string{entry.ID}); err != nil {
			return err
		}
		return s.workingCopy(entry.ID).create(entry)
	})
	return entry.ID, err
}

// create gives a state to an upload that is staged in the working copy. The log of its
// rows is written with the checkpoint that starts it.
func (w *workingCopy) create(entry tracker.Entry) error {
	w.files.Lock()
	defer w.files.Unlock()
	keys, err := w.store.dumpKeys(w.id)
	if err != nil {
		return err
	}
	staged := &state{Entry: entry, Staged: true, Keys: keys}
	if w.store.Origin != nil {
		staged.Origin = w.store.Origin(entry.Importer)
	}
	err = w.reserve()
	if err == nil {
		err = replaceFile(w.folder.path("state"), staged.encode())
	}
	if err != nil {
		w.unreserve()
		return unwritable(err)
	}
	w.state = staged
	w.makeLogs()
	w.become(w.lock)
	return w.store.copies.Schedule(context.Background(), w.id)
}

func (s *Store) exists(id string) bool {
	_, err := s.importFolder(id).readStateFile()
	return !errors.Is(err, tracker.ErrGone)
}

// Forget implements [tracker.Index]. An import that is gone from the working copy
// leaves the store with its next checkpoint, so that is written now.
func (s *Store) Forget(_ context.Context, id string) (importer string, err error) {
	w := s.workingCopy(id)
	w.files.Lock()
	defer w.files.Unlock()
	if !w.owned.Load() || w.state.Staged {
		return "", nil
	}
	importer = w.state.Entry.Importer
	if err := w.save(); err != nil || w.state != nil {
		return "", err
	}
	return importer, nil
}

func isID(name string) bool {
	_, err := ulid.ParseStrict(name)
	return err == nil
}

// ids returns the IDs of all imports, oldest first.
func (s *Store) ids() ([]string, error) {
	folders, err := os.ReadDir(s.path("imports"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot read the store: %w", err)
	}
	var ids []string
	for _, folder := range folders {
		if isID(folder.Name()) {
			ids = append(ids, folder.Name())
		}
	}
	return ids, nil
}

// WithPrefix implements [tracker.Index].
func (s *Store) WithPrefix(_ context.Context, prefix string, limit int) ([]string, error) {
	ids, err := s.ids()
	ids = slices.DeleteFunc(ids, func(id string) bool { return !strings.HasPrefix(id, prefix) })
	return ids[:min(len(ids), limit)], err
}

// Entries implements [tracker.Index]. The entry of an import that cannot be read has only its ID.
func (s *Store) Entries(_ context.Context, before, after string, limit int) ([]tracker.Entry, error) {
	ids, err := s.ids()
	var entries []tracker.Entry
	for _, id := range slices.Backward(ids) {
		if id <= after || len(entries) == limit {
			break
		}
		if before != "" && id >= before {
			continue
		}
		var entry tracker.Entry
		if state, err := s.importFolder(id).readState(); err == nil {
			entry = state.Entry
		}
		entry.ID = id
		entries = append(entries, entry)
	}
	return entries, err
}

// Join implements [tracker.Index].
func (s *Store) Join(ctx context.Context, list, member string) (ahead []string, err error) {
	err = s.locked(ctx, func() error {
		members, err := s.readList(list)
		if err != nil {
			return err
		}
		if place := slices.Index(members, member); place >= 0 {
			ahead = members[:place]
			return nil
		}
		ahead = members
		return s.writeList(list, append(slices.Clip(members), member))
	})
	return ahead, err
}

// Leave implements [tracker.Index].
func (s *Store) Leave(ctx context.Context, list, member string) (first string, err error) {
	left, err := s.removeMembers(ctx, list, func(other string) bool { return other == member })
	if len(left) == 0 {
		return "", err
	}
	return left[0], err
}

// leaveLists takes an import that has gone out of its lists. A member that stays
// behind does no harm, since whoever finds it there finds the import gone.
func (s *Store) leaveLists(id string, entry tracker.Entry) {
	isOfImport := func(member string) bool { return strings.HasPrefix(member, id) }
	for _, list := range append(slices.Clip(entry.Lists), entry.Key) {
		if list != "" {
			_, _ = s.removeMembers(context.Background(), list, isOfImport)
		}
	}
}

func (s *Store) removeMembers(ctx context.Context, list string, goes func(string) bool) (left []string, err error) {
	err = s.locked(ctx, func() error {
		members, err := s.readList(list)
		left = slices.DeleteFunc(slices.Clone(members), goes)
		if err != nil || len(left) == len(members) {
			return err
		}
		return s.writeList(list, left)
	})
	return left, err
}

func (s *Store) readList(list string) ([]string, error) {
	text, err := os.ReadFile(s.path("lists", list))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot read the store: %w", err)
	}
	startsWithNoID := func(member string) bool { return !isID(member[:min(len(member), ulid.EncodedSize)]) }
	return slices.DeleteFunc(strings.Fields(string(text)), startsWithNoID), nil
}

func (s *Store) writeList(list string, members []string) error {
	var err error
	if len(members) == 0 {
		err = os.Remove(s.path("lists", list))
	} else {
		err = replaceFile(s.path("lists", list), []byte(strings.Join(members, "\n")+"\n"))
	}
	if err != nil {
		return unwritable(err)
	}
	return nil
}
