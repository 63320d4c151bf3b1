package cmd

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/adrg/xdg"
	"github.com/redis/go-redis/v9"
	"github.com/spf13/cobra"

	"github.com/rowstep/rowstep/cmd/internal/redisurl"
	"github.com/rowstep/rowstep/internal/localstore"
	"github.com/rowstep/rowstep/internal/localstore/memory"
	"github.com/rowstep/rowstep/workflow"
)

const (
	redisVariable = "ROWSTEP_REDIS"
	storeVariable = "ROWSTEP_STORE"
	// noStore, in place of a folder, keeps imports in memory only.
	noStore = "none"
)

// storeKind is where imports are kept.
type storeKind int

const (
	inRedis storeKind = iota
	inFolder
	inMemory
)

// store is a client of the place where imports are kept.
type store struct {
	*workflow.Client
	kind   storeKind
	redis  redis.UniversalClient
	folder *localstore.Store // nil unless kind is inFolder
	// ballast is never touched. It spaces out garbage collections while the heap is
	// small, which take a quarter of a short run on the embedded store's scripts.
	ballast []byte
}

func (a *app) newStore(kind storeKind, rdb redis.UniversalClient) *store {
	s := &store{Client: workflow.NewClient(rdb, workflow.ClientOptions{Logger: a.log}), kind: kind, redis: rdb}
	if kind != inRedis {
		s.ballast = make([]byte, 12<<20)
	}
	return s
}

// closeStore fails the command if the store could not keep all that has happened.
func (a *app) closeStore(s *store) {
	if err := s.redis.Close(); err != nil && s.kind == inFolder {
		a.closeErr = fmt.Errorf("%w\nthe store has the import as of its last checkpoint; "+
			"once there is room, this shows how to go on: %s", err, a.storeCommand("list"))
	}
}

// redisURL is "" unless imports are kept in Redis. A flag comes before a variable.
func (a *app) redisURL() string {
	if a.storeFlag != "" {
		return a.redisFlag
	}
	return cmp.Or(a.redisFlag, os.Getenv(redisVariable))
}

// storeSetting is the folder that the user named, noStore, or "" for the default.
func (a *app) storeSetting() string { return cmp.Or(a.storeFlag, os.Getenv(storeVariable)) }

// storeDir is the local store's folder. A program with importers of its own has its own.
func (a *app) storeDir() string {
	name := "rowstep"
	if len(a.registered) > 0 {
		name += "-" + a.name()
	}
	return cmp.Or(a.storeSetting(), filepath.Join(xdg.StateHome, name))
}

// openRedis is for the commands that make sense only beside other processes' workers.
func (a *app) openRedis(ctx context.Context) (*store, error) {
	if a.redisURL() == "" {
		return nil, fmt.Errorf("this command needs Redis; name one with --redis redis://HOST:PORT or %s, "+
			"or do without one by %s run or %[2]s serve", redisVariable, a.program)
	}
	rdb, err := redisurl.Connect(ctx, a.redisURL())
	if err != nil {
		return nil, err
	}
	return a.newStore(inRedis, rdb), nil
}

func (a *app) openMemory() (*store, error) {
	rdb, err := memory.Open()
	if err != nil {
		return nil, err
	}
	return a.newStore(inMemory, rdb), nil
}

// openHistory opens the store that has the earlier imports.
func (a *app) openHistory(ctx context.Context) (*store, error) {
	if a.redisURL() != "" {
		return a.openRedis(ctx)
	}
	if a.storeSetting() == noStore {
		return nil, fmt.Errorf("no imports are kept, since the store is turned off; "+
			"name a folder with --store or %s, or a Redis with --redis", storeVariable)
	}
	folder, err := localstore.Open(a.storeDir())
	if err != nil {
		return nil, err
	}
	s := a.newStore(inFolder, folder)
	s.folder = folder
	return s, nil
}

// openForImports opens the store for a command that makes new imports.
func (a *app) openForImports(ctx context.Context) (*store, error) {
	if a.redisURL() != "" {
		return a.openRedis(ctx)
	}
	if a.storeSetting() == noStore {
		return a.openMemory()
	}
	s, err := a.openHistory(ctx)
	if err != nil {
		return a.doWithoutFolder(err)
	}
	if err := s.folder.Create(); err != nil {
		a.closeStore(s)
		return a.doWithoutFolder(err)
	}
	return s, nil
}

// doWithoutFolder goes on in memory, unless the user asked for the folder that cannot be used.
func (a *app) doWithoutFolder(cause error) (*store, error) {
	if a.storeSetting() != "" {
		return nil, cause
	}
	a.warn("%s; imports are not kept, so they cannot be resumed or reverted. "+
		"Name another folder with --store, or say --store none", cause)
	return a.openMemory()
}

// storeAction is action for a command about earlier imports.
func (a *app) storeAction(
	run func(ctx context.Context, s *store, args []string) error,
) func(*cobra.Command, []string) error {
	return a.action(func(ctx context.Context, args []string) error {
		s, err := a.openHistory(ctx)
		if err != nil {
			return err
		}
		defer a.closeStore(s)
		return run(ctx, s, args)
	})
}
