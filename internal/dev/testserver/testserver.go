// Package testserver starts real Redis and PostgreSQL servers on loopback for
// tests, benchmarks and the chaos run.
//
// [Redis] and [Postgres] serve one test and stop with it. [StartRedis] and
// [StartPostgres] are for code that has no testing.TB. On Linux every child dies
// with the process that started it, however that ends.
package testserver

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// Program returns the path of the first of the named programs that is
// installed. If there is none it skips the test, or fails it under CI=true.
func Program(tb testing.TB, names ...string) string {
	tb.Helper()
	path, err := lookPath(names...)
	if err == nil {
		return path
	}
	if os.Getenv("CI") == "true" {
		tb.Fatal(err)
	}
	tb.Skip(err)
	return ""
}

func lookPath(names ...string) (string, error) {
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s is not installed: %w", strings.Join(names, " or "), exec.ErrNotFound)
}
