package subject

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// The journal is a file to which every process appends a line a write, so the
// order of its lines is the order of events.
const journalFile = "journal"

// Event is a moment in a call.
type Event string

// The events.
const (
	Began   Event = "began"
	Settled Event = "settled" // the call's result would be the row's outcome
)

// Entry is a line of the journal.
type Entry struct {
	Event     Event
	Step, Row int
	Token     string
}

func (s *subject) note(e Entry, event Event) {
	if _, err := fmt.Fprintf(s.journal, "%s %d %d %q\n", event, e.Step, e.Row, e.Token); err != nil {
		panic(err)
	}
}

// ReadJournal returns the entries of all processes that shared dir.
func ReadJournal(dir string) ([]Entry, error) {
	text, err := os.ReadFile(filepath.Join(dir, journalFile))
	if err != nil {
		return nil, err
	}
	var entries []Entry
	for line := range strings.Lines(string(text)) {
		var e Entry
		if _, err := fmt.Sscanf(line, "%s %d %d %q", &e.Event, &e.Step, &e.Row, &e.Token); err != nil {
			return nil, fmt.Errorf("journal line %q: %w", line, err)
		}
		entries = append(entries, e)
	}
	return entries, nil
}
