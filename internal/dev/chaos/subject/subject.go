// Package subject is the importer that the chaos run tortures. Each row says
// what is to become of it, and each call leaves evidence outside Redis.
package subject

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/importer/sqlstep"
)

// The importer's name and settings, and what its process exits with on a poison row.
const (
	Name         = "chaos"
	Attempts     = 3
	PoisonStatus = 97
)

// Steps are the importer's steps.
var Steps = []string{"first", "second", "third"}

// DeclaredStep is the step that is plain SQL when there is a database. It keeps
// no journal, and knows no fate but OK and Reject.
const DeclaredStep = 1

// Fate is what a row does in one of the steps. In the others it succeeds.
type Fate string

// The fates.
const (
	OK     Fate = "ok"
	Skip   Fate = "skip"
	Reject Fate = "reject"
	Flaky  Fate = "flaky"  // errs, then panics, then succeeds
	Broken Fate = "broken" // errs every time
	Poison Fate = "poison" // ends its process
)

// Row is a row of the sheet.
type Row struct {
	Fate Fate `sheet:"fate,required"`
	At   int  `sheet:"at,required"` // index into Steps
}

// While a file of one of these names is in the directory, calls report that.
const (
	OutageFile        = "outage"
	MisconfiguredFile = "misconfigured"
)

// pause makes an import last long enough for faults to hit it.
func pause() { time.Sleep(2 * time.Millisecond) }

// ConfigVariable is the environment variable that gives a worker its Config, as JSON.
const ConfigVariable = "CHAOS_CONFIG"

// Config is what all processes of a schedule share.
type Config struct {
	Dir      string
	Driver   string // of the database, or "" for none
	Source   string
	ItemSize int
}

type subject struct {
	dir     string
	journal *os.File
	calls   atomic.Int64
}

// New returns the importer, and a function that closes its journal and its database.
func New(config Config) (imp *importer.Importer, closeAll func(), err error) {
	journal, err := os.OpenFile(filepath.Join(config.Dir, journalFile), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, nil, err
	}
	s := &subject{dir: config.Dir, journal: journal}
	closeAll = func() { journal.Close() }
	var target *sqlstep.DB
	if config.Driver != "" {
		pool, err := sql.Open(config.Driver, config.Source)
		if err != nil {
			return nil, nil, errors.Join(err, journal.Close())
		}
		target = byDriver[config.Driver](pool)
		closeAll = func() {
			journal.Close()
			pool.Close()
		}
	}
	steps := make([]importer.Step[Row], len(Steps))
	for i, name := range Steps {
		steps[i] = importer.Step[Row]{
			Name: name, Attempts: Attempts, Backoff: 20 * time.Millisecond, ItemSize: config.ItemSize,
		}
		switch {
		case target == nil:
			steps[i].Run = s.run
		case i == DeclaredStep:
			steps[i].Action = sqlstep.Do(target, declared)
		default:
			steps[i].Action = sqlstep.FuncWithUndo(target, s.insert, undo)
		}
	}
	imp, err = importer.New(importer.Config[Row]{Name: Name, Workflow: steps})
	return imp, closeAll, err
}

// TokenOutput names the output by which a step's outcome tells which call made it.
func TokenOutput(step int) string { return Steps[step] + "_token" }

func (s *subject) run(_ context.Context, row *importer.Row[Row]) error {
	return s.call(row, func() (string, error) {
		return strconv.Itoa(os.Getpid()) + "." + strconv.FormatInt(s.calls.Add(1), 10), nil
	})
}

// call does the work and then meets the row's fate, so that a failing call has
// something to roll back.
func (s *subject) call(row *importer.Row[Row], work func() (token string, err error)) error {
	entry := Entry{Step: slices.Index(Steps, row.Step()), Row: row.Number()}
	s.note(entry, Began)
	if err := s.trouble(); err != nil {
		return err
	}
	pause()
	token, err := work()
	if err != nil {
		return err
	}
	entry.Token = token
	row.SetOutput(TokenOutput(entry.Step), entry.Token)
	fate := OK
	if row.Value.At == entry.Step {
		fate = row.Value.Fate
	}
	if fate != Flaky && fate != Broken || row.Attempt() >= Attempts {
		s.note(entry, Settled)
	}
	return meet(fate, row.Attempt())
}

func meet(fate Fate, attempt int) error {
	switch {
	case fate == Skip:
		return importer.ErrSkip
	case fate == Reject:
		return importer.Reject("the row asks to be rejected")
	case fate == Poison:
		os.Exit(PoisonStatus)
	case fate == Flaky && attempt == 2:
		panic("the row asks for a panic")
	case fate == Broken, fate == Flaky && attempt < Attempts:
		return fmt.Errorf("the row asks for an error in attempt %d", attempt)
	}
	return nil
}

func (s *subject) trouble() error {
	if _, err := os.Stat(filepath.Join(s.dir, OutageFile)); err == nil {
		return importer.Unavailable(errors.New("the target is down"), 0)
	}
	if _, err := os.Stat(filepath.Join(s.dir, MisconfiguredFile)); err == nil {
		return importer.Misconfigured(errors.New("the target refuses the credentials"))
	}
	return nil
}
