package intake

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/rowstep/rowstep/internal/intake/sheet"
)

// ErrEmpty refuses a file in which no cell holds anything.
var ErrEmpty = errors.New("the file is empty")

// findTable chooses the sheet and its header row.
func findTable(ctx context.Context, source *Source, m *mapping) (*table, error) {
	sheets, err := source.Sheets(m.opts.Sheet)
	if err != nil {
		return nil, err
	}
	headers, damage := m.findHeaders(sheets)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	fitting := likeliest(slices.DeleteFunc(slices.Clone(headers), func(h *header) bool { return !h.complete() }))
	switch {
	case len(fitting) > 1:
		var names []string
		for _, h := range fitting {
			names = append(names, h.top.Sheet.Name)
		}
		return nil, source.refuse("several sheets have the importer's columns: %s; choose one with --sheet", quoted(names))
	case damage != nil && (len(fitting) == 0 || !fitting[0].hasRows()):
		return nil, damage
	case len(fitting) == 1:
		for _, h := range headers {
			if h != fitting[0] && (h.score > 1 || h.complete()) && h.hasRows() && !h.top.IsOurs() {
				fitting[0].rivals = append(fitting[0].rivals, h.top.Sheet.Name)
			}
		}
		return newTable(source, fitting[0])
	}
	if m.opts.Sheet == "" {
		hidden, _ := m.findHeaders(slices.DeleteFunc(slices.Clone(source.sheets), func(s *sheet.Sheet) bool { return !s.Hidden }))
		if i := slices.IndexFunc(hidden, (*header).complete); i >= 0 {
			return nil, source.refuse("only a hidden sheet has the importer's columns; to read it, add --sheet %q", hidden[i].top.Sheet.Name)
		}
	}
	switch {
	case len(headers) > 0:
		return newTable(source, slices.MaxFunc(headers, func(a, b *header) int {
			return cmp.Or(cmp.Compare(a.score, b.score), cmp.Compare(len(a.texts), len(b.texts)))
		}))
	case m.opts.HeaderRow > 0:
		return nil, source.refuse("row %d is blank, so it cannot be the header; check --header-row", m.opts.HeaderRow)
	case m.opts.Sheet != "" && sheets[0].Name != "":
		return nil, source.refuse("sheet %q is empty", sheets[0].Name)
	default:
		return nil, ErrEmpty
	}
}

// findHeaders returns the likeliest header of each sheet that has rows, and the
// first error that may have hidden a better one.
func (m *mapping) findHeaders(sheets []*sheet.Sheet) (headers []*header, damage error) {
	for _, s := range sheets {
		top := ReadTop(s, m.opts.HeaderRow)
		h := m.findHeader(top)
		if h != nil {
			headers = append(headers, h)
		}
		if damage == nil && top.Err != nil && (h == nil || !h.complete()) {
			damage = top.Err
		}
	}
	return headers, damage
}

func (m *mapping) findHeader(top *Top) *header {
	switch {
	case len(top.Rows) == 0 || m.opts.HeaderRow > 0 && top.Rows[0].Number != m.opts.HeaderRow:
		return nil
	case m.opts.HeaderRow > 0:
		return m.match(top, 0)
	case m.opts.NoHeader:
		return m.byPosition(top, m.widthOf(top))
	}
	best := m.match(top, 0)
	for i := 1; i < len(top.Rows) && best.score < len(m.plan.Columns); i++ {
		// One cell that happens to equal a column's name does not make a header of a row of data.
		if h := m.match(top, i); h.score > best.score && (h.score > 1 || h.tableAbove() == 0) {
			best = h
		}
	}
	// Nor does it of a title.
	if guess := top.GuessHeader(); best.score == 0 || best.score == 1 && guess > best.at {
		if h := m.match(top, guess); h.score >= best.score {
			return h
		}
	}
	return best
}

// widthOf returns how many columns a file without a header has, or at least
// enough of them for the importer.
func (m *mapping) widthOf(top *Top) int {
	width, enough := top.width(), len(m.plan.Columns)-len(m.set)
	for _, rule := range m.rules {
		if rule.column == ignored {
			enough++
		}
		enough = max(enough, rule.letter+1)
	}
	for row, err := range top.Sheet.Rows() {
		if err != nil || width >= enough {
			break
		}
		width = max(width, len(row.Cells))
	}
	return width
}

// likeliest drops the sheets that fit only by accident, as long as others remain.
func likeliest(headers []*header) []*header {
	drop := func(accidental func(*header) bool) {
		if rest := slices.DeleteFunc(slices.Clone(headers), accidental); len(rest) > 0 {
			headers = rest
		}
	}
	drop(func(h *header) bool { return h.top.IsOurs() })
	drop(func(h *header) bool { return !h.hasRows() && slices.ContainsFunc(headers, h.noBetterThanFilled) })
	best := 0
	for _, h := range headers {
		best = max(best, h.score)
	}
	drop(func(h *header) bool { return 2*h.score <= best })
	return headers
}

func (h *header) noBetterThanFilled(other *header) bool {
	return other.hasRows() && 2*other.score > h.score
}
