package cmd

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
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
// the work could not be done, 2 for wrong usage, and 3 if an import finished but
// some of its rows did not succeed.
//
// The first interrupt, SIGTERM or SIGHUP stops the command in good order, and a
// second interrupt or SIGTERM ends it at once.
func Main(importers ...*importer.Importer) {
	logging.Disable() // go-redis would log each failed dial; its errors are reported once
	a := newApp(os.Args[0], importers)
	a.collector = takeCollector()
	status := a.execute(a.handleSignals(), os.Args[1:])
	a.temporary.removeAll()
	os.Exit(int(status))
}

// app is what the commands share.
type app struct {
	program    string // as the user would type it
	registered []*importer.Importer
	loaded     map[*importer.Importer]string // the YAML importers in use, with their files' absolute paths
	startDir   string                        // where the user is; a command may move to an import's folder

	stdin     *os.File
	stdout    *console.Output
	stderr    *console.Progress
	log       *slog.Logger // set when the command starts
	temporary temporaryFiles
	collector collector

	redisFlag string
	storeFlag string
	logLevel  string
	logFormat string
	started   bool  // the command line was accepted
	closeErr  error // of the store, which fails a command whatever else it did
}

func newApp(program string, registered []*importer.Importer) *app {
	if filepath.IsAbs(program) {
		program = filepath.Base(program)
	}
	startDir, _ := os.Getwd() // only for advice
	return &app{
		program: program, registered: registered, loaded: map[*importer.Importer]string{}, startDir: startDir,
		stdin: os.Stdin, stdout: console.NewOutput(os.Stdout), stderr: console.NewProgress(os.Stderr),
	}
}

// name is the program's name without its folder.
func (a *app) name() string { return strings.TrimSuffix(filepath.Base(a.program), ".exe") }

func (a *app) execute(ctx context.Context, args []string) exitStatus {
	root := a.rootCommand()
	root.SetArgs(args)
	command, err := root.ExecuteContextC(ctx)
	a.stderr.End()
	lost := a.stdout.Err()
	// A reader that has closed the pipe, such as head, has all that it wanted.
	closed := errors.Is(lost, syscall.EPIPE)
	if closed && errors.Is(err, lost) {
		err = nil
	}
	status := a.report(err)
	if status == exitUsage {
		console.Line(a.stderr, "see: %s --help", command.CommandPath())
	}
	if a.closeErr != nil {
		status = a.report(a.closeErr)
	}
	if lost != nil && !errors.Is(err, lost) && !closed {
		return a.report(fmt.Errorf("cannot write to standard output: %w", withoutPath(lost)))
	}
	return status
}

// report prints an error, unless it is just an exitStatus, and returns its status.
func (a *app) report(err error) exitStatus {
	if status, ok := errors.AsType[exitStatus](err); ok || err == nil {
		return status
	}
	for line := range strings.Lines(a.name() + ": " + withoutPasswords(strings.TrimSpace(err.Error()))) {
		console.Line(a.stderr, "%s", strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "  "))
	}
	if !a.started || isMisuse(err) {
		return exitUsage
	}
	return exitFailed
}

func isMisuse(err error) bool {
	_, misused := errors.AsType[usageError](err)
	return misused || errors.Is(err, workflow.ErrInvalidOption) || errors.Is(err, redisurl.ErrInvalid)
}

func (a *app) warn(format string, args ...any) { console.Line(a.stderr, "warning: "+format, args...) }

var urlPassword = regexp.MustCompile(`(://[^:/\s]*:)\S+(@)|([?&]password=)[^&\s"]+`)

// withoutPasswords hides the password of a URL that was given in the wrong place,
// and that a message therefore quotes.
func withoutPasswords(message string) string {
	return urlPassword.ReplaceAllString(message, "${1}${3}xxxxx${2}")
}

// exitStatus, as an error, ends a command that has said all there is to say.
type exitStatus int

const (
	exitOK       exitStatus = 0
	exitFailed   exitStatus = 1
	exitUsage    exitStatus = 2
	exitSomeRows exitStatus = 3
)

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// worse returns the status that tells of more trouble: work that was not done
// outweighs an import in which some rows failed.
func (s exitStatus) worse(other exitStatus) exitStatus {
	if s == exitOK || s == exitSomeRows && other != exitOK {
		return other
	}
	return s
}

// usageError is a mistake on the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }
