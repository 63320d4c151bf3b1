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
	"net"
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
	if err != nil {
		return nil, err
	}
	node, single := client.(*redis.Client)
	if !single {
		return client, nil
	}
	// An ACL may refuse INFO. The server is then taken for what the URL says.
	info := describe(ctx, node)
	switch {
	case info.Item("Cluster", "cluster_enabled") == "1":
		_ = node.Close()
		return connect(ctx, u, true)
	case info.Item("Server", "redis_mode") == "sentinel":
		_ = node.Close()
		return nil, sentinelError(u, info)
	case info.Item("Replication", "role") == "slave":
		_ = node.Close()
		master := net.JoinHostPort(info.Item("Replication", "master_host"), info.Item("Replication", "master_port"))
		return nil, fmt.Errorf("the Redis at %s is a replica, which cannot be written; name its master, %s", u.Host, master)
	}
	return client, nil
}

// sentinelError is for the URL of a Sentinel that does not say which master to use.
func sentinelError(u *url.URL, info *redis.InfoCmd) error {
	name := "NAME"
	if first, ok := strings.CutPrefix(info.Item("Sentinel", "master0"), "name="); ok {
		name, _, _ = strings.Cut(first, ",")
	}
	return fmt.Errorf("%w: %s is a Sentinel, so add ?master_name=%s", ErrInvalid, u.Host, name)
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
	scheme, _, _ := strings.Cut(raw, "://")
	switch {
	case !slices.Contains([]string{"redis", "rediss", "unix"}, scheme):
		return nil, fmt.Errorf("%w: write it as redis://HOST:PORT, or rediss://HOST:PORT for TLS", ErrInvalid)
	case err != nil || u.Fragment != "" || strings.Contains(u.EscapedPath()+u.RawQuery, "@"):
		return nil, fmt.Errorf("%w: write it as redis://USER:PASSWORD@HOST:PORT, "+
			"with / ? # @ %% in a password percent-encoded", ErrInvalid)
	case u.Scheme != "unix" && u.Hostname() == "":
		return nil, fmt.Errorf("%w: it names no host", ErrInvalid)
	case slices.ContainsFunc(replicaOptions, u.Query().Has):
		return nil, fmt.Errorf("%w: imports need the master, so it may have none of %s",
			ErrInvalid, strings.Join(replicaOptions, ", "))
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
		return nil, explain(ctx, u, cluster, err)
	}
	return client, nil
}

// explain says why a server did not answer the first PING.
func explain(ctx context.Context, u *url.URL, cluster bool, err error) error {
	shown := Redact(u.String())
	if redis.IsAuthError(err) {
		return fmt.Errorf("cannot log in to Redis at %s: %w; check the user and password in the URL", shown, err)
	}
	// A Sentinel answers, but knows neither SELECT nor the commands of a Cluster.
	if _, answered := errors.AsType[redis.Error](err); answered && (cluster || u.Path != "") {
		node, openErr := open(&url.URL{Scheme: u.Scheme, User: u.User, Host: u.Host}, false)
		if openErr == nil {
			defer node.Close()
			if info := describe(ctx, node); info.Item("Server", "redis_mode") == "sentinel" && !u.Query().Has("master_name") {
				return sentinelError(u, info)
			}
		}
	}
	return fmt.Errorf("cannot reach Redis at %s: %w; check the URL and that the server is running", shown, err)
}

// open makes a client that does not tell Redis its library's version, which costs each connection a round trip.
func open(u *url.URL, cluster bool) (redis.UniversalClient, error) {
	switch {
	case u.Query().Has("master_name"):
		options, err := redis.ParseFailoverURL(u.String())
		if err != nil {
			return nil, err
		}
		if options.TLSConfig != nil {
			// Without a fixed name, each server's certificate is checked against the address that was dialed.
			options.TLSConfig.ServerName = ""
		}
		options.DisableIdentity = true
		return redis.NewFailoverClient(options), nil
	case cluster:
		options, err := redis.ParseClusterURL(u.String())
		if err != nil {
			return nil, err
		}
		options.DisableIdentity = true
		return redis.NewClusterClient(options), nil
	}
	options, err := redis.ParseURL(u.String())
	if err != nil {
		return nil, err
	}
	options.DisableIdentity = true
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

// describe returns the server's INFO, which is empty if the server refuses it.
func describe(ctx context.Context, node redis.UniversalClient) *redis.InfoCmd {
	info := redis.NewInfoCmd(ctx, "info")
	_ = node.Process(ctx, info)
	return info
}
