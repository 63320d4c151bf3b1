package intake

import (
	"iter"
	"slices"
	"strconv"
	"strings"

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
	// probes are the cells of the header's first matches, by which it is known again.
	probes []int
}

// A line is a row of a table, with a cell under every header.
type line struct {
	sheet.Row
	// problem excludes or fails the row whatever its values are. It is nil for most rows.
	problem *record.Problem
}

func newTable(h *header) *table {
	t := &table{header: h, sheet: h.opening.sheet, results: findResultCells(h)}
	t.layout, t.parsedLayout = h.layouts()
	for i, column := range h.columns {
		if column >= 0 && h.at >= 0 && h.texts[i] != "" && len(t.probes) < 4 && !t.sheet.Keyed {
			t.probes = append(t.probes, i)
		}
	}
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

// repeatsHeader reports whether the row is the header again, as in files that
// were joined. Another header, under which rows would be misread, is an error.
func (t *table) repeatsHeader(row sheet.Row) (bool, error) {
	if !t.mayBeHeader(row.Cells) {
		return false, nil
	}
	again := t.mapping.matchRow(&opening{sheet: t.sheet, rows: []sheet.Row{row}}, 0)
	switch {
	case again.score < 2:
		return slices.EqualFunc(again.texts, t.texts, strings.EqualFold), nil
	case again.score < t.score && again.score < shape.Filled(row.Cells):
		return false, nil
	case t.readsAlike(again):
		return true, nil
	}
	facts := CodeSeveralHeaders.With("row", strconv.Itoa(row.Number), "other_row", strconv.Itoa(t.row))
	return false, facts.Errorf("row %d is a header with other columns (%s) than row %d (%s); "+
		"import each table from a file of its own", row.Number, quoted(again.texts), t.row, quoted(t.texts))
}

// readsAlike reports whether the cells under another header would be read as they are under this one.
func (h *header) readsAlike(other *header) bool {
	meaning := func(h *header, cell int) (column int, text string) {
		switch {
		case cell >= len(h.columns):
			return unknown, ""
		case h.columns[cell] == unknown && h.mapping.rest >= 0, slices.Contains(h.mapping.wide, h.columns[cell]):
			return h.columns[cell], strings.ToLower(h.texts[cell])
		}
		return max(h.columns[cell], unknown), ""
	}
	for cell := range max(len(h.columns), len(other.columns)) {
		column, text := meaning(h, cell)
		if otherColumn, otherText := meaning(other, cell); column != otherColumn || text != otherText {
			return false
		}
	}
	return true
}

// mayBeHeader is a quick test that nearly every row of data fails.
func (t *table) mayBeHeader(cells []sheet.Cell) bool {
	for _, cell := range t.probes[:min(len(t.probes), 2)] {
		if cell >= len(cells) {
			break
		}
		text := spelling.Trim(cells[cell].Text)
		for _, probe := range t.probes {
			if len(text) == len(t.texts[probe]) && strings.EqualFold(text, t.texts[probe]) {
				return true
			}
		}
	}
	return false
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
