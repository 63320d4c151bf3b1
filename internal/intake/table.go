package intake

import (
	"iter"

	"github.com/rowstep/rowstep/internal/intake/shape"
	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/intake/spelling"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/wording"
)

// A table is the part of a sheet that lies under its header.
type table struct {
	*header
	sheet *sheet.Sheet
	// layout is stored with the rows, and parsedLayout serves conditions and formulas.
	layout, parsedLayout *record.Layout

	profile *shape.Profile // nil if every row is taken as data
	widths  *lineWidths    // nil unless the file is CSV
	results resultCells
	known   *knownHeaders
}

// A line is a row of a table, with a cell under every header.
type line struct {
	sheet.Row
	// problem excludes or fails the row whatever its values are. It is nil for most rows.
	problem *record.Problem
}

func newTable(h *header) *table {
	t := &table{header: h, sheet: h.opening.sheet, results: findResultCells(h), known: newKnownHeaders(h)}
	t.layout, t.parsedLayout = h.layouts()
	// Programs write JSON Lines, and the rows of a results file have been judged before.
	if !h.mapping.opts.AllRows && !t.sheet.Keyed && t.results.state < 0 {
		t.profile = shape.NewProfile(h.sample(), len(h.texts))
	}
	if t.sheet.Delimiter != 0 {
		t.widths = newLineWidths(h)
	}
	return t
}

// lines returns the rows that are not blank. It adds repeats of the header to
// skipped. A line's cells are valid until the next.
func (t *table) lines(skipped *rowList) iter.Seq2[line, error] {
	return func(yield func(line, error) bool) {
		p := &pass{table: t, yield: yield, skipped: skipped}
		if t.profile != nil {
			p.sifter = shape.NewSifter(t.profile, t.row, p.emit)
		}
		for row, err := range t.sheet.Rows() {
			if err != nil {
				yield(line{}, err)
				return
			}
			if row.Number > t.row && !t.isBlank(row.Cells) && !p.add(row) {
				return
			}
		}
		if p.sifter != nil {
			p.sifter.End()
		}
	}
}

// A pass is one reading of a table from top to bottom. Its methods report whether to go on.
type pass struct {
	*table
	yield   func(line, error) bool
	skipped *rowList
	sifter  *shape.Sifter
	padded  []sheet.Cell
}

func (p *pass) add(row sheet.Row) bool {
	repeated, err := p.repeatsHeader(row)
	switch {
	case err != nil:
		p.yield(line{}, err)
		return false
	case repeated:
		p.skipped.add(row.Number)
		return p.sifter == nil || p.sifter.Skip(row.Number)
	case p.sifter == nil:
		return p.emit(row, shape.Verdict{})
	}
	return p.sifter.Add(row)
}

func (p *pass) emit(row sheet.Row, verdict shape.Verdict) bool {
	if missing := len(p.texts) - len(row.Cells); missing > 0 {
		p.padded = append(p.padded[:0], row.Cells...)
		p.padded = append(p.padded, make([]sheet.Cell, missing)...)
		row.Cells = p.padded
	}
	return p.yield(line{Row: row, problem: p.judge(&row, verdict)}, nil)
}

// isBlank does not count what a results file added to the row.
func (t *table) isBlank(cells []sheet.Cell) bool {
	for i := range cells {
		added := i < len(t.texts) && t.columns[i] == ignored && sheet.IsResultHeader(t.texts[i])
		if !added && !spelling.IsBlank(cells[i].Text) {
			return false
		}
	}
	return true
}

// judge returns what excludes or fails a row whatever its values are, or nil.
func (t *table) judge(row *sheet.Row, verdict shape.Verdict) *record.Problem {
	opts := &t.mapping.opts
	switch {
	case t.results.state >= 0 && t.results.wasExcluded(row.Cells):
		return t.results.exclusion(row.Cells)
	case verdict.Kind != shape.Data:
		return notData(verdict)
	case row.Hidden && opts.HiddenRows == excludeRows:
		return new(rowProblem(CodeExcludedHidden.With(), "hidden", "the row is hidden"))
	case t.widths != nil:
		return t.widths.check(row)
	case opts.StruckRows == includeRows || !t.isStruck(row.Cells):
		return nil
	case opts.StruckRows == excludeRows:
		return new(rowProblem(CodeExcludedStruck.With(), "struck through", "the row is struck through"))
	}
	const cause = "the row is struck through"
	return formProblem(CodeStruck.With(), cause, cause+", in whole or in part; leave such rows out with "+
		wording.Option("struck_rows", excludeRows)+", or import them with "+wording.Option("struck_rows", includeRows))
}

func (t *table) isStruck(cells []sheet.Cell) bool {
	for i := range t.columns {
		if cells[i].Struck && !shape.Blank(cells[i]) && t.mapping.reads(t.columns[i]) {
			return true
		}
	}
	return false
}

func formProblem(facts wording.Facts, cause, message string) *record.Problem {
	p := rowProblem(facts, cause, message)
	p.OfForm = true
	return &p
}

func notData(verdict shape.Verdict) *record.Problem {
	what, excluded, doubted := "a total", CodeExcludedTotal, CodeLooksLikeTotal
	switch verdict.Kind {
	case shape.Note:
		what = "a note or a heading"
		excluded = CodeExcludedNote
		doubted = CodeLooksLikeNote
	case shape.OtherTable:
		what = "part of another table"
		excluded = CodeExcludedTable
		doubted = CodeLooksLikeTable
	}
	if verdict.Proven {
		return new(rowProblem(excluded.With(), what, "the row is "+what+", not data"))
	}
	cause := "the row looks like " + what
	return formProblem(doubted.With(), cause, cause+"; delete it or leave it out with the importer's exclude, "+
		"or if it is data add "+wording.Option("all_rows", ""))
}
