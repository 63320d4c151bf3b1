//go:build unix

package cmd

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/rowstep/rowstep/internal/dev/testserver"
)

// patience is long enough for a busy machine. No test waits that long to pass.
const patience = 2 * time.Minute

func TestScripts(t *testing.T) {
	testscript.Run(t, scriptParams("testdata/script"))
}

// Each of these scripts has a Redis of its own in $ROWSTEP_REDIS.
func TestScriptsOnRedis(t *testing.T) {
	testserver.NeedRedis(t)
	params := scriptParams("testdata/redis")
	params.Setup = func(env *testscript.Env) error {
		server, err := testserver.StartRedis(t.TempDir())
		if err == nil {
			env.Defer(server.Close)
			env.Setenv(redisVariable, server.URL())
		}
		return errors.Join(err, useOwnStore(env))
	}
	testscript.Run(t, params)
}

// useOwnStore moves the local store's default place into the script's folder.
func useOwnStore(env *testscript.Env) error {
	env.Setenv("XDG_STATE_HOME", filepath.Join(env.WorkDir, ".state"))
	return nil
}

func scriptParams(dir string) testscript.Params {
	return testscript.Params{
		Dir: dir, RequireExplicitExec: true, Deadline: time.Now().Add(2 * patience), Setup: useOwnStore,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "keep": keep, "keepid": keepID, "await": await, "freeport": freePort,
		},
	}
}

// exits STATUS PROGRAM ARG... is exec for a given exit status.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status = exit.ExitCode()
		err = nil
	}
	ts.Check(err)
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

// keep NAME puts the last command's output into a variable.
func keep(ts *testscript.TestScript, _ bool, args []string) {
	ts.Setenv(args[0], strings.TrimSpace(ts.ReadFile("stdout")))
}

// keepid NAME puts the first import ID that the last command printed into a variable.
func keepID(ts *testscript.TestScript, _ bool, args []string) {
	id := regexp.MustCompile(`\b[0-9A-Z]{26}\b`).FindString(ts.ReadFile("stderr") + ts.ReadFile("stdout"))
	if id == "" {
		ts.Fatalf("no import ID was printed")
	}
	ts.Setenv(args[0], id)
}

// await FILE waits until the file exists.
func await(ts *testscript.TestScript, _ bool, args []string) {
	if !eventually(func() bool { _, err := os.Stat(ts.MkAbs(args[0])); return err == nil }) {
		ts.Fatalf("%s never appeared", args[0])
	}
}

// freeport NAME puts a loopback address where nothing listens into a variable.
func freePort(ts *testscript.TestScript, _ bool, args []string) {
	port, err := testserver.ReservePort()
	ts.Check(err)
	ts.Defer(port.Release)
	ts.Setenv(args[0], port.Addr())
}

func eventually(met func() bool) bool {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if met() {
			return true
		}
	}
	return false
}
