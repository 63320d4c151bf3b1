package intake

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
)

// layout describes the rows under the header. It has the columns for which takes is true.
func (h *header) layout(takes func(column int) bool) *record.Layout {
	m := h.mapping
	layout := m.plan.Layout()
	layout.Sheet = h.opening.sheet.Name
	layout.Headers = slices.Clone(h.texts)
	for i := range layout.Columns {
		c, declared := &layout.Columns[i], &m.plan.Columns[i]
		_, c.Set = m.set[i]
		c.Cell = -1
		c.Computed = declared.Computed() && !declared.Occurrence
		c.Occurrence = declared.Occurrence
		c.Derived = declared.Derived()
		if declared.Wide != nil {
			c.Fields = declared.Wide.Fields()
		}
		switch {
		case !takes(i):
			c.Present = c.Set
		case declared.Wide != nil:
			c.Elements = h.elements(i)
			c.Present = c.Elements != nil
		case declared.Rest:
			c.Present = len(h.unknownTexts()) > 0
		default:
			c.Cell = slices.Index(h.columns, i)
			c.Present = c.Cell >= 0 || declared.Occurrence
		}
		if c.Cell >= 0 {
			c.Rewritten = declared.Rewrites()
			layout.Headers[c.Cell] = cmp.Or(layout.Headers[c.Cell], c.Title)
		}
	}
	for cell := range h.texts {
		if h.steered(cell) {
			layout.Steered = append(layout.Steered, cell)
		}
	}
	return layout
}

// elements returns the elements of a wide list that the file has headers for, with the fields that those give.
func (h *header) elements(column int) (elements []string) {
	seen := map[string]bool{}
	for cell, text := range h.texts {
		if h.columns[cell] != column {
			continue
		}
		groups, _, _ := h.mapping.plan.Columns[column].Wide.Match(text)
		if element := strings.Join(groups, record.FieldSeparator); !seen[element] {
			seen[element] = true
			elements = append(elements, element)
		}
	}
	return elements
}

// settleFormulas decides which computed columns are present. One whose inputs the
// file lacks is absent, so that an import leaves its stored values alone.
func settleFormulas(p *plan.Plan, layout *record.Layout, wanted func(column int) bool) {
	for i := range p.Columns {
		c := &p.Columns[i]
		if !c.Derived() {
			continue
		}
		inputs := c.Formula.Inputs
		given := func(input int) bool { return layout.Columns[input].Present }
		lacking := func(input int) bool { return !given(input) && p.Columns[input].Default == "" }
		computable := len(inputs) == 0 ||
			slices.ContainsFunc(inputs, given) && (c.Formula.Optional || !slices.ContainsFunc(inputs, lacking))
		layout.Columns[i].Present = wanted(i) && (computable || c.Required)
	}
}

// layouts returns the layout that is stored, and the one under which cells are
// parsed. That also has the columns that only conditions and formulas need.
func (h *header) layouts() (stored, parsed *record.Layout) {
	m := h.mapping
	stored = h.layout(m.takes)
	parsed = h.layout(m.reads)
	settleFormulas(m.plan, parsed, m.reads)
	for i := range stored.Columns {
		if stored.Columns[i].Derived {
			stored.Columns[i].Present = parsed.Columns[i].Present && m.takes(i)
		}
	}
	return stored, parsed
}

// steered reports whether a header's text alone would give it another fate than it has.
func (h *header) steered(cell int) bool {
	text := h.texts[cell]
	byText := h.mapping.columnOf(text, plan.FoldHeader(text), 1)
	switch column := h.columns[cell]; column {
	case ignored:
		return !sheet.IsResultHeader(text)
	case unknown:
		return byText >= 0 || h.mapping.rest >= 0 && !h.mapping.takes(h.mapping.rest) && text != ""
	default:
		return byText != column || !h.mapping.takes(column)
	}
}
