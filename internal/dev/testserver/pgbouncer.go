package testserver

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

// PgBouncer starts a pooler in front of a server, for one test, and returns its host:port.
// mode is its pool_mode. It keeps two connections to the server for each database.
func PgBouncer(tb testing.TB, server *PostgresServer, mode string) string {
	tb.Helper()
	program := Program(tb, "pgbouncer", "/usr/sbin/pgbouncer")
	port, err := ReservePort()
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(port.Release)
	dir := tb.TempDir()
	config := fmt.Sprintf(`[databases]
* = host=127.0.0.1 port=%d user=postgres
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = any
pool_mode = %s
default_pool_size = 2
server_round_robin = 1
`, server.port.Number, port.Number, mode)
	if err := os.WriteFile(filepath.Join(dir, "pgbouncer.ini"), []byte(config), 0o644); err != nil {
		tb.Fatal(err)
	}
	cmd := exec.Command(program, "pgbouncer.ini")
	cmd.Dir = dir
	if cmd.SysProcAttr, err = unprivileged(dir); err != nil {
		tb.Fatal(err)
	}
	process, err := startServer(cmd, filepath.Join(dir, "pgbouncer.log"), syscall.SIGKILL, func() error {
		conn, err := net.Dial("tcp", port.Addr())
		if err != nil {
			return err
		}
		return conn.Close()
	})
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(process.Kill)
	return port.Addr()
}
