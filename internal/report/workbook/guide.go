package workbook

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
)

const guideSheet = "Guide"

var typeNames = map[record.Type]string{
	record.Text: "Text", record.Integer: "Whole number", record.Decimal: "Number", record.Boolean: "Yes or no",
	record.Date: "Date", record.Datetime: "Date and time", record.List: "List",
}

// writeGuide fills the sheet that explains each column.
func writeGuide(ws *worksheet, importer *plan.Plan) error {
	const width = 154
	ws.widths = []float64{22, 11, 16, 36, 41, 28}
	across := len(sheet.GuideHeaders)
	ws.paragraph(cell{text: "How to fill in " + importer.Name, role: title}, across, width)
	if introduction := strings.TrimSpace(importer.Introduction); introduction != "" {
		ws.paragraph(cell{text: introduction}, across, width)
	}
	ws.paragraph(cell{role: muted, text: fmt.Sprintf(
		"Enter your rows on the sheet %q, under the header, then upload this file as it is. "+
			"Columns marked * need a value.", dataSheet,
	)}, across, width)
	for _, text := range sheet.GuideHeaders {
		ws.put(cell{text: text, role: strongHeader}, cellFormat{})
	}
	ws.endRow(24)
	for i := range importer.Columns {
		c := &importer.Columns[i]
		if c.Computed() && c.Wide == nil {
			continue
		}
		name, typ, sample := c.Title, c.Type, ""
		if c.Wide == nil {
			sample = example(importer, c)
		} else {
			name = strings.Join(c.Wide.SampleHeaders(), "\n")
			typ = c.Wide.Type
		}
		required := "no"
		if mustFill(c) {
			required = "yes"
		}
		sentences := strings.Join(rules(importer, i), "\n")
		for _, text := range []string{name, required, typeNames[typ], c.Hint, sentences, sample} {
			ws.put(cell{text: text}, cellFormat{wraps: true, ruled: true})
		}
		ws.endRow(float64(ws.lines)*lineHeight + 6)
	}
	return ws.end()
}

// rules returns what the importer asks of a column, a sentence each.
func rules(p *plan.Plan, i int) (sentences []string) {
	c := &p.Columns[i]
	say := func(applies bool, sentence string) {
		if applies {
			sentences = append(sentences, sentence+".")
		}
	}
	if c.Wide != nil {
		return []string{"Add such columns for each " + strings.Join(c.Wide.Groups, " and ") + "."}
	}
	var key []string
	mayRepeat := false
	for _, k := range p.Key {
		key = append(key, p.Columns[k].Title)
		mayRepeat = mayRepeat || p.Columns[k].Occurrence
	}
	subject := "It"
	if c.Type == record.List {
		subject = "Each entry"
	}
	say(i == p.GroupBy, "Rows with the same value belong together")
	say(i != p.GroupBy && len(key) == 1 && p.Key[0] == i, "No value may occur twice")
	say(len(key) > 1 && !mayRepeat && slices.Contains(p.Key, i),
		"No combination of "+strings.Join(key, " and ")+" may occur twice")
	say(c.Type == record.List, fmt.Sprintf("Put %q between entries", c.Separator))
	say(c.Type == record.Datetime, "Add an offset such as +01:00 unless the time is in UTC")
	say(c.Min != "" || c.Max != "", bounds(c))
	say(c.Allowed != nil, subject+" is one of "+listAllowed(c))
	say(c.Pattern != nil, subject+" matches the pattern "+c.PatternText)
	say(c.Element != nil, "Each entry gives "+strings.Join(c.Fields(), " and "))
	say(c.References, subject+" names another record by its "+strings.Join(key, " and "))
	say(c.Link, "A web address, or a cell that links to one")
	say(c.FillDown, "A blank cell repeats the value above it")
	say(c.Default != "", "The default is "+spell(c, c.Default))
	say(len(c.Aliases) > 0, "The header may also be "+strings.Join(c.Aliases, " or "))
	return sentences
}

func spell(c *plan.Column, value string) string { return valueCell(c.Type, c.Separator, value).text }

func bounds(c *plan.Column) string {
	least, most, unit := "At least ", "At most ", ""
	switch c.Type {
	case record.Text:
		unit = " characters"
	case record.List:
		unit = " entries"
	case record.Date, record.Datetime:
		least = "Not before "
		most = "Not after "
	default:
	}
	if cmp.Or(c.Max, c.Min) == "1" {
		unit = strings.NewReplacer("characters", "character", "entries", "entry").Replace(unit)
	}
	switch {
	case c.Max == "":
		return least + c.Min + unit
	case c.Min == "":
		return most + c.Max + unit
	default:
		return "From " + c.Min + " to " + c.Max + unit
	}
}

func listAllowed(c *plan.Column) string {
	const shown = 20
	var values []string
	for _, value := range c.Allowed[:min(len(c.Allowed), shown)] {
		value = spell(c, value)
		if strings.Contains(value, ",") {
			value = `"` + value + `"`
		}
		values = append(values, value)
	}
	if more := len(c.Allowed) - shown; more > 0 {
		return fmt.Sprintf("%s and %d more, which the drop-down shows", strings.Join(values, ", "), more)
	}
	return strings.Join(values, ", ")
}

var typeExamples = map[record.Type][]string{
	record.Text: {"Any text"}, record.Integer: {"12"}, record.Decimal: {"12.5"}, record.Boolean: {"true"},
	record.Date: {"2026-03-25"}, record.Datetime: {"2026-03-25T14:30:00+01:00"},
	record.List: {"A" + record.ElementSeparator + "B", "A"},
}

// example returns the declared example, or else a value that passes the
// column's rules, if one is at hand.
func example(p *plan.Plan, c *plan.Column) string {
	if c.Example != "" {
		return c.Example
	}
	if c.References && c.Element == nil && p.Columns[p.Key[0]].Example != "" {
		return p.Columns[p.Key[0]].Example
	}
	candidates := slices.Concat([]string{c.Default}, c.Allowed, typeExamples[c.Type])
	if c.Type != record.Text && c.Type != record.List {
		candidates = append(candidates, c.Min, c.Max)
	}
	for _, value := range candidates {
		if value == "" {
			continue
		}
		if _, violation := c.Check(value); violation == nil {
			return spell(c, value)
		}
	}
	return ""
}
