// Package embedded is a store inside the process, for scripts, tests and trying
// things out. It stands in for Redis and runs the same queue and the same
// scripts, so imports behave as they would there. It opens no port, and keeps
// nothing once it is closed.
//
//	store, err := embedded.Open()
//	defer store.Close()
//	client := workflow.NewClient(store.Client(), workflow.ClientOptions{})
//
// It also works inside a testing/synctest bubble, where back-off takes no time.
package embedded

import (
	"context"
	"net"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"
)

// Store is an in-process store.
type Store struct {
	server *miniredis.Miniredis
	client *redis.Client
}

// Open returns an empty store.
func Open() (*Store, error) {
	server := miniredis.NewMiniRedis()
	server.ClockTTL(true)
	// The first connection starts the server, without a listener.
	conn, err := server.Dial()
	if err != nil {
		return nil, err
	}
	_ = conn.Close() // a pipe
	return &Store{server, redis.NewClient(&redis.Options{
		Addr: "127.0.0.1:0", // never dialed
		Dialer: func(context.Context, string, string) (net.Conn, error) {
			pipe, err := server.Dial()
			return &buffered{Conn: pipe}, err
		},
		// Nothing can come between the two ends, however busy the process is.
		ReadTimeout: -1, WriteTimeout: -1, PoolSize: 64,
		Protocol: 2, DisableIdentity: true,
	})}, nil
}

// Client returns the store's client, for workflow.NewClient and workflow.NewWorker.
func (s *Store) Client() redis.UniversalClient { return s.client }

// Close discards the store. Stop its workers first.
func (s *Store) Close() error {
	defer s.server.Close()
	return s.client.Close()
}
