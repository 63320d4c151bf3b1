package intake

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/intake/spelling"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/wording"
	"github.com/rowstep/rowstep/internal/wording/suggest"
)

// What a header stands for, if not an index into the plan's columns.
const (
	unknown = -1
	ignored = -2
)

// A mapping is an importer's columns as the options change them.
type mapping struct {
	plan   *plan.Plan
	opts   Options
	locale spelling.Locale

	byHeader map[string]int // folded header to column
	wide     []int          // the columns whose headers go by a pattern
	rest     int            // the column for the cells of unknown headers, or -1
	rules    []mapRule
	set      map[int]string // column to canonical value

	// By column, for Options.Only: it is not among them; it is; conditions or formulas need it all the same.
	leftOut, asked, consulted []bool
}

// A mapRule is one entry of Options.Map.
type mapRule struct {
	header, folded string
	letter         int // the cell that header names as a column letter, or -1
	column         int // or ignored
}

func newMapping(p *plan.Plan, opts Options) (*mapping, error) {
	if err := opts.Validate(); err != nil {
		return nil, err
	}
	m := &mapping{plan: p, opts: opts, byHeader: columnsByHeader(p), set: map[int]string{}}
	m.locale, _ = opts.Locale()
	m.rest = slices.IndexFunc(p.Columns, func(c plan.Column) bool { return c.Rest })
	for i := range p.Columns {
		if p.Columns[i].Wide != nil {
			m.wide = append(m.wide, i)
		}
	}
	for _, read := range []func() error{m.readSet, m.readMap, m.readOnly} {
		if err := read(); err != nil {
			return nil, err
		}
	}
	return m, nil
}

// columnsByHeader maps each folded header that a file may have to its column.
func columnsByHeader(p *plan.Plan) map[string]int {
	columns := map[string]int{}
	for i := range p.Columns {
		switch c := &p.Columns[i]; {
		case c.Occurrence:
			columns[plan.FoldHeader(c.Title)] = i
		case !c.Computed():
			for _, header := range c.Headers() {
				columns[plan.FoldHeader(header)] = i
			}
		}
	}
	delete(columns, "")
	return columns
}

// column finds the column that an option names.
func (m *mapping) column(option, name string) (int, error) {
	if i, ok := m.byHeader[plan.FoldHeader(name)]; ok {
		return i, nil
	}
	if i := m.plan.Column(name); i >= 0 {
		return i, nil
	}
	names := m.plan.ColumnNames()
	advice := cmp.Or(suggest.Hint(name, names), ", only "+wording.List(names, 60))
	return 0, badOption(option, "the importer has no column %s%s", wording.Quote(name), advice)
}

func (m *mapping) readMap() error {
	for _, header := range slices.Sorted(maps.Keys(m.opts.Map)) {
		column, err := m.mapTarget(m.opts.Map[header])
		if err != nil {
			return err
		}
		m.rules = append(m.rules, mapRule{header, plan.FoldHeader(header), columnIndex(header), column})
	}
	return nil
}

func (m *mapping) mapTarget(name string) (int, error) {
	if name == "" || name == "-" {
		return ignored, nil
	}
	column, err := m.column("map", name)
	if err != nil {
		return 0, err
	}
	c := &m.plan.Columns[column]
	if _, set := m.set[column]; set {
		return 0, badOption("map", "column %q is also given by %s", c.Name, wording.Option("set", ""))
	}
	if c.Computed() && !c.Occurrence {
		return 0, badOption("map", "column %q has no header of its own", c.Name)
	}
	return column, nil
}

// columnIndex is the reverse of [sheet.ColumnName], or -1.
func columnIndex(letters string) int {
	n := 0
	for _, r := range letters {
		n = n*26 + int(r-'A') + 1
		if r < 'A' || r > 'Z' || n > sheet.MaxColumns {
			return -1
		}
	}
	return n - 1
}

func (m *mapping) readSet() error {
	for _, name := range slices.Sorted(maps.Keys(m.opts.Set)) {
		i, err := m.column("set", name)
		if err != nil {
			return err
		}
		c := &m.plan.Columns[i]
		if _, twice := m.set[i]; twice {
			return badOption("set", "column %q is given twice", c.Name)
		}
		if c.Formula != nil || c.Occurrence {
			return badOption("set", "column %q is worked out by the importer", c.Name)
		}
		m.set[i], err = m.checkedValue(c, m.opts.Set[name])
		if err != nil {
			return err
		}
	}
	return nil
}

func (m *mapping) checkedValue(c *plan.Column, text string) (string, error) {
	value, fault := m.setValue(c, spelling.Trim(text))
	switch {
	case fault != "":
		return "", badOption("set", "%s: %s %s", c.Name, wording.Quote(text), fault)
	case value == "" && c.Required && c.Default == "":
		return "", badOption("set", "%s is required and cannot be blank", c.Name)
	case value == "":
		return "", nil
	}
	value, violation := c.Check(value)
	if violation != nil {
		return "", badOption("set", "%s: %w", c.Name, violation)
	}
	return value, nil
}

// setValue reads a value as a program spells it, or else as a cell.
func (m *mapping) setValue(c *plan.Column, text string) (string, spelling.Fault) {
	if !utf8.ValidString(text) || strings.IndexByte(text, 0) >= 0 {
		return "", "contains bytes that are not text"
	}
	if replacement, replaced := replace(c, text); replaced {
		text = replacement
	}
	value, err := c.Literal(text)
	switch {
	case c.Type == record.Text || c.Type == record.List:
		if err != nil {
			return "", spelling.Fault(err.Error())
		}
		return tidy(c, value), ""
	case err == nil && (m.locale.Decimal != spelling.DecimalComma || c.Type != record.Decimal || text == ""):
		return value, ""
	}
	typed, fault := spelling.NewColumn(c.Type, m.locale).Read(text, 0)
	if fault != "" && err == nil {
		return value, ""
	}
	return typed, fault
}

func (m *mapping) readOnly() error {
	p, n := m.plan, len(m.plan.Columns)
	m.leftOut = slices.Repeat([]bool{len(m.opts.Only) > 0}, n)
	m.asked = make([]bool, n)
	m.consulted = make([]bool, n)
	for _, name := range m.opts.Only {
		i, err := m.column("only", name)
		if err != nil {
			return err
		}
		m.leftOut[i] = false
		m.asked[i] = true
	}
	for _, i := range p.Key {
		m.leftOut[i] = false
	}
	if p.GroupBy >= 0 {
		m.leftOut[p.GroupBy] = false
	}
	for _, exclusion := range p.Exclude {
		m.consult(exclusion.Inputs)
	}
	// A formula uses only the formulas before it.
	for i := n - 1; i >= 0; i-- {
		if formula := p.Columns[i].Formula; formula != nil && m.reads(i) {
			m.consult(formula.Inputs)
		}
	}
	return nil
}

func (m *mapping) consult(columns []int) {
	for _, column := range columns {
		m.consulted[column] = true
	}
}

// takes reports whether the column's values come from the file, if it has them.
func (m *mapping) takes(column int) bool { return m.reads(column) && !m.leftOut[column] }

// reads is takes, and also true for a column that is read only to work out others.
func (m *mapping) reads(column int) bool {
	_, set := m.set[column]
	return column >= 0 && !set && (!m.leftOut[column] || m.consulted[column])
}

// needs reports whether a file without a header for the column is refused.
func (m *mapping) needs(column int) bool {
	c := &m.plan.Columns[column]
	if c.Computed() && c.Wide == nil {
		return false
	}
	return m.takes(column) && (m.asked[column] || c.Required && c.Default == "")
}

// positional returns the columns that a file without a header is taken to have, in order.
func (m *mapping) positional() (columns []int) {
	for i := range m.plan.Columns {
		if _, set := m.set[i]; !set && !m.plan.Columns[i].Computed() {
			columns = append(columns, i)
		}
	}
	return columns
}
