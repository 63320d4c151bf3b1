// Package embedded is a store inside the process, for programs that have no Redis.
// It runs the same queue and the same scripts, so imports behave as they would
// there, and it opens no port.
//
// [Open] keeps nothing once it is closed, which suits scripts and tests:
//
//	store, err := embedded.Open()
//	defer store.Close()
//	client := workflow.NewClient(store.Client(), workflow.ClientOptions{})
//
// It also works inside a testing/synctest bubble, where back-off takes no time.
//
// [OpenFolder] keeps imports on disk, so that a later process can list, resume,
// retry and revert them.
package embedded

import (
	"errors"

	"github.com/redis/go-redis/v9"

	"github.com/rowstep/rowstep/internal/localstore"
	"github.com/rowstep/rowstep/internal/localstore/memory"
)

// Store is an in-process store.
type Store struct{ client redis.UniversalClient }

// Open returns an empty store in memory.
func Open() (*Store, error) {
	rdb, err := memory.Open()
	if err != nil {
		return nil, err
	}
	return &Store{rdb}, nil
}

// OpenFolder returns the store that is kept in dir, which it makes if need be. The
// folder holds the sheets' contents, and only its owner can read them.
//
// Any number of processes on one machine may open the same folder. Each works on the
// imports that it submits or sets going again, and can read, pause and cancel those of
// the others. An import whose process ended before it had finished is paused, with
// Interrupted set in its status, until it is resumed.
func OpenFolder(dir string) (*Store, error) {
	folder, err := localstore.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := folder.Create(); err != nil {
		return nil, errors.Join(err, folder.Close())
	}
	return &Store{folder}, nil
}

// Client returns the store's client, for workflow.NewClient and workflow.NewWorker.
func (s *Store) Client() redis.UniversalClient { return s.client }

// Close ends the store. Stop its workers first. A store in a folder returns an error
// if it could not write all that has happened.
func (s *Store) Close() error { return s.client.Close() }
