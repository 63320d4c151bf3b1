package intake

import (
	"context"
	"io"
	"iter"
	"slices"
	"strconv"

	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/wording"
)

// An Outline is the table of a file for which there is no importer yet. It must be closed.
type Outline struct {
	Sheet       string   // the worksheet's name; "" for a text file
	OtherSheets []string // the other visible sheets that have rows
	HeaderRow   int      // the number of the header's last row; 0 if there is none, and for JSON Lines
	Headers     []string // nil with Options.NoHeader
	Delimiter   rune     // of a CSV file, or 0

	file    *openFile
	table   *table
	skipped map[wording.Code]*rowList
}

// Survey finds a file's table by its form: the visible sheet with the widest header over rows.
func Survey(ctx context.Context, file io.Reader, opts Options) (*Outline, error) {
	if err := opts.Validate(); err != nil {
		return nil, err
	}
	f, err := open(ctx, file)
	if err != nil {
		return nil, err
	}
	o := &Outline{file: f}
	if err := o.find(ctx, opts); err != nil {
		f.close()
		return nil, err
	}
	return o, nil
}

func (o *Outline) find(ctx context.Context, opts Options) error {
	if err := o.file.parse(ctx, opts); err != nil {
		return err
	}
	sheets, err := o.file.candidates()
	if err != nil {
		return err
	}
	var best *opening
	bestSize := 0
	for _, s := range sheets {
		start := readOpening(s, opts.HeaderRow)
		if start.err != nil {
			return start.err
		}
		if start.lacksRow(opts.HeaderRow) || best != nil && start.isGuide() {
			continue
		}
		o.OtherSheets = append(o.OtherSheets, s.Name)
		texts, at := start.guessHeader(opts.HeaderRow)
		size := len(texts)
		if at+1 < len(start.rows) && size > 1 {
			size += sheet.MaxColumns // any table goes before a sheet without rows
		}
		if size > bestSize {
			best = start
			bestSize = size
		}
	}
	if best == nil {
		return o.file.refuseEmpty(sheets[0], opts.HeaderRow)
	}
	o.Sheet = best.sheet.Name
	o.OtherSheets = slices.DeleteFunc(o.OtherSheets, func(name string) bool { return name == o.Sheet })
	o.Delimiter = best.sheet.Delimiter
	return o.readUnder(best, opts)
}

// readUnder makes the table that an importer with a text column for each header would read.
func (o *Outline) readUnder(start *opening, opts Options) error {
	texts, at := start.guessHeader(opts.HeaderRow)
	noHeader := opts.NoHeader && !start.sheet.Keyed
	if noHeader {
		texts = make([]string, start.width())
	}
	p := &plan.Plan{GroupBy: -1}
	for i, text := range texts {
		if text != "" && !sheet.IsResultHeader(text) || noHeader {
			p.Columns = append(p.Columns, plan.Column{Name: "\x00" + strconv.Itoa(i), Title: text, Type: record.Text})
		}
	}
	opts.Map = nil
	opts.Set = nil
	opts.Only = nil
	m, err := newMapping(p, opts)
	if err != nil {
		return err
	}
	if noHeader {
		o.table = newTable(m.byPosition(start, len(texts)))
		return nil
	}
	o.table = newTable(m.match(start, at, texts))
	o.Headers = texts
	o.HeaderRow = o.table.row
	return nil
}

// Rows returns the rows that an import would read values from, each with a cell
// under every header. A row's cells are valid until the next.
func (o *Outline) Rows() iter.Seq2[sheet.Row, error] {
	return func(yield func(sheet.Row, error) bool) {
		o.skipped = map[wording.Code]*rowList{}
		for from, err := range o.table.lines(&rowList{}) {
			if from.problem == nil || from.problem.Facts.Code == CodeStruck {
				if !yield(from.Row, err) {
					return
				}
				continue
			}
			code := from.problem.Facts.Code
			if o.skipped[code] == nil {
				o.skipped[code] = &rowList{}
			}
			o.skipped[code].add(from.Number)
		}
	}
}

// Warnings names the rows that Rows left out. It must be called after those have been read.
func (o *Outline) Warnings() []string {
	warnings := describeExclusions(o.skipped)
	for _, failure := range []struct {
		code  wording.Code
		cause string
	}{
		{CodeLooksLikeTotal, "looking like a total"},
		{CodeLooksLikeNote, "looking like a note or a heading"},
		{CodeLooksLikeTable, "looking like another table"},
		{CodeTooManyCells, "too many cells"},
		{CodeTooFewCells, "too few cells"},
	} {
		if rows := o.skipped[failure.code]; rows != nil {
			warnings = append(warnings, rows.String()+" will fail for "+failure.cause)
		}
	}
	return warnings
}

// Close removes the outline's temporary files.
func (o *Outline) Close() { o.file.close() }
