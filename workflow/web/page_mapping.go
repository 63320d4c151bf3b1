package web

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/rowstep/rowstep/internal/intake"
	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/workflow"
)

// A mapping is the card on which a file's headers are given their columns.
type mapping struct {
	Headers []mappedHeader
	// Deferred, if set, has the columns once for all headers. The page's script
	// puts them into a header's list when that is opened.
	Deferred []choice
}

// A mappedHeader is one of a file's headers, and the columns that it could fill. A
// choice's Value is an entry of the option "map". It is empty for what the reader
// finds by itself, so the form sends only the user's corrections.
type mappedHeader struct {
	Letter, Header string
	Key            string // what the option "map" calls it
	Column         string // the one that it fills now
	Choices        []choice
}

const (
	// headersShown bounds the page for a file that is thousands of columns wide.
	headersShown = 2000
	// maxChoices is how many choices are written out, over all headers.
	maxChoices = 2500
)

// mappingOptions returns the user's options, knowing also if the file's source has no header.
func (s *submission) mappingOptions() workflow.ReadOptions {
	opts := s.opts.Read
	if source, _ := plan.Of(s.importer).SourceFor(s.name, opts.Source); source != nil {
		opts.NoHeader = opts.NoHeader || source.Read.NoHeader
	}
	return opts
}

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
	headers = headers[:min(len(headers), headersShown)]
	var columns []choice
	for _, column := range page.Importer.Columns {
		if !column.Computed {
			columns = append(columns, choice{Value: column.Name, Label: column.Title})
		}
	}
	if len(headers)*len(columns) > maxChoices {
		page.Mapping.Deferred = columns
		columns = nil
	}
	uses := map[string]int{}
	for _, h := range headers {
		uses[h.Header]++
	}
	for i, h := range headers {
		if sheet.IsAddedHeader(h.Header) { // a results file has come back
			continue
		}
		m := mappedHeader{Letter: sheet.ColumnName(i), Header: h.Header, Key: h.Header}
		// A header goes by its letter where its text does not tell it from the
		// others, or would be changed on its way through a form, as a line break is.
		_, byLetter := opts.Map[m.Letter]
		if byLetter && uses[m.Letter] == 0 || h.Header == "" || uses[h.Header] > 1 || opts.NoHeader ||
			strings.ContainsFunc(h.Header, unicode.IsControl) {
			m.Key = m.Letter
		}
		m.Column = cmp.Or(opts.Map[m.Key], h.Column)
		// Without a header the columns are taken in order, so unless each is named,
		// leaving one out would shift the others.
		if opts.NoHeader {
			m.Column = cmp.Or(m.Column, "-")
		}
		page.offerColumns(&m, columns, opts.Map[m.Key] != "" || opts.NoHeader)
		page.Mapping.Headers = append(page.Mapping.Headers, m)
	}
}

// offerColumns gives a header its choices, among which is always its present column.
// isSent says that the form is to send that column too.
func (page *uploadPage) offerColumns(m *mappedHeader, columns []choice, isSent bool) {
	offer := func(column, label string) {
		c := choice{Value: m.Key + "=" + column, Label: label, Selected: column == m.Column}
		if c.Selected && !isSent {
			c.Value = ""
		}
		m.Choices = append(m.Choices, c)
	}
	if m.Column != "-" && !slices.ContainsFunc(columns, func(c choice) bool { return c.Value == m.Column }) {
		label := "Not matched"
		if i := page.plan.Column(m.Column); i >= 0 {
			label = page.plan.Columns[i].Title
		}
		offer(m.Column, label)
	}
	for _, column := range columns {
		offer(column.Value, column.Label)
	}
	offer("-", "Leave out")
}
