package intake

import (
	"slices"
	"strconv"
	"strings"

	"github.com/rowstep/rowstep/internal/intake/shape"
	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/intake/spelling"
)

// knownHeaders are the texts by which a header among the rows is noticed.
type knownHeaders struct {
	texts []string
	// lengths has, by a text's first byte, a bit for its length. It spares most cells the comparisons.
	lengths [256]uint64
}

func newKnownHeaders(h *header) *knownHeaders {
	known := &knownHeaders{}
	if h.at < 0 || h.opening.sheet.Keyed {
		return known
	}
	for i, column := range h.columns {
		if column >= 0 && h.texts[i] != "" {
			known.texts = append(known.texts, h.texts[i])
		}
	}
	for i := range h.mapping.plan.Columns {
		known.texts = append(known.texts, h.mapping.plan.Columns[i].Headers()...)
	}
	for _, text := range known.texts {
		first, bit := lengthBit(text)
		known.lengths[first] |= bit
	}
	return known
}

func lengthBit(text string) (first byte, bit uint64) {
	if text == "" {
		return 0, 0
	}
	return text[0] | 0x20, 1 << (len(text) % 64)
}

// occurIn is a quick test that nearly every row of data fails.
func (k *knownHeaders) occurIn(cells []sheet.Cell) bool {
	const reach = 4
	for i := range cells[:min(len(cells), reach)] {
		text := spelling.Trim(cells[i].Text)
		first, bit := lengthBit(text)
		if k.lengths[first]&bit != 0 && slices.ContainsFunc(k.texts, func(known string) bool {
			return len(known) == len(text) && strings.EqualFold(known, text)
		}) {
			return true
		}
	}
	return false
}

// repeatsHeader reports whether the row is the header again, as in files that
// were joined. Another header, under which rows would be misread, is an error.
func (t *table) repeatsHeader(row sheet.Row) (bool, error) {
	if !t.known.occurIn(row.Cells) {
		return false, nil
	}
	again := t.mapping.matchRow(&opening{sheet: t.sheet, rows: []sheet.Row{row}}, 0)
	switch {
	case again.score < 2:
		return slices.EqualFunc(again.texts, t.texts, strings.EqualFold), nil
	case again.score < t.score && 2*again.score <= shape.Filled(row.Cells):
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
