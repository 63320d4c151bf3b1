// Package starter writes a YAML importer for a given sheet: one that loads it into
// a new SQLite table, or into a table that a database already has.
package starter

import (
	"context"
	"fmt"
	"io"
	"slices"
	"unicode"

	"github.com/rowstep/rowstep/internal/intake"
	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/wording"
)

// Options say how to read the sheet, and where its rows should go.
type Options struct {
	Read intake.Options
	// Database is a URL, and Table one of its tables. Both or neither are set.
	Database, Table string
	// SpellOption words the options that the reader's remarks name; see [wording.Respell].
	SpellOption func(name, value string) string
}

// A Starter is an importer to start from.
type Starter struct {
	YAML string
	// Notes say what was chosen or left out. The YAML has them too, as comments.
	Notes []string
}

// SQLite allows 2,000 in a table, and one without a key takes two of its own.
const maxColumns = 1998

// Generate reads the whole file, and returns an importer for it.
func Generate(ctx context.Context, fileName string, file io.Reader, opts Options) (*Starter, error) {
	if err := opts.Read.Validate(); err != nil {
		return nil, err
	}
	if opts.Table != "" && opts.Read.NoHeader {
		return nil, errNeedsHeaders
	}
	p, err := newProfile(ctx, fileName, file, opts)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", fileName, err)
	}
	if opts.Table == "" {
		return p.forNewTable(), nil
	}
	return p.forTable(ctx, opts.Database, opts.Table)
}

// A profile is what was learned of a sheet.
type profile struct {
	fileName  string
	sheetName string
	read      intake.Options // what a run needs to read the same rows
	columns   []*column
	notes     []string
}

func newProfile(ctx context.Context, fileName string, file io.Reader, opts Options) (*profile, error) {
	outline, err := intake.Survey(ctx, file, opts.Read)
	if err != nil {
		return nil, err
	}
	defer outline.Close()
	p := &profile{fileName: fileName, sheetName: outline.Sheet, read: opts.Read}
	if err := p.readColumns(outline, opts.Table != ""); err != nil {
		return nil, err
	}
	if len(p.columns) > maxColumns {
		return nil, fmt.Errorf("%w: a starter importer has at most %d columns, and the sheet has %d",
			sheet.ErrTooLarge, maxColumns, len(p.columns))
	}
	p.noteChoices(outline)
	for _, warning := range outline.Warnings() {
		if opts.SpellOption != nil {
			warning = wording.Respell(warning, opts.SpellOption)
		}
		p.notes = append(p.notes, warning)
	}
	return p, nameColumns(p.columns)
}

// readColumns keeps the columns that have a header or a value. For an existing
// table, any column may be part of the key or name a row of another table.
func (p *profile) readColumns(outline *intake.Outline, forTable bool) error {
	locale, _ := p.read.Locale() // the options are valid
	add := func(header string) {
		c := newColumn(len(p.columns), header, locale)
		c.keepsSamples = forTable
		p.columns = append(p.columns, c)
	}
	for _, header := range outline.Headers {
		add(header)
	}
	for row, err := range outline.Rows() {
		if err != nil {
			return err
		}
		for len(p.columns) < len(row.Cells) {
			add("")
		}
		for i, c := range p.columns {
			var cell sheet.Cell
			if i < len(row.Cells) {
				cell = row.Cells[i]
			}
			c.see(cell, row.Number)
		}
	}
	// Without a header, columns are known by their place, so none can be left out.
	if !p.read.NoHeader {
		p.columns = slices.DeleteFunc(p.columns, func(c *column) bool {
			return plan.FoldHeader(c.title) == "" && c.firstValue == 0 || sheet.IsResultHeader(c.title)
		})
	}
	return nil
}

// noteChoices says which sheet and which header were taken, where that is not plain.
func (p *profile) noteChoices(outline *intake.Outline) {
	if len(outline.OtherSheets) > 0 && p.read.Sheet == "" {
		p.read.Sheet = outline.Sheet
		others := make([]string, len(outline.OtherSheets))
		for i, name := range outline.OtherSheets {
			others[i] = wording.Quote(name)
		}
		p.note("this is for the sheet %s, not %s; for another, run init again with --sheet",
			wording.Quote(outline.Sheet), wording.List(others, 20))
	}
	startsWithDigit := func(header string) bool { return header != "" && unicode.IsDigit(rune(header[0])) }
	switch {
	case p.read.HeaderRow > 0 || p.read.NoHeader:
	case outline.HeaderRow > 1:
		p.note("row %d is taken as the header; if that is wrong, run init again with --header-row", outline.HeaderRow)
	case outline.HeaderRow == 1 && slices.ContainsFunc(outline.Headers, startsWithDigit):
		p.note("row 1 is taken as the header; if it is data, run init again with --no-header")
	}
}

func (p *profile) note(format string, args ...any) {
	p.notes = append(p.notes, fmt.Sprintf(format, args...))
}
