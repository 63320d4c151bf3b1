package intake

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/rowstep/rowstep/internal/intake/shape"
	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/wording"
)

// locateHeader chooses the sheet and its header row.
func locateHeader(ctx context.Context, f *openFile, m *mapping) (*header, error) {
	sheets, err := f.candidates()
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
			names = append(names, h.opening.sheet.Name)
		}
		return nil, f.refuse(CodeSeveralSheets.With("sheets", quoted(names)),
			"several sheets have the importer's columns: %s; choose one with %s", quoted(names), wording.Option("sheet", ""))
	case damage != nil && (len(fitting) == 0 || !fitting[0].hasRows()):
		return nil, damage
	case len(fitting) == 1:
		fitting[0].noteRivals(headers)
		return fitting[0], nil
	}
	if f.wanted == "" {
		hidden, _ := m.findHeaders(slices.DeleteFunc(slices.Clone(f.sheets), func(s *sheet.Sheet) bool { return !s.Hidden }))
		if i := slices.IndexFunc(hidden, (*header).complete); i >= 0 {
			name := hidden[i].opening.sheet.Name
			return nil, f.refuse(CodeHiddenSheet.With("sheets", quoted([]string{name})),
				"only a hidden sheet has the importer's columns; to read it, add %s", wording.Option("sheet", name))
		}
	}
	if len(headers) == 0 {
		return nil, f.refuseEmpty(sheets[0], m.opts.HeaderRow)
	}
	return slices.MaxFunc(headers, func(a, b *header) int {
		return cmp.Or(cmp.Compare(a.score, b.score), cmp.Compare(len(a.texts), len(b.texts)))
	}), nil
}

func (f *openFile) refuseEmpty(s *sheet.Sheet, headerRow int) error {
	switch {
	case headerRow > 0:
		return f.refuse(CodeBlankHeader.With("row", strconv.Itoa(headerRow)),
			"row %d is blank, so it cannot be the header; check %s", headerRow, wording.Option("header_row", ""))
	case f.wanted != "" && s.Name != "":
		return f.refuse(sheet.CodeEmptyFile.With("sheet", s.Name), "sheet %q is empty", s.Name)
	}
	return ErrEmpty
}

func (h *header) noteRivals(headers []*header) {
	for _, other := range headers {
		if other != h && (other.score > 1 || other.complete()) && other.hasRows() && !other.opening.isGuide() {
			h.rivals = append(h.rivals, other.opening.sheet.Name)
		}
	}
}

// findHeaders returns the likeliest header of each sheet that has rows, and the
// first error that may have hidden a better one.
func (m *mapping) findHeaders(sheets []*sheet.Sheet) (headers []*header, damage error) {
	for _, s := range sheets {
		o := readOpening(s, m.opts.HeaderRow)
		h := m.findHeader(o)
		if h != nil {
			headers = append(headers, h)
		}
		if damage == nil && o.err != nil && (h == nil || !h.complete()) {
			damage = o.err
		}
	}
	return headers, damage
}

func (m *mapping) findHeader(o *opening) *header {
	switch {
	case o.lacksRow(m.opts.HeaderRow):
		return nil
	case o.sheet.Keyed:
		return m.matchRow(o, 0)
	case m.opts.HeaderRow > 0:
		return m.matchFrom(o, 0)
	case m.opts.NoHeader:
		return m.byPosition(o, m.widthOf(o))
	}
	best := m.matchFrom(o, 0)
	for i := 1; i < len(o.rows) && best.score < len(m.plan.Columns); i++ {
		// One cell that happens to equal a column's name does not make a header of a row of data.
		h := m.matchFrom(o, i)
		if h.score > best.score && (h.score > 1 || !h.hasFullRowAbove()) && !best.headsRowsAbove(h) {
			best = h
		}
	}
	if best.score > 1 {
		return best
	}
	// Nor does it of a title.
	if guess := shape.GuessHeader(o.rows); best.score == 0 || guess > best.at {
		if h := m.matchRow(o, guess); h.score >= best.score {
			return h
		}
	}
	return best
}

// headsRowsAbove reports whether h is the header of rows that stand above a later header, as in joined files.
func (h *header) headsRowsAbove(later *header) bool {
	if h.at+1 >= later.at || h.score == 0 {
		return false
	}
	own, next := shape.Filled(h.opening.rows[h.at].Cells), h.opening.rows[h.at+1]
	if h.score > 1 {
		return 2*h.score > own || !h.opening.isCaption(h.at)
	}
	// A line such as "Name,Spring list" above the table has one match too.
	cell := slices.IndexFunc(h.columns, func(column int) bool { return column >= 0 })
	return cell >= 0 && cell < len(later.columns) && later.columns[cell] == h.columns[cell] &&
		own+1 >= shape.Filled(later.opening.rows[later.at].Cells) && shape.Filled(next.Cells) >= own &&
		!h.opening.isCaption(h.at) && (own > 2 || own == 1 || h.complete() && h.mapping.needs(h.columns[cell]))
}

// widthOf returns how many columns a file without a header has, or at least
// enough of them for the importer.
func (m *mapping) widthOf(o *opening) int {
	width, enough := o.width(), len(m.positional())
	for _, rule := range m.rules {
		if rule.column == ignored {
			enough++
		}
		enough = max(enough, rule.letter+1)
	}
	for row, err := range o.sheet.Rows() {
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
	drop(func(h *header) bool { return h.opening.isGuide() })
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
