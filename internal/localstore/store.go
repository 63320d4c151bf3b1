// Package localstore keeps imports in a folder, for use without a Redis server.
//
// The engine works as ever, on a Redis in memory. That holds a working copy of each
// import that the process has looked at. A process changes an import only while it
// owns it, by a file lock, and writes checkpoints; the others read the last one.
//
//	format               the version of this layout
//	lock                 held for a moment, to change a list
//	imports/ID/state     the import's small keys, and how long its logs are; replaced by rename
//	imports/ID/pages     a log of its rows
//	imports/ID/page-N    a large page of them, for which the log has only a mark
//	imports/ID/outcomes  a log of its outcomes
//	imports/ID/lock      held by its owner
//	imports/ID/ask-*     requests to the owner, such as to pause
//	lists/DIGEST         the IDs of the imports that share an upload key, a file or a line
//	expiry/TIME-ID       when to see whether an import can go
//	trash/               imports that are being removed
package localstore

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/rowstep/rowstep/internal/engine/tracker"
	"github.com/rowstep/rowstep/internal/localstore/memory"
	"github.com/rowstep/rowstep/internal/record"
)

// format is the version of the folder's layout and of its files.
const format = 1

const (
	checkpointInterval = 250 * time.Millisecond
	sweepInterval      = time.Minute
	// A working copy of an import that the process does not own is dropped after this long without use.
	unusedFor = 30 * time.Second
)

// ErrUnwritable is wrapped by the error for a store that cannot be written, as on a full disk.
var ErrUnwritable = errors.New("cannot write the store")

// Store is a Redis client whose imports are kept in a folder. It is safe for
// concurrent use, and any number of processes may open the same folder.
type Store struct {
	*memory.Redis
	// Origin, if set, says how to find again the importer of an import that is being made.
	Origin func(importer string) Origin
	// Admit, if set, may refuse to let an import's steps start again in this process.
	Admit func(ctx context.Context, id string) error

	dir string
	// copies works on the working copies as they are, without the folder.
	copies *tracker.Tracker

	mu      sync.Mutex
	imports map[string]*workingCopy

	stop    context.CancelFunc
	stopped chan struct{}
}

var _ tracker.Keeper = (*Store)(nil)

// Open opens the store in dir. It writes nothing if there is none yet; see [Store.Create].
func Open(dir string) (*Store, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if err := checkFormat(dir); err != nil {
		return nil, err
	}
	working, err := memory.Open()
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	s := &Store{
		Redis: working, dir: dir, copies: tracker.New(working.Client), imports: map[string]*workingCopy{},
		stop: stop, stopped: make(chan struct{}),
	}
	s.sweep()
	go s.tend(ctx)
	return s, nil
}

const formatLine = "rowstep store %d\n"

func checkFormat(dir string) error {
	text, err := os.ReadFile(filepath.Join(dir, "format"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("cannot read the store: %w", err)
	}
	var version int
	if _, err := fmt.Sscanf(string(text), formatLine, &version); err != nil {
		return fmt.Errorf("%s is not a store of imports: its file \"format\" is something else", dir)
	}
	if version > format {
		return fmt.Errorf("the store in %s was %w", dir, record.ErrNewerFormat)
	}
	return nil
}

// Create makes the store's folders if they are missing, and finds out whether new
// imports can be written there.
func (s *Store) Create() error {
	if !fileExists(s.path("format")) {
		// Expired imports and the trash get removed, so no folder of somebody else's may be taken for them.
		// The format file comes first, so another process that is just making the store is no such case.
		inUse := slices.ContainsFunc(folders, func(folder string) bool { return fileExists(s.path(folder)) })
		if inUse && !fileExists(s.path("format")) {
			return fmt.Errorf("%s has other files; name an empty folder for the store", s.dir)
		}
		if err := os.MkdirAll(s.dir, 0o700); err != nil {
			return unwritable(err)
		}
		if err := replaceFile(s.path("format"), fmt.Appendf(nil, formatLine, format)); err != nil {
			return unwritable(err)
		}
	}
	for _, folder := range folders {
		if err := os.MkdirAll(s.path(folder), 0o700); err != nil {
			return unwritable(err)
		}
	}
	probe, err := os.MkdirTemp(s.path("trash"), "")
	if err != nil {
		return unwritable(err)
	}
	_ = os.Remove(probe) // or else the next sweep does
	return nil
}

var folders = []string{"imports", "lists", "expiry", "trash"}

func unwritable(err error) error { return fmt.Errorf("%w: %w", ErrUnwritable, err) }

// Dir returns the store's folder.
func (s *Store) Dir() string { return s.dir }

func (s *Store) path(parts ...string) string { return filepath.Join(s.dir, filepath.Join(parts...)) }

// Close writes a last checkpoint of the imports that the process owns, and lets go
// of them. Those that have not finished are then interrupted.
func (s *Store) Close() error {
	s.stop()
	<-s.stopped
	var errs []error
	for _, w := range s.workingCopies() {
		errs = append(errs, w.close())
	}
	return errors.Join(append(errs, s.Redis.Close())...)
}

// tend does all that the store does by the clock.
func (s *Store) tend(ctx context.Context) {
	defer close(s.stopped)
	checkpoints := time.NewTicker(checkpointInterval)
	defer checkpoints.Stop()
	sweeps := time.NewTicker(sweepInterval)
	defer sweeps.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-sweeps.C:
			s.sweep()
		case <-checkpoints.C:
			for _, w := range s.workingCopies() {
				w.tend()
			}
		}
	}
}

// workingCopy returns the process's copy of an import, which may be empty yet.
func (s *Store) workingCopy(id string) *workingCopy {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.imports[id] == nil {
		s.imports[id] = &workingCopy{store: s, folder: s.importFolder(id), id: id}
	}
	return s.imports[id]
}

func (s *Store) workingCopies() []*workingCopy {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.imports))
}

// Fetch implements [tracker.Keeper].
func (s *Store) Fetch(_ context.Context, id string, rows bool) (elsewhere bool, err error) {
	return s.workingCopy(id).fetch(rows)
}

// MayStart implements [tracker.Keeper].
func (s *Store) MayStart(ctx context.Context, id string) error {
	if s.Admit == nil {
		return nil
	}
	return s.Admit(ctx, id)
}

// Change implements [tracker.Keeper].
func (s *Store) Change(ctx context.Context, id string, change tracker.Change, script func() error) error {
	if change.Starts {
		if err := s.MayStart(ctx, id); err != nil {
			return err
		}
	}
	return s.workingCopy(id).change(ctx, change, script)
}

// OriginOf returns what [Store.Origin] said of an import when it last set it going.
func (s *Store) OriginOf(id string) (Origin, error) {
	state, err := s.importFolder(id).readState()
	if err != nil {
		return Origin{}, err
	}
	return state.Origin, nil
}
