package intake

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/intake/spelling"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/wording"
)

// A field is one of the importer's columns at its place in the file. A wide list has one for each header.
type field struct {
	*plan.Column
	column, cell int    // cell is -1 for a column that has no header
	header       string // as the file has it
	label        string // column C (Price)

	typ      record.Type      // of its cells
	spelling *spelling.Column // nil for texts and lists
	// direct means that the column has no setting that cleans its cells.
	direct bool

	slot *string // of a wide list: where the cell's value goes

	amongTexts bool     // a cell of the column has been text
	nullWords  []string // the words for "no value" that have been seen in it
}

// newField returns the field of a column that has no header of its own.
func newField(p *plan.Plan, column int) *field {
	c := &p.Columns[column]
	return &field{Column: c, column: column, cell: -1, header: c.Title, label: c.Title}
}

func (t *table) fieldAt(cell int) *field {
	f := newField(t.mapping.plan, t.columns[cell])
	f.cell = cell
	f.header = t.parsedLayout.Headers[cell]
	f.label = columnLabel(cell, f.header)
	f.typ = f.CellType()
	if f.Wide != nil {
		if _, i, _ := f.Wide.Match(f.header); f.Wide.Cells[i] != plan.ValueField {
			f.typ = record.Text
		}
	}
	if f.typ != record.Text && f.typ != record.List {
		f.spelling = spelling.NewColumn(f.typ, t.mapping.locale)
	}
	if f.Wide == nil && (f.typ == record.Date || f.typ == record.Datetime) {
		f.spelling.SetBounds(f.Min, f.Max)
	}
	f.direct = f.Blank == nil && !f.Rewrites() && f.Recase == nil && !f.Link && f.Type != record.List
	for _, row := range t.sample() {
		if cell < len(row.Cells) && row.Cells[cell].Kind == sheet.Text {
			f.amongTexts = true
			f.noteNullWord(spelling.Trim(row.Cells[cell].Text))
		}
	}
	return f
}

// takesPlainly reports whether a cell needs nothing but [Value].
func (f *field) takesPlainly(c *sheet.Cell) bool {
	return f.direct && c.Across == 0 && (f.spelling != nil || c.Kind == sheet.Text && f.amongTexts)
}

// noteNullWord reports whether a text of a column of numbers, dates or booleans probably means a blank.
func (f *field) noteNullWord(text string) bool {
	if f.spelling == nil || !spelling.IsNullWord(text) {
		return false
	}
	if !slices.ContainsFunc(f.nullWords, func(word string) bool { return strings.EqualFold(word, text) }) {
		f.nullWords = append(f.nullWords, strings.Clone(text))
	}
	return true
}

// problem says what is wrong with a value: the rule reads on from it.
func (f *field) problem(value, rule string, facts wording.Facts) record.Problem {
	cause, _, _ := strings.Cut(rule, "; ")
	return f.describe(wording.Quote(value)+" "+rule, f.Title+" "+cause, withValue(facts, "value", wording.Shorten(value)))
}

// describe returns a problem whose message follows the field's label.
func (f *field) describe(message, cause string, facts wording.Facts) record.Problem {
	facts = withValue(facts, "column", f.Name)
	if f.cell >= 0 {
		facts.Values["header"] = f.header
		facts.Values["cell"] = sheet.ColumnName(f.cell)
	}
	return record.Problem{Cell: f.cell, Message: f.label + ": " + message, Cause: cause, Facts: facts}
}

func withValue(facts wording.Facts, name, value string) wording.Facts {
	values := make(map[string]string, len(facts.Values)+4)
	maps.Copy(values, facts.Values)
	values[name] = value
	return wording.Facts{Code: facts.Code, Values: values}
}

func (f *field) cellProblem(c sheet.Cell, fault spelling.Fault) record.Problem {
	text := spelling.Trim(c.Text)
	code := cmp.Or(c.FaultCode(), faultCodes[fault], fault.Code(), plan.NotConvertible)
	rule := string(fault)
	switch {
	case fault == spelling.Ambiguous || fault == spelling.Contrary:
		rule = f.undecided(fault)
	case f.noteNullWord(text):
		rule += "; if it means a blank, give the importer's column blank: ['" + strings.Join(f.nullWords, "', '") + "']"
	}
	p := f.problem(text, rule, code.With())
	if c.Kind >= sheet.Error {
		p.Message = f.label + ": " + rule
	}
	// As the text of a results file, or without the rest of its column, such a cell would pass.
	p.OfForm = c.Kind != sheet.Text || fault == mergedAcross ||
		code == spelling.CodeMixedPercent || code == spelling.CodeMixedCurrency
	return p
}

// undecided says why the column's other values do not settle how a cell is read.
func (f *field) undecided(fault spelling.Fault) string {
	what := "whether its mark sets off decimals or thousands"
	options := wording.Option("decimal", "point") + " or " + wording.Option("decimal", "comma")
	if f.typ == record.Date || f.typ == record.Datetime {
		what = "which number is the day"
		options = wording.Option("date_order", "dmy") + ", mdy or ymd"
	}
	if fault == spelling.Ambiguous {
		return fmt.Sprintf("is ambiguous, and no other value in the column shows %s; add %s", what, options)
	}
	like := "the rest of the column"
	if f.spelling.Witness.Text != "" {
		like = f.spelling.Witness.String()
	}
	return fmt.Sprintf("is not written the same way as %s; correct one, or say which is right with %s", like, options)
}

func (f *field) blankProblem() record.Problem {
	return f.describe("is required, but is blank", f.Title+" is blank", CodeRequired.With())
}

// unambiguous spells a value so that it is read the same under any options: 1.234 could be a thousand.
func (f *field) unambiguous(value string) string {
	if _, decimals, _ := strings.Cut(value, "."); f.typ == record.Decimal && len(decimals) == 3 {
		return value + "0"
	}
	return value
}
