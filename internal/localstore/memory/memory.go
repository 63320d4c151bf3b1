// Package memory is a Redis inside the process, on which imports run when there is no other.
package memory

import (
	"context"
	"net"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"
)

// Redis is a client of a Redis that runs inside the process and opens no port.
type Redis struct {
	*redis.Client
	Server *miniredis.Miniredis
}

// Open returns a client of a new, empty Redis.
func Open() (*Redis, error) {
	server := miniredis.NewMiniRedis()
	server.ClockTTL(true)
	// The first connection starts the server, without a listener.
	conn, err := server.Dial()
	if err != nil {
		return nil, err
	}
	_ = conn.Close() // a pipe
	return &Redis{Server: server, Client: redis.NewClient(&redis.Options{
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

// Close discards the Redis.
func (m *Redis) Close() error {
	defer m.Server.Close()
	return m.Client.Close()
}
