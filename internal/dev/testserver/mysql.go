package testserver

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"
)

// MySQLVariable names the variable that holds the path of MySQL's mysqld. Without it,
// the server is MariaDB.
const MySQLVariable = "ROWSTEP_TEST_MYSQLD"

// MySQLServer is a running MariaDB or MySQL server, whose user "root" needs no password.
type MySQLServer struct {
	program, dir string
	args         []string
	port         *Port
	process      *Process
}

func mysqlPrograms() []string {
	if path := os.Getenv(MySQLVariable); path != "" {
		return []string{path}
	}
	return []string{"mariadbd", "/usr/sbin/mariadbd"}
}

// NeedMySQL is [Program] for the MariaDB or MySQL server.
func NeedMySQL(tb testing.TB) {
	tb.Helper()
	Program(tb, mysqlPrograms()...)
}

// StartMySQL makes a server under dir and starts it, with its default settings but for
// args. The error is exec.ErrNotFound if none is installed.
func StartMySQL(dir string, args ...string) (*MySQLServer, error) {
	program, err := lookPath(mysqlPrograms()...)
	if err != nil {
		return nil, err
	}
	s := &MySQLServer{program: program, dir: filepath.Join(dir, "mysql"), args: args}
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return nil, err
	}
	if out, err := s.installer().CombinedOutput(); err != nil {
		return nil, fmt.Errorf("making the server's files: %w\n%s", err, out)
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

// IsMariaDB tells the two kinds of server apart.
func (s *MySQLServer) IsMariaDB() bool { return os.Getenv(MySQLVariable) == "" }

func (s *MySQLServer) commonArgs() []string {
	args := []string{"--no-defaults", "--datadir=" + filepath.Join(s.dir, "data"), "--tmpdir=" + s.dir}
	if os.Geteuid() == 0 {
		args = append(args, "--user=root")
	}
	return args
}

func (s *MySQLServer) installer() *exec.Cmd {
	if !s.IsMariaDB() {
		return exec.Command(s.program, append(s.commonArgs(), "--initialize-insecure")...)
	}
	return exec.Command("mariadb-install-db", append(s.commonArgs(), "--skip-test-db", "--skip-name-resolve",
		"--auth-root-authentication-method=normal", "--innodb-log-file-size=8M", "--debug-no-sync")...)
}

// Addr is the server's host:port.
func (s *MySQLServer) Addr() string { return s.port.Addr() }

// Socket is the path of the server's Unix socket.
func (s *MySQLServer) Socket() string { return filepath.Join(s.dir, "sock") }

// URL is rowstep's URL for one of the server's databases.
func (s *MySQLServer) URL(database string) string { return "mysql://root@" + s.Addr() + "/" + database }

// DSN is the driver's name for one of the server's databases, or for none. It allows scripts.
func (s *MySQLServer) DSN(database string) string {
	return "root@tcp(" + s.Addr() + ")/" + database + "?multiStatements=true&interpolateParams=true"
}

// Stop shuts the server down in good order, ending its sessions.
func (s *MySQLServer) Stop() { s.process.end(syscall.SIGTERM) }

// Kill ends the server at once, so that it next starts with crash recovery.
func (s *MySQLServer) Kill() { s.process.Kill() }

// Start starts a stopped or killed server again, on the same port and files.
func (s *MySQLServer) Start() error {
	args := []string{"--bind-address=127.0.0.1", "--port=" + strconv.Itoa(s.port.Number), "--socket=" + s.Socket()}
	if !s.IsMariaDB() {
		args = append(args, "--mysqlx=off")
	}
	cmd := exec.Command(s.program, slices.Concat(s.commonArgs(), args, s.args)...)
	process, err := startServer(cmd, filepath.Join(s.dir, "mysql.log"), syscall.SIGKILL, s.greets)
	if err == nil {
		s.process = process
	}
	return err
}

// greets waits for the packet with which the server begins a connection.
func (s *MySQLServer) greets() error {
	conn, err := net.Dial("tcp", s.Addr())
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := conn.SetDeadline(time.Now().Add(startTimeout)); err != nil {
		return err
	}
	_, err = io.ReadFull(conn, make([]byte, 5))
	return err
}

// Close ends the server for good.
func (s *MySQLServer) Close() {
	s.Kill()
	s.port.Release()
}
