package intake

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/plan"
)

// A header is one row of a sheet, matched against an importer's columns.
type header struct {
	mapping *mapping
	top     *Top
	at      int // index into top.Rows; -1 if the file has no header
	row     int // its number, or 0

	texts    []string
	columns  []int    // for each text: its column, unknown or ignored
	score    int      // how many columns it names by their text
	unmapped []string // the entries of Options.Map that fit no header
	rivals   []string // other sheets that have some of the columns
}

// UnnamedTitle is the title that matches a column whose header is blank.
func UnnamedTitle(cell int) string { return "Column " + sheet.ColumnName(cell) }

// RepeatedTitle is the title that matches the nth column with the same header, from 2.
func RepeatedTitle(header string, n int) string { return fmt.Sprintf("%s (%d)", header, n) }

func (m *mapping) match(top *Top, at int) *header {
	h := &header{mapping: m, top: top, at: at, row: top.Rows[at].Number, texts: HeaderTexts(top.Rows[at])}
	folded := make([]string, len(h.texts))
	for i, text := range h.texts {
		folded[i] = plan.FoldHeader(shortenForMatching(text))
	}
	h.columns = slices.Repeat([]int{unknown}, len(h.texts))
	h.applyRules(folded, top.width())
	mapped, seen := slices.Clone(h.columns), map[string]int{}
	for i, name := range folded {
		if seen[name]++; h.columns[i] != unknown || name == "" {
			continue
		}
		column, ok := m.byHeader[name]
		if ok && seen[name] > 1 {
			if nth, ok := m.byHeader[plan.FoldHeader(RepeatedTitle(name, seen[name]))]; ok {
				column = nth
			}
		}
		switch {
		case ok && !slices.Contains(mapped, column):
			if !slices.Contains(h.columns, column) {
				h.score++
			}
			h.columns[i] = column
		case sheet.IsResultHeader(h.texts[i]):
			h.columns[i] = ignored
		}
	}
	h.matchUnnamed()
	return h
}

// shortenForMatching keeps the cost of trying a row of long texts as a header low.
func shortenForMatching(text string) string {
	if len(text) > 4<<10 {
		return "…"
	}
	return text
}

// applyRules applies Options.Map. An entry is a header or, failing that, a column's letter.
func (h *header) applyRules(folded []string, width int) {
	for _, rule := range h.mapping.rules {
		found := false
		exact := slices.Contains(h.texts, rule.header)
		for i, name := range folded {
			if exact && h.texts[i] == rule.header || !exact && name == rule.folded && name != "" {
				h.columns[i], found = rule.column, true
			}
		}
		switch {
		case found:
			h.score++
		case 0 <= rule.letter && rule.letter < width:
			h.assign(rule.letter, rule.column)
		case rule.column != ignored:
			h.unmapped = append(h.unmapped, rule.header)
		}
	}
}

func (h *header) matchUnnamed() {
	const reach = 64 // past the last header
	for column := range h.mapping.plan.Columns {
		letters, ok := strings.CutPrefix(h.mapping.plan.Columns[column].Title, "Column ")
		cell := columnIndex(letters)
		if !ok || cell < 0 || cell >= len(h.texts)+reach || slices.Contains(h.columns, column) {
			continue
		}
		if cell >= len(h.texts) || h.columns[cell] == unknown && plan.FoldHeader(h.texts[cell]) == "" {
			h.assign(cell, column)
		}
	}
}

func (h *header) assign(cell, column int) {
	for len(h.texts) <= cell {
		h.texts, h.columns = append(h.texts, ""), append(h.columns, unknown)
	}
	h.columns[cell] = column
}

// byPosition returns the header that a file without one is taken to have.
func (m *mapping) byPosition(top *Top, width int) *header {
	h := &header{mapping: m, top: top, at: -1}
	h.assign(width-1, unknown)
	h.applyRules(nil, width)
	mapped, cell := slices.Clone(h.columns), 0
	for column := range m.plan.Columns {
		if _, set := m.set[column]; set || slices.Contains(mapped, column) {
			continue
		}
		for cell < width && mapped[cell] != unknown {
			cell++
		}
		if cell < width {
			h.columns[cell] = column
			cell++
		}
	}
	for i, column := range h.columns {
		if column >= 0 {
			h.texts[i] = m.plan.Columns[column].Title
		}
	}
	return h
}

func (h *header) missing() (columns []*plan.Column) {
	for i := range h.mapping.plan.Columns {
		if h.mapping.needs(i) && !slices.Contains(h.columns, i) {
			columns = append(columns, &h.mapping.plan.Columns[i])
		}
	}
	return columns
}

// takesAny reports whether a value would be read under the header.
func (h *header) takesAny() bool { return slices.ContainsFunc(h.columns, h.mapping.takes) }

func (h *header) complete() bool {
	return h.takesAny() && len(h.missing()) == 0 && len(h.unmapped) == 0
}

func (h *header) hasRows() bool { return h.at+1 < len(h.top.Rows) || h.top.Err != nil }

// tableAbove returns the number of a row above the header that is as full as
// the header is, and so seems to be more than a title or a note; or 0.
func (h *header) tableAbove() int {
	for _, row := range h.top.Rows[:max(h.at, 0)] {
		if filled(row.Cells) >= max(2, filled(h.top.Rows[h.at].Cells)) {
			return row.Number
		}
	}
	return 0
}
