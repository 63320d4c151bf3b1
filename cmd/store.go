package cmd

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"

	"github.com/redis/go-redis/v9"
	"github.com/spf13/cobra"

	"github.com/rowstep/rowstep/cmd/internal/redisurl"
	"github.com/rowstep/rowstep/workflow"
	"github.com/rowstep/rowstep/workflow/embedded"
)

const redisVariable = "ROWSTEP_REDIS"

// store is where imports are kept: a Redis, or the embedded store.
type store struct {
	*workflow.Client
	io.Closer
	redis    redis.UniversalClient
	embedded bool
	// ballast is never touched. It spaces out garbage collections while the heap is
	// small, which take a quarter of a short run on the embedded store's scripts.
	ballast []byte
}

func (a *app) redisURL() string { return cmp.Or(a.redisFlag, os.Getenv(redisVariable)) }

// connect opens the Redis that the user named.
func (a *app) connect(ctx context.Context) (*store, error) {
	if a.redisURL() == "" {
		return nil, fmt.Errorf("this command needs Redis, since the embedded store keeps nothing after exit; "+
			"name one with --redis redis://HOST:PORT or %s", redisVariable)
	}
	rdb, err := redisurl.Connect(ctx, a.redisURL())
	if err != nil {
		return nil, err
	}
	return &store{Client: a.newClient(rdb), Closer: rdb, redis: rdb}, nil
}

// embed opens a store in this process.
func (a *app) embed() (*store, error) {
	s, err := embedded.Open()
	if err != nil {
		return nil, err
	}
	rdb := s.Client()
	return &store{Client: a.newClient(rdb), Closer: s, redis: rdb, embedded: true, ballast: make([]byte, 12<<20)}, nil
}

// connectOrEmbed opens Redis if the user named one.
func (a *app) connectOrEmbed(ctx context.Context) (*store, error) {
	if a.redisURL() == "" {
		return a.embed()
	}
	return a.connect(ctx)
}

func (a *app) newClient(rdb redis.UniversalClient) *workflow.Client {
	return workflow.NewClient(rdb, workflow.ClientOptions{Logger: a.log})
}

// redisAction is action for a command that starts by connecting to Redis.
func (a *app) redisAction(run func(ctx context.Context, s *store, args []string) error) func(*cobra.Command, []string) error {
	return a.action(func(ctx context.Context, args []string) error {
		s, err := a.connect(ctx)
		if err != nil {
			return err
		}
		defer s.Close()
		return run(ctx, s, args)
	})
}
