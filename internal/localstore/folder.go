package localstore

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/rowstep/rowstep/internal/engine/tracker"
	"github.com/rowstep/rowstep/internal/record"
)

// importFolder is the files of one import.
type importFolder struct{ id, dir string }

func (s *Store) importFolder(id string) importFolder {
	return importFolder{id: id, dir: s.path("imports", id)}
}

func (f importFolder) path(name string) string { return filepath.Join(f.dir, name) }

// readStateFile returns tracker.ErrGone if there is no such import.
func (f importFolder) readStateFile() ([]byte, error) {
	data, err := os.ReadFile(f.path("state"))
	if !errors.Is(err, fs.ErrNotExist) {
		return data, err
	}
	// The state is written before the pages. Look again, in case both have just come.
	if !fileExists(f.path(pagesPart)) {
		return nil, tracker.ErrGone
	}
	data, err = os.ReadFile(f.path("state"))
	return data, f.unreadable("state", err)
}

func (f importFolder) readState() (*state, error) {
	data, err := f.readStateFile()
	if err != nil {
		return nil, err
	}
	s, err := decodeState(data)
	return s, f.unreadable("state", err)
}

// unreadable words the error of reading one of the import's files, if there is one.
func (f importFolder) unreadable(name string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, record.ErrNewerFormat):
		return fmt.Errorf("import %s was %w", f.id, err)
	case errors.Is(err, fs.ErrNotExist):
		err = errors.New("it is missing")
	}
	return fmt.Errorf("%w: %s: %w; restore %s from a backup, or remove it", tracker.ErrDamaged, name, err, f.dir)
}

// own takes the import's lock. It returns tracker.ErrElsewhere if another process
// has it, and tracker.ErrGone if there is no such folder.
func (f importFolder) own() (*flock.Flock, error) {
	lock := flock.New(f.path("lock"))
	for range 1000 {
		locked, err := lock.TryLock()
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil, tracker.ErrGone
		case err != nil:
			return nil, unwritable(err)
		case locked:
			return lock, nil
		}
		// Readers hold the lock too, but shared, and only for a moment.
		release, owned := f.lookForOwner()
		release()
		if owned {
			break
		}
		time.Sleep(time.Millisecond)
	}
	return nil, tracker.ErrElsewhere
}

// lookForOwner reports whether a process owns the import. If none does, none will until release is called.
func (f importFolder) lookForOwner() (release func(), owned bool) {
	lock := flock.New(f.path("lock"), flock.SetFlag(os.O_RDONLY))
	shared, err := lock.TryRLock()
	return func() { _ = lock.Close() }, err == nil && !shared
}

// replaceFile gives a file new content, whole or not at all, and waits for the disk.
func replaceFile(path string, content []byte) error {
	dir := filepath.Dir(path)
	draft, err := os.OpenFile(filepath.Join(dir, "."+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(content)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Rename(draft.Name(), path); err != nil {
		return err
	}
	syncFolder(dir)
	return nil
}

// syncFolder waits until the names in a folder are on the disk, where the system can say.
func syncFolder(dir string) {
	if folder, err := os.Open(dir); err == nil {
		_ = folder.Sync()
		_ = folder.Close()
	}
}

func fileExists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
