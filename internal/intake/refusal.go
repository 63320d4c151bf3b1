package intake

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/rowstep/rowstep/internal/intake/sheet"
)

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
}

func (e *HeaderError) Error() string { return e.Message }

func (s *Source) refuse(format string, args ...any) *HeaderError {
	return &HeaderError{Message: fmt.Sprintf(format, args...), Sheets: s.names()}
}

func (s *Source) refuseHeader(h *header, format string, args ...any) *HeaderError {
	e := s.refuse(format, args...)
	e.Sheet, e.Row, e.Headers, e.Matched = h.top.Sheet.Name, h.row, h.texts, map[string]string{}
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

// quote returns a user's text, cut short and safe to print.
func quote(text string) string { return strconv.Quote(shorten(text)) }

func shorten(text string) string {
	const longest = 80
	if len(text) <= longest || utf8.RuneCountInString(text) <= longest {
		return text
	}
	return fmt.Sprintf("%.*s…", longest-1, text)
}

// quoted lists the texts that are not blank.
func quoted(texts []string) string {
	var all []string
	for _, text := range texts {
		if text != "" {
			all = append(all, quote(text))
		}
	}
	return listed(all, 60)
}

// listed joins the first few items with commas.
func listed(items []string, few int) string {
	if len(items) > few {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:few], ", "), len(items)-few)
	}
	return strings.Join(items, ", ")
}

// plain returns a user's text on one line, for use without quotes.
func plain(text string) string {
	return shorten(strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !strconv.IsPrint(r) }), " "))
}

// columnLabel names a column of the file: column C (Price).
func columnLabel(cell int, header string) string {
	label := "column " + sheet.ColumnName(cell)
	if header = plain(strings.TrimSuffix(header, " *")); header != "" {
		label += " (" + header + ")"
	}
	return label
}

func plural(n int, one, many string) string {
	if n == 1 {
		return one
	}
	return many
}
