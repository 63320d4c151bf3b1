package intake

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/wording/suggest"
)

// check refuses a header under which the rows cannot be read.
func (h *header) check(source *Source) error {
	m := h.mapping
	found := fmt.Sprintf("row %d has the headers %s", h.row, quoted(h.texts))
	if h.at < 0 {
		found = fmt.Sprintf("the file has %d %s", len(h.texts), plural(len(h.texts), "column", "columns"))
	}
	if len(h.unmapped) > 0 {
		return source.refuseHeader(h, "--map: there is no header %s: %s%s", quote(h.unmapped[0]), found, suggest.Hint(h.unmapped[0], h.texts))
	}
	if missing := h.missing(); len(missing) > 0 {
		var titles []string
		for _, c := range missing {
			titles = append(titles, c.Title)
		}
		kind := "required "
		if slices.ContainsFunc(missing, func(c *plan.Column) bool { return !c.Required }) {
			kind = ""
		}
		return source.refuseHeader(h, "the %s%s %s %s missing: %s; %s", kind, plural(len(missing), "column", "columns"),
			quoted(titles), plural(len(missing), "is", "are"), found, h.advice(missing[0]))
	}
	if !h.takesAny() {
		return source.refuseHeader(h, "none of the importer's columns (%s) is in the file: %s; %s",
			listed(m.plan.ColumnNames(), 12), found, h.advice(&m.plan.Columns[0]))
	}
	for i, column := range h.columns {
		if !m.takes(column) {
			continue
		}
		if first := slices.Index(h.columns, column); first < i {
			return source.refuseHeader(h, "%s and %s both match %q; remove or rename one, or ignore it with --map %s=-",
				columnLabel(first, h.texts[first]), columnLabel(i, h.texts[i]), m.plan.Columns[column].Name, sheet.ColumnName(i))
		}
	}
	if strangers := h.strangers(); strangers != "" && m.plan.UnknownColumns == plan.RefuseUnknown {
		return source.refuseHeader(h, `the importer does not accept the %s; remove it, or use --map "HEADER=-"`, strangers)
	}
	return nil
}

func (h *header) advice(missing *plan.Column) string {
	var free []string
	for i, column := range h.columns {
		if column == unknown && h.texts[i] != "" {
			free = append(free, h.texts[i])
		}
	}
	for _, name := range missing.Headers() {
		if near := suggest.Closest(name, free); near != "" {
			return fmt.Sprintf("did you mean %s? Then add --map %s", quote(near), quote(near+"="+missing.Name))
		}
	}
	switch {
	case h.at < 0:
		return fmt.Sprintf("without a header its columns are taken as %s", listed(h.mapping.plan.ColumnNames(), 60))
	case h.score > 0:
		return fmt.Sprintf(`add it, or use --map "HEADER=%s" or --set %[1]s=VALUE`, missing.Name)
	case len(h.texts) == 1 && h.top.Sheet.Delimiter != 0:
		return "check --delimiter, or use --map, --header-row or --no-header"
	default:
		return fmt.Sprintf(`use --map "HEADER=%s", --header-row or --no-header`, missing.Name)
	}
}

// strangers describes the headers that match no column, if there are any.
func (h *header) strangers() string {
	var absent, all []string
	for i := range h.mapping.plan.Columns {
		if !slices.Contains(h.columns, i) {
			absent = append(absent, h.mapping.plan.Columns[i].Headers()...)
		}
	}
	for i, text := range h.texts {
		if h.columns[i] != unknown || text == "" || text == overflowHeader {
			continue
		}
		if near := suggest.Closest(text, absent); near != "" {
			all = slices.Insert(all, 0, fmt.Sprintf("%s (did you mean %q?)", quote(text), near))
		} else {
			all = append(all, quote(text))
		}
	}
	if len(all) == 0 {
		return ""
	}
	return plural(len(all), "unknown column ", "unknown columns ") + listed(all, 20)
}

func (h *header) layout() *record.Layout {
	m := h.mapping
	layout := m.plan.Layout()
	layout.Sheet, layout.Headers = h.top.Sheet.Name, slices.Clone(h.texts)
	for i := range layout.Columns {
		c := &layout.Columns[i]
		if c.Cell = -1; m.takes(i) {
			c.Cell = slices.Index(h.columns, i)
		}
		_, set := m.set[i]
		if c.Present = set || c.Cell >= 0; c.Cell >= 0 {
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

// steered reports whether a header's text alone would give it another fate than it has.
func (h *header) steered(cell int) bool {
	own, named := h.mapping.byHeader[plan.FoldHeader(h.texts[cell])]
	switch column := h.columns[cell]; column {
	case ignored:
		return !sheet.IsResultHeader(h.texts[cell])
	case unknown:
		return named
	default:
		return !named || own != column || !h.mapping.takes(column)
	}
}

func (h *header) warnings() (warnings []string) {
	m := h.mapping
	if len(h.rivals) > 0 {
		warnings = append(warnings, fmt.Sprintf("reading sheet %s, not %s; --sheet chooses another", quote(h.top.Sheet.Name), quoted(h.rivals)))
	}
	if row := h.tableAbove(); row > 0 {
		warnings = append(warnings, fmt.Sprintf(
			"row %d is taken as the header, so row %d is not imported; if that is wrong, use --header-row", h.row, row))
	}
	if strangers := h.strangers(); strangers != "" && m.plan.UnknownColumns != plan.IgnoreUnknown && len(m.opts.Only) == 0 {
		warnings = append(warnings, "ignoring the "+strangers)
	}
	for i, column := range h.columns {
		if _, set := m.set[column]; set {
			warnings = append(warnings, columnLabel(i, h.texts[i])+" is ignored, because --set gives its value")
		}
	}
	if h.at < 0 && m.match(h.top, 0).score > len(h.texts)/2 {
		warnings = append(warnings, fmt.Sprintf("row %d looks like a header, but is imported because of --no-header", h.top.Rows[0].Number))
	}
	return warnings
}
