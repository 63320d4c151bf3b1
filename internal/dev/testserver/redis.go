package testserver

import (
	"bufio"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
)

var redisPrograms = []string{"redis-server", "valkey-server"}

// RedisServer is a running redis-server.
type RedisServer struct {
	program, dir string
	args         []string
	port         *Port
	process      *Process

	once   sync.Once
	client *redis.Client
}

// NeedRedis is [Program] for the Redis server.
func NeedRedis(tb testing.TB) {
	tb.Helper()
	Program(tb, redisPrograms...)
}

// Redis starts a server for one test. It stores nothing on disk unless args,
// which are those of redis-server, say so.
func Redis(tb testing.TB, args ...string) *RedisServer {
	tb.Helper()
	NeedRedis(tb)
	s, err := StartRedis(tb.TempDir(), args...)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(s.Close)
	return s
}

// StartRedis starts a server that keeps its files in dir. The error is
// exec.ErrNotFound if Redis is not installed.
func StartRedis(dir string, args ...string) (*RedisServer, error) {
	program, err := lookPath(redisPrograms...)
	if err != nil {
		return nil, err
	}
	port, err := ReservePort()
	if err != nil {
		return nil, err
	}
	s := &RedisServer{program: program, dir: dir, args: args, port: port}
	// A Sentinel needs a file to keep its state in.
	config := "bind 127.0.0.1\nsave \"\"\nport " + strconv.Itoa(port.Number) + "\n"
	err = os.MkdirAll(dir, 0o700)
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, "redis.conf"), []byte(config), 0o600)
	}
	if err == nil {
		err = s.Start()
	}
	if err != nil {
		port.Release()
		return nil, err
	}
	return s, nil
}

// Addr is the server's host:port.
func (s *RedisServer) Addr() string { return s.port.Addr() }

// URL is the server's redis:// URL.
func (s *RedisServer) URL() string { return "redis://" + s.Addr() }

// Client returns a shared client, which is closed with the server.
func (s *RedisServer) Client() *redis.Client {
	s.once.Do(func() { s.client = redis.NewClient(&redis.Options{Addr: s.Addr()}) })
	return s.client
}

// Kill ends the server as kill -9 does.
func (s *RedisServer) Kill() { s.process.Kill() }

// Start starts a killed server again, on the same port and files, and returns
// once it has loaded them.
func (s *RedisServer) Start() error {
	cmd := exec.Command(s.program, append([]string{"./redis.conf"}, s.args...)...)
	cmd.Dir = s.dir
	process, err := startServer(cmd, filepath.Join(s.dir, "redis.log"), syscall.SIGKILL, s.ping)
	if err == nil {
		s.process = process
	}
	return err
}

// Close ends the server for good.
func (s *RedisServer) Close() {
	if s.client != nil {
		_ = s.client.Close()
	}
	s.Kill()
	s.port.Release()
}

// ping takes any answer but LOADING as ready: a demand for a password is one.
func (s *RedisServer) ping() error {
	conn, err := net.DialTimeout("tcp", s.Addr(), time.Second)
	if err != nil {
		return err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(time.Second))
	if _, err := conn.Write([]byte("PING\r\n")); err != nil {
		return err
	}
	reply, err := bufio.NewReader(conn).ReadString('\n')
	if strings.HasPrefix(reply, "-LOADING") {
		return errors.New(reply)
	}
	return err
}
