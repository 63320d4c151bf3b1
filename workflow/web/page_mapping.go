package web

import (
	"cmp"
	"slices"

	"github.com/rowstep/rowstep/internal/intake"
	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/workflow"
)

// A mappedHeader is one of a file's headers, and the columns that it could fill.
type mappedHeader struct {
	Letter, Header string
	Unmatched      bool
	Choices        []choice
}

// A choice's Value is an entry of the option "map". It is empty for what the
// reader finds by itself, so the form sends only the user's corrections.
type choice struct {
	Value, Label string
	Selected     bool
}

// headersShown bounds the page for a file that is thousands of columns wide.
const headersShown = 500

func (page *uploadPage) mapRefused(refused *intake.HeaderError, opts workflow.ReadOptions) {
	headers := make([]workflow.Header, len(refused.Headers))
	for i, text := range refused.Headers {
		headers[i] = workflow.Header{Header: text, Column: refused.Matched[text]}
	}
	page.mapHeaders(headers, opts)
	page.Sheets = refused.Sheets
	for _, column := range page.Importer.Columns {
		if slices.Contains(refused.Missing, column.Name) {
			page.Missing = append(page.Missing, column.Title)
		}
	}
}

func (page *uploadPage) mapHeaders(headers []workflow.Header, opts workflow.ReadOptions) {
	uses := map[string]int{}
	for _, h := range headers {
		uses[h.Header]++
	}
	for i, h := range headers[:min(len(headers), headersShown)] {
		if h.Column == "" && sheet.IsAddedHeader(h.Header) { // a results file has come back
			continue
		}
		// A header goes by its letter where its text does not tell it from the others.
		letter, key := sheet.ColumnName(i), h.Header
		if _, byLetter := opts.Map[letter]; byLetter && uses[letter] == 0 || key == "" || uses[key] > 1 || opts.NoHeader {
			key = letter
		}
		page.Mapping = append(page.Mapping, page.mapHeader(h, letter, key, opts.Map[key]))
	}
}

// mapHeader takes the column that the user has chosen for the header, if any.
func (page *uploadPage) mapHeader(h workflow.Header, letter, key, chosen string) mappedHeader {
	current := cmp.Or(chosen, h.Column)
	m := mappedHeader{Letter: letter, Header: h.Header, Unmatched: current == ""}
	offer := func(column, label string) {
		c := choice{Value: key + "=" + column, Label: label, Selected: column == current}
		if c.Selected && chosen == "" {
			c.Value = ""
		}
		m.Choices = append(m.Choices, c)
	}
	if m.Unmatched {
		offer("", "Not matched")
	}
	for _, column := range page.Importer.Columns {
		offer(column.Name, column.Title)
	}
	offer("-", "Leave out")
	return m
}
