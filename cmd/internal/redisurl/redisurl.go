// Package redisurl connects to a Redis server, Cluster or Sentinel group named
// by one URL.
//
//	redis://user:password@host:6379/0                      a server, or any node of a Cluster
//	rediss://host:6380                                     the same over TLS
//	redis://node1:6379?addr=node2:6379                     a Cluster, with a spare node to ask
//	redis://sentinel1:26379?master_name=m&addr=sentinel2:26379&password=p
//
// Other parameters are those of go-redis's ParseURL, ParseClusterURL and
// ParseFailoverURL. No error of this package holds a password.
package redisurl

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// ErrInvalid is wrapped by the error for a URL that cannot be used.
var ErrInvalid = errors.New("the Redis URL is not valid")

// connectTimeout bounds the first contact, go-redis's own retries included.
const connectTimeout = 4 * time.Second

var replicaOptions = []string{"read_only", "replica_only", "route_by_latency", "route_randomly"}

// Connect returns a client whose server has answered.
func Connect(ctx context.Context, raw string) (redis.UniversalClient, error) {
	u, err := parse(raw)
	if err != nil {
		return nil, err
	}
	client, err := connect(ctx, u, u.Query().Has("addr"))
	if node, ok := client.(*redis.Client); ok && inCluster(ctx, node) {
		_ = node.Close()
		return connect(ctx, u, true)
	}
	return client, err
}

// Redact returns the URL with xxxxx for its passwords.
func Redact(raw string) string {
	u, err := parse(raw)
	if err != nil {
		return "xxxxx"
	}
	if query := u.Query(); query.Has("password") {
		query.Set("password", "xxxxx")
		u.RawQuery = query.Encode()
	}
	return u.Redacted()
}

// parse quotes nothing of a URL that it refuses: where a password is not
// escaped, any part may be a piece of it.
func parse(raw string) (*url.URL, error) {
	u, err := url.Parse(raw)
	switch {
	case !strings.HasPrefix(raw, "redis://") && !strings.HasPrefix(raw, "rediss://") && !strings.HasPrefix(raw, "unix://"):
		return nil, fmt.Errorf("%w: write it as redis://HOST:PORT, or rediss://HOST:PORT for TLS", ErrInvalid)
	case err != nil || u.Fragment != "" || strings.Contains(u.EscapedPath()+u.RawQuery, "@"):
		return nil, fmt.Errorf("%w: write it as redis://USER:PASSWORD@HOST:PORT, with / ? # @ %% in a password percent-encoded", ErrInvalid)
	case u.Scheme != "unix" && u.Hostname() == "":
		return nil, fmt.Errorf("%w: it names no host", ErrInvalid)
	case slices.ContainsFunc(replicaOptions, u.Query().Has):
		return nil, fmt.Errorf("%w: imports need the master, so it may have none of %s", ErrInvalid, strings.Join(replicaOptions, ", "))
	}
	return u, nil
}

func connect(ctx context.Context, u *url.URL, cluster bool) (redis.UniversalClient, error) {
	client, err := open(u, cluster)
	if err != nil {
		return nil, fmt.Errorf("%w: %s", ErrInvalid, strings.TrimPrefix(err.Error(), "redis: "))
	}
	if err := ping(ctx, client); err != nil {
		_ = client.Close()
		if redis.IsAuthError(err) {
			return nil, fmt.Errorf("cannot log in to Redis at %s: %w; check the user and password in the URL", Redact(u.String()), err)
		}
		return nil, fmt.Errorf("cannot reach Redis at %s: %w; check the URL and that the server is running", Redact(u.String()), err)
	}
	return client, nil
}

func open(u *url.URL, cluster bool) (redis.UniversalClient, error) {
	switch {
	case u.Query().Has("master_name"):
		options, err := redis.ParseFailoverURL(u.String())
		if err != nil {
			return nil, err
		}
		return redis.NewFailoverClient(options), nil
	case cluster:
		options, err := redis.ParseClusterURL(u.String())
		if err != nil {
			return nil, err
		}
		return redis.NewClusterClient(options), nil
	}
	options, err := redis.ParseURL(u.String())
	if err != nil {
		return nil, err
	}
	return redis.NewClient(options), nil
}

// ping waits on its own clock, because go-redis does not let a context cut a
// read short.
func ping(ctx context.Context, client redis.UniversalClient) error {
	answer := make(chan error, 1)
	go func() { answer <- client.Ping(ctx).Err() }()
	select {
	case err := <-answer:
		return err
	case <-time.After(connectTimeout):
		return fmt.Errorf("no answer in %s", connectTimeout)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func inCluster(ctx context.Context, node *redis.Client) bool {
	return strings.Contains(node.Info(ctx, "cluster").Val(), "cluster_enabled:1")
}
