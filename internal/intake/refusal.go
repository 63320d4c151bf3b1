package intake

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/wording"
)

// ErrEmpty refuses a file in which no cell holds anything.
var ErrEmpty = sheet.CodeEmptyFile.With().Errorf("the file is empty")

// A HeaderError is a refusal that another sheet, header row or mapping can mend.
type HeaderError struct {
	Message string
	Sheets  []string // all of a workbook's

	// The rest describes the likeliest header, if there is one.

	Sheet   string
	Row     int
	Headers []string
	Matched map[string]string // header to column name
	Missing []string          // the names of the columns that it needs and lacks

	facts wording.Facts
}

func (e *HeaderError) Error() string { return e.Message }

// Unwrap returns an error with the refusal's facts.
func (e *HeaderError) Unwrap() error { return e.facts.Errorf("%s", e.Message) }

// A readError is a failure of the reader that the caller gave, such as a broken connection.
type readError struct{ err error }

func (e *readError) Error() string { return "reading the file: " + e.err.Error() }
func (e *readError) Unwrap() error { return e.err }

// IsNoFaultOfFile reports whether an error of [Read] says nothing about the file:
// its reader failed, or temporary storage, or what the importer's Validate needs.
func IsNoFaultOfFile(err error) bool {
	_, unread := errors.AsType[*readError](err)
	_, halted := errors.AsType[*plan.Halt](err)
	return unread || halted || errors.Is(err, ErrTemporaryFile)
}

func (f *openFile) refuse(facts wording.Facts, format string, args ...any) *HeaderError {
	return &HeaderError{Message: fmt.Sprintf(format, args...), Sheets: f.names(), facts: facts}
}

func (f *openFile) refuseHeader(h *header, facts wording.Facts, format string, args ...any) *HeaderError {
	e := f.refuse(facts, format, args...)
	e.Sheet = h.opening.sheet.Name
	e.Row = h.row
	e.Headers = h.texts
	e.Matched = map[string]string{}
	for i, column := range h.columns {
		if column >= 0 {
			e.Matched[h.texts[i]] = h.mapping.plan.Columns[column].Name
		}
	}
	for _, c := range h.missing() {
		e.Missing = append(e.Missing, c.Name)
	}
	if len(e.Sheets) > 1 {
		e.Message = fmt.Sprintf("sheet %q: %s", e.Sheet, e.Message)
	}
	return e
}

// tooLarge refuses a file that is past a limit.
func tooLarge(what, limit, format string, args ...any) error {
	facts := sheet.CodeTooLarge.With("what", what, "limit", limit)
	return facts.Errorf("%w: %s", sheet.ErrTooLarge, fmt.Sprintf(format, args...))
}

// quoted lists the texts that are not blank.
func quoted(texts []string) string {
	var all []string
	for _, text := range texts {
		if text != "" {
			all = append(all, wording.Quote(text))
		}
	}
	return wording.List(all, 60)
}

// oneLine returns a user's text for use without quotes.
func oneLine(text string) string {
	words := strings.FieldsFunc(wording.Shorten(text), func(r rune) bool { return r == ' ' || !strconv.IsPrint(r) })
	return strings.Join(words, " ")
}

// columnLabel names a column of the file: column C (Price).
func columnLabel(cell int, header string) string {
	label := "column " + sheet.ColumnName(cell)
	if header := oneLine(strings.TrimSuffix(header, " *")); header != "" {
		label += " (" + header + ")"
	}
	return label
}

// A rowList counts the rows that have something in common, and keeps the first few numbers.
type rowList struct {
	count int
	first []int
}

func (l *rowList) add(row int) {
	const shown = 10
	l.count++
	if len(l.first) < shown {
		l.first = append(l.first, row)
	}
}

// String gives "row 4", "rows 4, 7 and 8" or "rows 4, 7, … and 20 more".
func (l *rowList) String() string {
	var parts []string
	for _, row := range l.first {
		parts = append(parts, strconv.Itoa(row))
	}
	if more := l.count - len(l.first); more > 0 {
		parts = append(parts, wording.Number(more)+" more")
	}
	last := len(parts) - 1
	if last == 0 {
		return "row " + parts[0]
	}
	return "rows " + strings.Join(parts[:last], ", ") + " and " + parts[last]
}
