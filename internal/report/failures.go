package report

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/report/workbook"
	"github.com/rowstep/rowstep/internal/wording"
)

// A Cause is what the rows of a [Failure] have in common.
type Cause struct {
	State State
	Step  string // "" for rows that are invalid in the file
	Text  string
}

// A Failure is the rows that did not succeed for one cause.
type Failure struct {
	Cause
	Rows     int
	Examples []workbook.Result
}

const (
	maxCauses   = 100 // in case every row has a message of its own
	maxExamples = 3
)

// Failures groups the failed, blocked and dead rows by cause, largest group first.
func (s *Source) Failures() ([]*Failure, error) {
	g := &failureGrouper{source: s, byCause: map[Cause]*Failure{}}
	if s.Counts[Failed]+s.Counts[Blocked]+s.Counts[Dead] == 0 {
		return nil, nil
	}
	for page := range record.Pages(s.Spec.Records) {
		if err := g.addPage(page); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(g.failures, func(a, b *Failure) int { return cmp.Compare(b.Rows, a.Rows) })
	return g.failures, nil
}

type failureGrouper struct {
	source   *Source
	failures []*Failure
	byCause  map[Cause]*Failure
}

// addPage reads a page's rows only if it has an invalid one, or one that is wanted as an example.
func (g *failureGrouper) addPage(page int) error {
	s := g.source
	outcomes, err := s.outcomes(page)
	if err != nil {
		return err
	}
	var records []record.Record
	first, end := s.indexes(page)
	for index := first; index < end; index++ {
		state, stop := s.state(outcomes.Track(index))
		if stop == nil {
			continue
		}
		var failure *Failure
		if stop.State != outcome.Invalid {
			failure = g.failure(Cause{state, s.Spec.Steps[stop.Step].Name, causeOfStop(stop)})
			if len(failure.Examples) == maxExamples {
				failure.Rows += stop.Rows
				continue
			}
		}
		if records == nil {
			records, err = s.records(page, record.WithCells)
			if err != nil {
				return err
			}
		}
		rows := records[index-first].Rows
		for i := range rows {
			g.addRow(failure, Entry{Row: &rows[i], State: state, Record: index, outcomes: outcomes})
		}
	}
	return nil
}

// addRow counts a row in a failure or, for nil, in that of its first problem.
func (g *failureGrouper) addRow(failure *Failure, e Entry) {
	if failure == nil {
		failure = g.failure(Cause{State: e.State, Text: causeInFile(e.Row)})
	}
	failure.Rows++
	if len(failure.Examples) < maxExamples {
		e.Row = detach(e.Row)
		failure.Examples = append(failure.Examples, g.source.Result(e))
	}
}

func (g *failureGrouper) failure(cause Cause) *Failure {
	if g.byCause[cause] == nil && len(g.failures) >= maxCauses {
		cause.Text = "other causes"
	}
	if g.byCause[cause] == nil {
		cause.Text = strings.Clone(cause.Text)
		g.byCause[cause] = &Failure{Cause: cause}
		g.failures = append(g.failures, g.byCause[cause])
	}
	return g.byCause[cause]
}

func causeInFile(row *record.Row) string {
	switch {
	case len(row.Problems) == 0:
		return "invalid"
	case row.Problems[0].Cause != "":
		return row.Problems[0].Cause
	}
	return generalize(row.Problems[0].Message)
}

func causeOfStop(stop *outcome.Event) string {
	if stop.Cause != "" {
		return stop.Cause
	}
	return generalize(stopMessage(stop))
}

// generalize replaces what differs between messages of one cause: quoted text, and
// words that have digits. A number of three digits may be a status code, and stays.
func generalize(message string) string {
	var general strings.Builder
	for rest := wording.FirstLine(message); rest != ""; {
		token := firstToken(rest)
		rest = rest[len(token):]
		quoted := len(token) > 1 && token[0] == '"'
		isStatus := len(token) == 3 && strings.Trim(token, digits) == ""
		if quoted || !isStatus && strings.ContainsAny(token, digits) {
			token = "…"
		}
		general.WriteString(token)
	}
	return general.String()
}

const digits = "0123456789"

// firstToken returns the quoted text, the word or the single character with which a text starts.
func firstToken(text string) string {
	inWord := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	r, size := utf8.DecodeRuneInString(text)
	switch {
	case r == '"':
		return text[:strings.IndexByte(text[1:], '"')+2] // the quote alone, if it is not closed
	case !inWord(r):
		return text[:size]
	}
	if end := strings.IndexFunc(text, func(r rune) bool { return !inWord(r) && r != '_' && r != '-' }); end >= 0 {
		return text[:end]
	}
	return text
}
