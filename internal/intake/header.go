package intake

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/intake/shape"
	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/plan"
)

// A header is one or two rows of a sheet, matched against an importer's columns.
type header struct {
	mapping *mapping
	opening *opening
	// first and at are the indexes in opening.rows of its first and last row; -1 if the file has no header.
	first, at int
	row       int // the number of its last row, or 0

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

func (m *mapping) matchRow(o *opening, at int) *header {
	return m.match(o, at, shape.HeaderTexts(o.rows[at]))
}

// matchFrom matches a row, together with the next if that names more columns than either does alone.
func (m *mapping) matchFrom(o *opening, at int) *header {
	single := m.matchRow(o, at)
	if at+1 == len(o.rows) || o.rows[at+1].Number != single.row+1 || single.score == len(m.plan.Columns) {
		return single
	}
	lower := m.matchRow(o, at+1)
	texts := shape.JoinHeaders(o.rows[at], o.rows[at+1])
	for i, column := range m.match(o, at+1, texts).columns {
		// A heading over several columns may be no part of their names.
		if column == unknown && i < len(texts) && i < len(lower.columns) && lower.columns[i] >= 0 &&
			slices.Index(lower.columns, lower.columns[i]) == i && !slices.Contains(lower.columns[i+1:], lower.columns[i]) {
			texts[i] = lower.texts[i]
		}
	}
	// Two rows can fit a pattern for headers by accident, so that alone does not join them.
	both := m.match(o, at+1, texts)
	if both.score <= max(single.score, lower.score) || len(m.wide) > 0 && !shape.IsTwoRowHeader(o.rows[at:]) {
		return single
	}
	both.first = at
	return both
}

func (m *mapping) match(o *opening, at int, texts []string) *header {
	h := &header{mapping: m, opening: o, first: at, at: at, row: o.rows[at].Number, texts: texts}
	folded := make([]string, len(texts))
	for i, text := range texts {
		if len(text) <= maxHeaderBytes {
			folded[i] = plan.FoldHeader(text)
		}
	}
	h.columns = slices.Repeat([]int{unknown}, len(texts))
	h.applyRules(folded, o.width())
	mapped := make([]bool, len(m.plan.Columns))
	for _, column := range h.columns {
		if column >= 0 {
			mapped[column] = true
		}
	}
	named, seen := slices.Clone(mapped), map[string]int{}
	for i, name := range folded {
		seen[name]++
		if h.columns[i] != unknown || name == "" {
			continue
		}
		switch column := m.columnOf(texts[i], name, seen[name]); {
		case column == ignored:
			h.columns[i] = ignored
		case column >= 0 && !mapped[column]:
			h.columns[i] = column
			if !named[column] {
				named[column] = true
				h.score++
			}
		}
	}
	h.matchUnnamed()
	return h
}

// maxHeaderBytes keeps the cost of trying a row of long texts as a header low.
const maxHeaderBytes = 4 << 10

// columnOf returns what a header stands for when it occurs for the nth time.
func (m *mapping) columnOf(text, folded string, n int) int {
	if column, ok := m.byHeader[folded]; ok {
		if nth, ok := m.byHeader[plan.FoldHeader(RepeatedTitle(folded, n))]; ok && n > 1 {
			return nth
		}
		return column
	}
	if sheet.IsResultHeader(text) {
		return ignored
	}
	for _, column := range m.wide {
		if _, _, ok := m.plan.Columns[column].Wide.Match(text); ok {
			return column
		}
	}
	return unknown
}

// applyRules applies Options.Map. An entry is a header or, failing that, a column's letter.
func (h *header) applyRules(folded []string, width int) {
	for _, rule := range h.mapping.rules {
		found := false
		exact := slices.Contains(h.texts, rule.header)
		for i, name := range folded {
			if exact && h.texts[i] == rule.header || !exact && name == rule.folded && name != "" {
				h.columns[i] = rule.column
				found = true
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
		h.texts = append(h.texts, "")
		h.columns = append(h.columns, unknown)
	}
	h.columns[cell] = column
}

// byPosition returns the header that a file without one is taken to have.
func (m *mapping) byPosition(o *opening, width int) *header {
	h := &header{mapping: m, opening: o, first: -1, at: -1}
	h.assign(width-1, unknown)
	h.applyRules(nil, width)
	mapped, cell := slices.Clone(h.columns), 0
	for _, column := range m.positional() {
		if slices.Contains(mapped, column) {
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
func (h *header) takesAny() bool { return slices.ContainsFunc(h.columns, h.mapping.reads) }

func (h *header) complete() bool {
	return h.takesAny() && len(h.missing()) == 0 && len(h.unmapped) == 0
}

func (h *header) hasRows() bool { return h.at+1 < len(h.opening.rows) || h.opening.err != nil }

// sample returns the first rows under the header.
func (h *header) sample() []sheet.Row { return h.opening.rows[h.at+1:] }

// hasFullRowAbove reports whether a row above is as full as the header, and so more than a title.
func (h *header) hasFullRowAbove() bool {
	own := max(2, shape.Filled(h.opening.rows[h.at].Cells))
	return slices.ContainsFunc(h.opening.rows[:h.first], func(row sheet.Row) bool {
		return shape.Filled(row.Cells) >= own
	})
}

// addedCell returns the index of a header that results files add, or -1.
func (h *header) addedCell(text string) int {
	for i, own := range slices.Backward(h.texts) {
		if h.columns[i] == ignored && strings.TrimSuffix(own, sheet.IgnoredSuffix) == text {
			return i
		}
	}
	return -1
}
