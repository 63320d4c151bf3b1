// Package starter writes a YAML importer that loads a given sheet into SQLite.
package starter

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/rowstep/rowstep/internal/intake"
	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/intake/spelling"
	"github.com/rowstep/rowstep/internal/plan"
)

// SQLite allows 2,000 in a table, and one without a key takes two of its own.
const maxColumns = 1998

// Write reads the whole file, and prints an importer for it.
func Write(ctx context.Context, w io.Writer, fileName string, file io.Reader, opts intake.Options) error {
	if err := opts.Validate(); err != nil {
		return err
	}
	s, err := survey(ctx, file, opts)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", fileName, err)
	}
	_, err = io.WriteString(w, s.yaml(fileName))
	return err
}

// A summary is what was learned of a sheet.
type summary struct {
	opts    intake.Options // what a run needs to read the same rows
	columns []*column
	// doubtful is the number of the header's row, if it may as well be data.
	doubtful int
}

func survey(ctx context.Context, file io.Reader, opts intake.Options) (*summary, error) {
	source, err := intake.Open(ctx, file, opts)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	sheets, err := source.Sheets(opts.Sheet)
	if err != nil {
		return nil, err
	}
	t, twin, err := chooseTable(sheets, opts)
	if err != nil {
		return nil, err
	}
	s := &summary{opts: opts}
	if twin {
		s.opts.Sheet = t.sheet.Name
	}
	if opts.HeaderRow == 0 && slices.ContainsFunc(t.headers, func(h string) bool { return h != "" && unicode.IsDigit(rune(h[0])) }) {
		s.doubtful = t.row
	}
	locale, _ := opts.Locale()
	if s.columns, err = t.profile(locale); err != nil {
		return nil, err
	}
	if len(s.columns) > maxColumns {
		return nil, fmt.Errorf("%w: a starter importer has at most %d columns, and the sheet has %d", sheet.ErrTooLarge, maxColumns, len(s.columns))
	}
	return s, nameColumns(s.columns)
}

// A table is a sheet and its header.
type table struct {
	sheet   *sheet.Sheet
	row     int // of the header, or 0
	headers []string
	fields  int // of the header's line in a CSV file
	size    int // how much of a table it seems
}

// chooseTable prefers the sheet with the widest header over rows. It reports
// whether another sheet shares so many headers that a run has to be told which.
func chooseTable(sheets []*sheet.Sheet, opts intake.Options) (best *table, twin bool, err error) {
	var tables []*table
	for _, s := range sheets {
		top := intake.ReadTop(s, opts.HeaderRow)
		switch {
		case top.Err != nil:
			return nil, false, top.Err
		case len(top.Rows) == 0 || opts.HeaderRow > 0 && top.Rows[0].Number != opts.HeaderRow:
		case len(tables) == 0 || !top.IsOurs():
			tables = append(tables, newTable(top, opts))
		}
	}
	if len(tables) == 0 && opts.HeaderRow > 0 {
		return nil, false, fmt.Errorf("row %d is blank, so it cannot be the header; check --header-row", opts.HeaderRow)
	} else if len(tables) == 0 {
		return nil, false, intake.ErrEmpty
	}
	best = slices.MaxFunc(tables, func(a, b *table) int { return a.size - b.size })
	return best, slices.ContainsFunc(tables, func(t *table) bool {
		return t != best && (opts.NoHeader || 2*best.shared(t.headers) > len(best.headers))
	}), nil
}

func newTable(top *intake.Top, opts intake.Options) *table {
	at := 0
	if opts.HeaderRow == 0 {
		at = top.GuessHeader()
	}
	t := &table{sheet: top.Sheet, row: top.Rows[at].Number, headers: intake.HeaderTexts(top.Rows[at]), fields: top.Rows[at].Fields}
	if t.size = len(t.headers); at+1 < len(top.Rows) && t.size > 1 {
		t.size += sheet.MaxColumns
	}
	if opts.NoHeader {
		t.row, t.headers = 0, nil
	}
	return t
}

// shared counts the texts that are among the table's headers.
func (t *table) shared(texts []string) (n int) {
	headers := map[string]bool{}
	for _, header := range t.headers {
		headers[plan.FoldHeader(header)] = true
	}
	for _, text := range texts {
		if text != "" && headers[plan.FoldHeader(text)] {
			n++
		}
	}
	return n
}

// profile returns the columns that have a header or a value.
func (t *table) profile(locale spelling.Locale) ([]*column, error) {
	var columns []*column
	for cell, header := range t.headers {
		columns = append(columns, newColumn(cell, header, locale))
	}
	for row, err := range t.sheet.Rows() {
		if err != nil {
			return nil, err
		}
		if row.Number <= t.row || t.skips(row) {
			continue
		}
		for len(columns) < len(row.Cells) {
			columns = append(columns, newColumn(len(columns), "", locale))
		}
		for i, c := range columns {
			var cell sheet.Cell
			if i < len(row.Cells) {
				cell = row.Cells[i]
			}
			c.see(cell, row.Number)
		}
	}
	for _, r := range t.sheet.Merged {
		if r.FirstRow > t.row && r.FirstColumn < len(columns) {
			columns[r.FirstColumn].merged += r.LastRow - r.FirstRow
		}
	}
	// Without a header, columns are known by their place, so none can be left out.
	return slices.DeleteFunc(columns, func(c *column) bool {
		return t.row > 0 && (plan.FoldHeader(c.title) == "" && c.values == 0 || sheet.IsResultHeader(c.title))
	}), nil
}

// skips reports whether an import would take no values from the row: it is
// blank, repeats the header, or is a CSV line with too many cells.
func (t *table) skips(row sheet.Row) bool {
	last := len(row.Cells) - 1
	for last >= 0 && spelling.Trim(row.Cells[last].Text) == "" {
		last--
	}
	if last < 0 || t.row == 0 {
		return last < 0
	}
	return t.fields > 0 && last >= t.fields ||
		last == len(t.headers)-1 && strings.EqualFold(spelling.Trim(row.Cells[last].Text), t.headers[last]) &&
			slices.EqualFunc(intake.HeaderTexts(row), t.headers, strings.EqualFold)
}
