package intake

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/intake/spelling"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
)

// A table is the part of a sheet that lies under its header.
type table struct {
	*header
	sheet  *sheet.Sheet
	layout *record.Layout

	typed []bool // by cell: its column is neither text nor a list
	// fields is the number of fields that a line of a CSV file may fill, and
	// paddedFields the number it may have, empty ones too. Both are 0 for a worksheet.
	fields, paddedFields int
	uneven               bool // most lines are padded, but not all
	// probes are the cells of the header's first matches, by which it is known again.
	probes []int

	repeats tally
	asides  asides
}

// A tally counts the rows that have something in common.
type tally struct{ rows, first int }

func (t *tally) add(row int) {
	if t.rows++; t.rows == 1 || row < t.first {
		t.first = row
	}
}

func (t tally) String() string {
	if t.rows == 1 {
		return fmt.Sprintf("row %d", t.first)
	}
	return fmt.Sprintf("row %d and %d more", t.first, t.rows-1)
}

func newTable(source *Source, h *header) (*table, error) {
	if err := h.check(source); err != nil {
		return nil, err
	}
	t := &table{header: h, sheet: h.top.Sheet, layout: h.layout(), typed: make([]bool, len(h.texts))}
	for _, c := range t.layout.Columns {
		if c.Cell >= 0 {
			t.typed[c.Cell] = c.Type != record.Text && c.Type != record.List
		}
	}
	for i, column := range h.columns {
		if column >= 0 && h.at >= 0 && h.texts[i] != "" && len(t.probes) < 4 {
			t.probes = append(t.probes, i)
		}
	}
	t.asides.start = slices.IndexFunc(h.texts, func(text string) bool { return text != "" })
	if t.sheet.Delimiter != 0 {
		t.countFields()
	}
	return t, nil
}

func (t *table) countFields() {
	counts, usual := map[int]int{}, 0
	for _, row := range t.top.Rows[t.at+1:] {
		counts[row.Fields]++
		if lead := counts[row.Fields] - counts[usual]; lead > 0 || lead == 0 && row.Fields < usual {
			usual = row.Fields
		}
	}
	if t.at < 0 {
		t.fields = max(usual, 1+lastIndex(t.columns, func(column int) bool { return column != unknown }))
	} else {
		t.fields = max(len(t.texts), t.top.Rows[t.at].Fields)
	}
	t.paddedFields = max(usual, t.fields)
	t.uneven = usual > t.fields && counts[t.fields] > 0
}

// overflows reports whether a line of a CSV file is longer than it should be. A
// stray delimiter shifts its values even if only an empty one falls off the end.
func (t *table) overflows(row sheet.Row) bool {
	return row.Fields > t.paddedFields || row.Fields > t.fields && len(row.Cells) > t.fields && filled(row.Cells[t.fields:]) > 0
}

func lastIndex[E any](s []E, f func(E) bool) int {
	for i, e := range slices.Backward(s) {
		if f(e) {
			return i
		}
	}
	return -1
}

// rows returns the rows to import, each with a cell under every header. With
// note, it keeps count of what it has to warn of.
func (t *table) rows(note bool) iter.Seq2[sheet.Row, error] {
	return func(yield func(sheet.Row, error) bool) {
		var cells []sheet.Cell
		for row, err := range t.sheet.Rows() {
			if err != nil {
				yield(row, err)
				return
			}
			if row.Number <= t.row || t.isBlank(row.Cells) {
				continue
			}
			given := row
			cells = t.appendCells(cells[:0], row.Cells)
			row.Cells = cells
			repeated, err := t.repeatsHeader(row)
			if repeated && note {
				t.repeats.add(row.Number)
			} else if note {
				t.asides.see(given)
			}
			if !repeated && (!yield(row, err) || err != nil) {
				return
			}
		}
	}
}

// isBlank does not count what a results file added to the row.
func (t *table) isBlank(cells []sheet.Cell) bool {
	for i, c := range cells {
		if !blank(c) && (i >= len(t.texts) || t.columns[i] != ignored || !sheet.IsResultHeader(t.texts[i])) {
			return false
		}
	}
	return true
}

func (t *table) appendCells(dst, cells []sheet.Cell) []sheet.Cell {
	for dst = append(dst, cells...); len(dst) < len(t.texts); {
		dst = append(dst, sheet.Cell{})
	}
	if t.sheet.Delimiter != 0 {
		return dst
	}
	for i, c := range cells {
		if c.Kind == sheet.Number && (i >= len(t.typed) || !t.typed[i]) {
			if shown := c.Shown(); shown != c.Text {
				dst[i] = sheet.Cell{Text: shown, Kind: sheet.Text}
			}
		}
	}
	return dst
}

// repeatsHeader reports whether the row is the header again, as in files that
// were joined. Another header, under which rows would be misread, is an error.
func (t *table) repeatsHeader(row sheet.Row) (bool, error) {
	if !t.mayBeHeader(row.Cells) {
		return false, nil
	}
	again := t.mapping.match(&Top{Sheet: t.sheet, Rows: []sheet.Row{row}}, 0)
	if again.score < t.score && (again.score < 2 || again.score < filled(row.Cells)) {
		return false, nil
	}
	for i, column := range again.columns {
		if column >= 0 && (i >= len(t.columns) || t.columns[i] != column) {
			if again.score < 2 {
				return false, nil
			}
			return false, fmt.Errorf("row %d is a header with other columns than row %d; import each table from a file of its own", row.Number, t.row)
		}
	}
	return again.score > 1 || slices.EqualFunc(again.texts, t.texts, strings.EqualFold), nil
}

// mayBeHeader is a quick test that nearly every row of data fails.
func (t *table) mayBeHeader(cells []sheet.Cell) bool {
	for _, cell := range t.probes[:min(len(t.probes), 2)] {
		text := spelling.Trim(cells[cell].Text)
		for _, probe := range t.probes {
			if len(text) == len(t.texts[probe]) && strings.EqualFold(text, t.texts[probe]) {
				return true
			}
		}
	}
	return false
}

// warnings must be called after the rows have been read.
func (t *table) warnings(p *plan.Plan) []string {
	warnings := slices.Concat(t.header.warnings(), t.sheet.Warnings, t.asides.warnings())
	if t.repeats.rows > 0 {
		warnings = append(warnings, fmt.Sprintf("skipped the repeated header in %s", t.repeats))
	}
	if t.uneven {
		warnings = append(warnings, fmt.Sprintf(
			"most lines, but not all, have more cells than the header; check that no value holds a %q without quotes around it",
			string(t.sheet.Delimiter)))
	}
	var merged []string
	for _, r := range t.sheet.Merged {
		if r.LastRow > t.row && r.FirstRow > t.row && t.leavesBlank(p, r) {
			merged = append(merged, r.String())
		}
	}
	if len(merged) > 0 {
		warnings = append(warnings, fmt.Sprintf(
			"merged cells (%s): only the first has the value; unmerge and fill them, or give their column fill_down", listed(merged, 5)))
	}
	return warnings
}

// leavesBlank reports whether a merged range covers an imported cell that does not get its value.
func (t *table) leavesBlank(p *plan.Plan, r sheet.Range) bool {
	for cell := max(r.FirstColumn, 0); cell <= min(r.LastColumn, len(t.columns)-1); cell++ {
		if column := t.columns[cell]; t.mapping.takes(column) &&
			(cell > r.FirstColumn || r.LastRow > r.FirstRow && !p.Columns[column].FillDown) {
			return true
		}
	}
	return false
}
