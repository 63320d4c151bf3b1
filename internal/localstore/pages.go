package localstore

import (
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/rowstep/rowstep/internal/engine/tracker"
)

const (
	// largePage is the size from which a page has a file of its own, and stays out of memory until it is read.
	largePage       = 256 << 10
	largePagePrefix = "page-"
	// inOwnFile stands for such a page in the working copy and in the log. No page is so short.
	inOwnFile = "\x00"
)

// StowPage implements [tracker.Keeper].
func (s *Store) StowPage(id string, number int, page []byte) ([]byte, error) {
	if len(page) < largePage {
		return page, nil
	}
	w := s.workingCopy(id)
	w.files.Lock()
	err := w.reserve()
	w.files.Unlock()
	if err == nil {
		err = replaceFile(w.folder.path(largePageName(number)), page)
	}
	if err != nil {
		return nil, unwritable(err)
	}
	return []byte(inOwnFile), nil
}

// UnstowPage implements [tracker.Keeper].
func (s *Store) UnstowPage(id string, number int, stowed []byte) ([]byte, error) {
	if string(stowed) != inOwnFile {
		return stowed, nil
	}
	folder, name := s.importFolder(id), largePageName(number)
	page, err := os.ReadFile(folder.path(name))
	if err != nil && !s.exists(id) {
		return nil, tracker.ErrGone
	}
	return page, folder.unreadable(name, err)
}

// DropStowed implements [tracker.Keeper].
func (s *Store) DropStowed(id string) {
	w := s.workingCopy(id)
	w.files.Lock()
	defer w.files.Unlock()
	w.unreserve()
}

func largePageName(number int) string { return largePagePrefix + strconv.Itoa(number) }

func (f importFolder) removeLargePages() {
	files, _ := os.ReadDir(f.dir)
	for _, file := range files {
		if strings.HasPrefix(file.Name(), largePagePrefix) {
			_ = os.Remove(f.path(file.Name()))
		}
	}
}

// reserve makes and locks the folder of an upload, unless it has. Without a state that is
// no import yet, and if the process dies a sweep removes it.
func (w *workingCopy) reserve() error {
	if w.lock != nil {
		return nil
	}
	if err := os.Mkdir(w.folder.dir, 0o700); err != nil {
		return err
	}
	lock, err := w.folder.own()
	if err != nil {
		_ = os.RemoveAll(w.folder.dir)
		return err
	}
	w.lock = lock
	if err := w.store.markExpiry(w.id, time.Time{}); err != nil {
		w.unreserve()
		return err
	}
	return nil
}

// unreserve removes a folder that has not become an import's.
func (w *workingCopy) unreserve() {
	if w.lock == nil || w.owned.Load() {
		return
	}
	w.store.remove(w.folder, tracker.Entry{}, w.lock)
	w.store.unmarkExpiry(w.id, time.Time{})
	w.lock = nil
}
