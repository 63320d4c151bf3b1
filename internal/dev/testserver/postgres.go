package testserver

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// PostgresServer is a running PostgreSQL cluster whose superuser, "postgres",
// needs no password.
type PostgresServer struct {
	bin, dir  string
	args      []string
	port      *Port
	process   *Process
	databases atomic.Int64
}

// NeedPostgres is [Program] for the PostgreSQL server.
func NeedPostgres(tb testing.TB) {
	tb.Helper()
	Program(tb, initdbPrograms()...)
}

// Postgres starts a cluster for one test. It does not sync to disk, which loses
// nothing as long as the machine stays up. To save a second a test, share one
// server and give each test a [PostgresServer.NewDatabase].
func Postgres(tb testing.TB) *PostgresServer {
	tb.Helper()
	NeedPostgres(tb)
	s, err := StartPostgres(tb.TempDir(), "-c", "fsync=off")
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(s.Close)
	return s
}

// StartPostgres makes a cluster under dir and starts it, with PostgreSQL's
// default settings but for args, which are those of postgres. The error is
// exec.ErrNotFound if PostgreSQL is not installed.
func StartPostgres(dir string, args ...string) (*PostgresServer, error) {
	initdb, err := lookPath(initdbPrograms()...)
	if err != nil {
		return nil, err
	}
	s := &PostgresServer{bin: filepath.Dir(initdb), dir: filepath.Join(dir, "postgres"), args: args}
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return nil, err
	}
	cmd, err := s.command("initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
	if err != nil {
		return nil, err
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("initdb: %w\n%s", err, out)
	}
	if s.port, err = ReservePort(); err != nil {
		return nil, err
	}
	if err := s.Start(); err != nil {
		s.port.Release()
		return nil, err
	}
	return s, nil
}

// initdbPrograms includes Debian's places, which are not on the PATH.
func initdbPrograms() []string {
	debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	slices.Reverse(debian)
	return append([]string{"initdb"}, debian...)
}

// URL is the URL of the database "postgres".
func (s *PostgresServer) URL() string { return s.url("postgres") }

// Addr is the server's host:port.
func (s *PostgresServer) Addr() string { return s.port.Addr() }

// NewDatabase creates an empty database and returns its URL. options are those of CREATE DATABASE.
func (s *PostgresServer) NewDatabase(tb testing.TB, options ...string) string {
	tb.Helper()
	name := "test" + strconv.FormatInt(s.databases.Add(1), 10)
	if err := s.exec("CREATE DATABASE " + name + " " + strings.Join(options, " ")); err != nil {
		tb.Fatal(err)
	}
	return s.url(name)
}

// Stop shuts the server down in good order, ending its sessions.
func (s *PostgresServer) Stop() { s.process.end(os.Interrupt) }

// Kill ends all the server's processes at once, so that it next starts with
// crash recovery.
func (s *PostgresServer) Kill() { s.process.end(syscall.SIGQUIT) }

// Start starts a stopped or killed server again, on the same port and files.
func (s *PostgresServer) Start() error {
	args := []string{"-h", "127.0.0.1", "-p", strconv.Itoa(s.port.Number), "-c", "unix_socket_directories="}
	cmd, err := s.command("postgres", append(args, s.args...)...)
	if err != nil {
		return err
	}
	ready := func() error { return s.exec("SELECT 1") }
	process, err := startServer(cmd, filepath.Join(s.dir, "postgres.log"), syscall.SIGQUIT, ready)
	if err == nil {
		s.process = process
	}
	return err
}

// Close ends the server for good.
func (s *PostgresServer) Close() {
	s.Kill()
	s.port.Release()
}

func (s *PostgresServer) url(database string) string {
	return "postgres://postgres@" + s.port.Addr() + "/" + database + "?sslmode=disable"
}

func (s *PostgresServer) command(program string, args ...string) (*exec.Cmd, error) {
	cmd := exec.Command(filepath.Join(s.bin, program), append([]string{"-D", "data"}, args...)...)
	cmd.Dir = s.dir
	var err error
	cmd.SysProcAttr, err = unprivileged(s.dir)
	return cmd, err
}

func (s *PostgresServer) exec(statement string) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	conn, err := pgconn.Connect(ctx, s.URL())
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return conn.Exec(ctx, statement).Close()
}
