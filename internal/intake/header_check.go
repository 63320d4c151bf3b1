package intake

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"

	"github.com/rowstep/rowstep/internal/intake/shape"
	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/wording"
	"github.com/rowstep/rowstep/internal/wording/suggest"
)

// check refuses a header under which the rows cannot be read, or some would be lost.
func (h *header) check(f *openFile) error {
	for _, check := range []func(*openFile) *HeaderError{
		h.checkMissing, h.checkDuplicates, h.checkMisspelled, h.checkUnknown, h.checkAbove,
	} {
		if refusal := check(f); refusal != nil {
			return refusal
		}
	}
	return nil
}

func (h *header) describe() string {
	switch {
	case h.at < 0:
		return "the file has " + wording.Count(len(h.texts), "column")
	case h.opening.sheet.Keyed:
		return "the file has the keys " + quoted(h.texts)
	}
	return fmt.Sprintf("row %d has the headers %s", h.row, quoted(h.texts))
}

func (h *header) checkMissing(f *openFile) *HeaderError {
	p := h.mapping.plan
	if len(h.unmapped) > 0 {
		text := h.unmapped[0]
		return f.refuseHeader(h, CodeNoSuchHeader.With("header", text), "%s: there is no header %s: %s%s",
			wording.Option("map", ""), wording.Quote(text), h.describe(), suggest.Hint(text, h.texts))
	}
	if missing := h.missing(); len(missing) > 0 {
		var names, titles []string
		kind := "required "
		for _, c := range missing {
			names = append(names, c.Name)
			titles = append(titles, c.Title)
			if !c.Required {
				kind = ""
			}
		}
		return f.refuseHeader(h, CodeMissingColumns.With("columns", strings.Join(names, ", ")),
			"the %s%s %s %s missing: %s; %s", kind, wording.Plural(len(missing), "column", "columns"),
			quoted(titles), wording.Plural(len(missing), "is", "are"), h.describe(), h.advice(missing[0]))
	}
	if !h.takesAny() {
		return f.refuseHeader(h, CodeMissingColumns.With("columns", strings.Join(p.ColumnNames(), ", ")),
			"none of the importer's columns (%s) is in the file: %s; %s",
			wording.List(p.ColumnNames(), 12), h.describe(), h.advice(&p.Columns[0]))
	}
	return nil
}

func (h *header) advice(missing *plan.Column) string {
	if missing.Wide != nil {
		return "its headers must fit the pattern " + missing.Wide.Pattern
	}
	for _, name := range missing.Headers() {
		if near := suggest.Closest(name, h.unknownTexts()); near != "" {
			return fmt.Sprintf("did you mean %s? Then add %s", wording.Quote(near), mapOption(near, missing.Name))
		}
	}
	headerOptions := wording.Option("header_row", "") + " or " + wording.Option("no_header", "")
	switch {
	case h.at < 0:
		return "without a header its columns are taken as " + wording.List(h.mapping.plan.ColumnNames(), 60)
	case h.score > 0:
		return fmt.Sprintf("add it, or use %s or %s",
			mapOption("HEADER", missing.Name), wording.Option("set", missing.Name+"=VALUE"))
	case len(h.texts) == 1 && h.opening.sheet.Delimiter != 0:
		return fmt.Sprintf("check %s, or use %s, %s",
			wording.Option("delimiter", ""), wording.Option("map", ""), headerOptions)
	default:
		return fmt.Sprintf("use %s, %s", mapOption("HEADER", missing.Name), headerOptions)
	}
}

func mapOption(header, column string) string { return wording.Option("map", header+"="+column) }

func (h *header) checkDuplicates(f *openFile) *HeaderError {
	type target struct {
		column int
		field  string // of an element of a wide list
	}
	cells := map[target]int{}
	for i, column := range h.columns {
		if !h.mapping.reads(column) {
			continue
		}
		c, to := &h.mapping.plan.Columns[column], target{column: column}
		if c.Wide != nil {
			groups, cell, _ := c.Wide.Match(h.texts[i])
			to.field = fmt.Sprintf("%q %d", groups, cell)
		}
		first, twice := cells[to]
		if !twice {
			cells[to] = i
			continue
		}
		facts := CodeDuplicateHeader.With("column", c.Name, "header", h.texts[first], "other_header", h.texts[i])
		return f.refuseHeader(h, facts, "%s and %s both match %q; remove or rename one, or ignore it with %s",
			columnLabel(first, h.texts[first]), columnLabel(i, h.texts[i]), c.Name, mapOption(sheet.ColumnName(i), "-"))
	}
	return nil
}

// unknownTexts returns the headers that match no column.
func (h *header) unknownTexts() (texts []string) {
	for i, text := range h.texts {
		if h.columns[i] == unknown && text != "" && text != overflowHeader {
			texts = append(texts, text)
		}
	}
	return texts
}

// absent returns the columns that would be read if the file had a header for them.
func (h *header) absent() (columns []*plan.Column) {
	for i := range h.mapping.plan.Columns {
		if c := &h.mapping.plan.Columns[i]; h.mapping.reads(i) && !c.Computed() && !slices.Contains(h.columns, i) {
			columns = append(columns, c)
		}
	}
	return columns
}

func (h *header) checkMisspelled(f *openFile) *HeaderError {
	texts := h.unknownTexts()
	folded := make([]string, len(texts))
	for i, text := range texts {
		folded[i] = plan.FoldHeader(wording.Shorten(text))
	}
	for _, c := range h.absent() {
		for _, name := range c.Headers() {
			name = plan.FoldHeader(name)
			i := slices.IndexFunc(folded, func(header string) bool { return isMisspelling(header, name) })
			if i < 0 {
				continue
			}
			return f.refuseHeader(h, CodeMisspelledHeader.With("header", texts[i], "column", c.Name),
				"the header %s matches no column; did you mean %q? Then add %s; to ignore it, add %s",
				wording.Quote(texts[i]), c.Title, mapOption(texts[i], c.Name), mapOption(texts[i], "-"))
		}
	}
	return nil
}

// isMisspelling reports whether two folded headers differ by a slip of the
// keyboard. Short words and numbered headers differ that little on purpose.
func isMisspelling(header, name string) bool {
	a, b := []rune(header), []rune(name)
	longer, shorter := max(len(a), len(b)), min(len(a), len(b))
	digits := func(text []rune) string {
		return string(slices.DeleteFunc(slices.Clone(text), func(r rune) bool { return !unicode.IsDigit(r) }))
	}
	if longer < 4 || longer-shorter > 2 || digits(a) != digits(b) {
		return false
	}
	switch levenshtein.ComputeDistance(header, name) {
	case 1:
		return longer > 4 || a[0] == b[0]
	case 2:
		slices.Sort(a)
		slices.Sort(b)
		return slices.Equal(a, b) || longer >= 10 && header[:3] == name[:3] && header[len(header)-1] == name[len(name)-1]
	}
	return false
}

func (h *header) checkUnknown(f *openFile) *HeaderError {
	if h.mapping.plan.UnknownColumns != plan.RefuseUnknown || h.describeUnknown() == "" {
		return nil
	}
	return f.refuseHeader(h, CodeUnknownColumns.With("headers", quoted(h.unknownTexts())),
		"the importer does not accept the %s; remove it, or use %s", h.describeUnknown(), mapOption("HEADER", "-"))
}

// describeUnknown names the headers whose cells are not read, if there are any.
func (h *header) describeUnknown() string {
	texts := h.unknownTexts()
	if len(texts) == 0 || h.mapping.rest >= 0 {
		return ""
	}
	var absent, near, others []string
	for _, c := range h.absent() {
		absent = append(absent, c.Headers()...)
	}
	for _, text := range texts {
		if name := suggest.Closest(text, absent); name != "" {
			near = append(near, fmt.Sprintf("%s (did you mean %q?)", wording.Quote(text), name))
		} else {
			others = append(others, wording.Quote(text))
		}
	}
	return wording.Plural(len(texts), "unknown column ", "unknown columns ") + wording.List(append(near, others...), 20)
}

// checkAbove refuses a header that has rows of data above it, which would be dropped.
func (h *header) checkAbove(f *openFile) *HeaderError {
	if h.first <= 0 {
		return nil
	}
	above := h.opening.rows[:h.first]
	i := slices.IndexFunc(above, shape.NewProfile(h.sample(), len(h.texts)).IsData)
	if i < 0 {
		return nil
	}
	header := strconv.Itoa(h.opening.rows[h.first].Number)
	return f.refuseHeader(h, CodeDataAboveHeader.With("row", strconv.Itoa(above[i].Number), "header_row", header),
		"row %d looks like data, but stands above the header in row %s; put the header first, or skip what is above with %s",
		above[i].Number, header, wording.Option("header_row", header))
}

func (h *header) warnings() (warnings []string) {
	m := h.mapping
	if len(h.rivals) > 0 {
		warnings = append(warnings, fmt.Sprintf("reading sheet %s, not %s; %s chooses another",
			wording.Quote(h.opening.sheet.Name), quoted(h.rivals), wording.Option("sheet", "")))
	}
	if m.plan.UnknownColumns != plan.IgnoreUnknown && len(m.opts.Only) == 0 && h.describeUnknown() != "" {
		warnings = append(warnings, "ignoring the "+h.describeUnknown())
	}
	for i, column := range h.columns {
		if _, set := m.set[column]; set {
			warnings = append(warnings, fmt.Sprintf("%s is ignored, because %s gives its value",
				columnLabel(i, h.texts[i]), wording.Option("set", "")))
		}
	}
	if h.at < 0 && m.matchRow(h.opening, 0).score > len(h.texts)/2 {
		warnings = append(warnings, fmt.Sprintf("row %d looks like a header, but is imported because of %s",
			h.opening.rows[0].Number, wording.Option("no_header", "")))
	}
	return warnings
}
