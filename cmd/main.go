package cmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"github.com/redis/go-redis/v9/logging"

	"github.com/rowstep/rowstep/cmd/internal/console"
	"github.com/rowstep/rowstep/cmd/internal/redisurl"
	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/workflow"
)

// Main runs the command in os.Args and exits: with 0 if every row is fine, 1 if
// the job could not be done, 2 for wrong usage, and 3 if an import finished but
// some of its rows did not succeed.
//
// The first interrupt or SIGTERM stops the command in good order, and a second
// ends it at once.
func Main(importers ...*importer.Importer) {
	logging.Disable() // go-redis would log each failed dial; its errors are reported once
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	os.Exit(int(newApp(os.Args[0], importers).execute(ctx, os.Args[1:])))
}

// app is what the commands share.
type app struct {
	program    string // as the user would type it
	registered []*importer.Importer

	stdin  *os.File
	stdout io.Writer
	stderr *console.Progress
	log    *slog.Logger // set when the command starts

	redisFlag string
	logLevel  string
	logFormat string
	started   bool // the command line was accepted
}

func newApp(program string, registered []*importer.Importer) *app {
	if filepath.IsAbs(program) {
		program = filepath.Base(program)
	}
	return &app{
		program: program, registered: registered,
		stdin: os.Stdin, stdout: os.Stdout, stderr: console.NewProgress(os.Stderr),
	}
}

func (a *app) execute(ctx context.Context, args []string) exitStatus {
	root := a.rootCommand()
	root.SetArgs(args)
	command, err := root.ExecuteContextC(ctx)
	a.stderr.End()
	if status, ok := errors.AsType[exitStatus](err); ok || err == nil {
		return status
	}
	message := urlPassword.ReplaceAllString(strings.TrimSpace(err.Error()), "${1}${3}xxxxx${2}")
	for line := range strings.Lines(root.Name() + ": " + message) {
		console.Line(a.stderr, "%s", strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "  "))
	}
	_, misused := errors.AsType[usageError](err)
	if misused || !a.started || errors.Is(err, workflow.ErrInvalidOption) || errors.Is(err, redisurl.ErrInvalid) {
		console.Line(a.stderr, "see: %s --help", command.CommandPath())
		return exitUsage
	}
	return exitFailed
}

// urlPassword finds the password of a URL that was given in the wrong place, and
// that an error therefore quotes.
var urlPassword = regexp.MustCompile(`(://[^:/\s]*:)\S+(@)|([?&]password=)[^&\s"]+`)

// exitStatus, as an error, ends a command that has said all there is to say.
type exitStatus int

const (
	exitOK       exitStatus = 0
	exitFailed   exitStatus = 1
	exitUsage    exitStatus = 2
	exitSomeRows exitStatus = 3
)

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// usageError is a mistake on the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }
