package intake

import (
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/intake/spelling"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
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
	rules    []mapRule
	set      map[int]string // column to canonical value
	excluded []bool         // by Only
	asked    []bool         // for by Only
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
	m := &mapping{plan: p, opts: opts, byHeader: map[string]int{}, set: map[int]string{}}
	m.locale, _ = opts.Locale()
	for i := range p.Columns {
		for _, header := range p.Columns[i].Headers() {
			if folded := plan.FoldHeader(header); folded != "" {
				m.byHeader[folded] = i
			}
		}
	}
	for _, read := range []func() error{m.readSet, m.readMap, m.readOnly} {
		if err := read(); err != nil {
			return nil, err
		}
	}
	return m, nil
}

// column finds the column that an option names.
func (m *mapping) column(flag, name string) (int, error) {
	if i, ok := m.byHeader[plan.FoldHeader(name)]; ok {
		return i, nil
	}
	names := m.plan.ColumnNames()
	if hint := suggest.Hint(name, names); hint != "" {
		return 0, badOption(flag, "the importer has no column %s%s", quote(name), hint)
	}
	return 0, badOption(flag, "the importer has no column %s, only %s", quote(name), listed(names, 60))
}

func (m *mapping) readMap() (err error) {
	for _, header := range slices.Sorted(maps.Keys(m.opts.Map)) {
		rule := mapRule{header, plan.FoldHeader(header), columnIndex(header), ignored}
		if name := m.opts.Map[header]; name != "" && name != "-" {
			if rule.column, err = m.column("--map", name); err != nil {
				return err
			}
		}
		if _, ok := m.set[rule.column]; ok {
			return badOption("--map", "column %q is also given by --set", m.plan.Columns[rule.column].Name)
		}
		m.rules = append(m.rules, rule)
	}
	return nil
}

// columnIndex is the reverse of [sheet.ColumnName], or -1.
func columnIndex(letters string) int {
	n := 0
	for _, r := range letters {
		if n = n*26 + int(r-'A') + 1; r < 'A' || r > 'Z' || n > sheet.MaxColumns {
			return -1
		}
	}
	return n - 1
}

func (m *mapping) readSet() error {
	for _, name := range slices.Sorted(maps.Keys(m.opts.Set)) {
		i, err := m.column("--set", name)
		if err != nil {
			return err
		}
		c, text := &m.plan.Columns[i], m.opts.Set[name]
		if _, twice := m.set[i]; twice {
			return badOption("--set", "column %q is given twice", c.Name)
		}
		value, fault := m.setValue(c, spelling.Trim(text))
		if fault != "" {
			return badOption("--set", "%s: %s %s", c.Name, quote(text), fault)
		}
		if value != "" {
			var violation *plan.Violation
			if value, violation = c.Check(value); violation != nil {
				return badOption("--set", "%s: %w", c.Name, violation)
			}
		} else if c.Required && c.Default == "" {
			return badOption("--set", "%s is required and cannot be blank", c.Name)
		}
		m.set[i] = value
	}
	return nil
}

// setValue reads a value as a program spells it, or else as a cell.
func (m *mapping) setValue(c *plan.Column, text string) (string, spelling.Fault) {
	if !utf8.ValidString(text) || strings.IndexByte(text, 0) >= 0 {
		return "", "contains bytes that are not text"
	}
	value, err := c.Literal(text)
	if err == nil && (m.locale.Decimal != spelling.DecimalComma || c.Type != record.Decimal || text == "") {
		return value, ""
	}
	typed, fault := spelling.NewColumn(c.Type, m.locale).Read(text, 0)
	if fault != "" && err == nil {
		return value, ""
	}
	return typed, fault
}

func (m *mapping) readOnly() error {
	n := len(m.plan.Columns)
	m.excluded, m.asked = slices.Repeat([]bool{len(m.opts.Only) > 0}, n), make([]bool, n)
	for _, name := range m.opts.Only {
		i, err := m.column("--only", name)
		if err != nil {
			return err
		}
		m.excluded[i], m.asked[i] = false, true
	}
	for _, i := range m.plan.Key {
		m.excluded[i] = false
	}
	if m.plan.GroupBy >= 0 {
		m.excluded[m.plan.GroupBy] = false
	}
	return nil
}

// takes reports whether the column's values come from the file, if it has them.
func (m *mapping) takes(column int) bool {
	_, set := m.set[column]
	return column >= 0 && !set && !m.excluded[column]
}

// needs reports whether a file without the column is refused.
func (m *mapping) needs(column int) bool {
	c := &m.plan.Columns[column]
	return m.takes(column) && (m.asked[column] || c.Required && c.Default == "")
}

func columnsByHeader(p *plan.Plan) map[string]int {
	m, _ := newMapping(p, Options{})
	return m.byHeader
}
