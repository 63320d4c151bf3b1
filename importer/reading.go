package importer

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/plan/scope"
	"github.com/rowstep/rowstep/internal/record"
)

// ReadOptions settle what a file leaves open. The zero value suits most files;
// where it does not, the error names the option.
type ReadOptions struct {
	Sheet     string // the worksheet's name, or that of a file in a zip
	HeaderRow int    // the header's row number; 0 finds it
	NoHeader  bool   // the file has the importer's columns in order, and no header
	Delimiter string // of a CSV file
	Encoding  string // of a CSV file that is not Unicode, such as "windows-1252"
	Decimal   string // the decimal mark: "." or ","
	DateOrder string // "dmy", "mdy" or "ymd"
	Timezone  string // an IANA name, for times without an offset; UTC by default

	// Map takes one of the file's headers, or a column letter, to the name of one
	// of the importer's columns. "" ignores the header.
	Map map[string]string
	// Set gives a column one value in every row.
	Set map[string]string
	// Only makes all other columns absent, except those of the key and the group.
	Only []string

	// Source names the [Source] whose options apply where these leave a field
	// empty. By default it is the one whose pattern fits the file's name.
	Source string
	Quote  string // around the fields of a CSV file: "double", "single" or "none"
	Escape string // before a quote inside such a field: "backslash" or "none"
	// Century is the first of the hundred years in which years of two digits fall, such as 1930.
	Century int
	// HiddenRows is "include", the default, or "exclude".
	HiddenRows string
	// StruckRows is for rows that are struck through: "fail", the default, "include" or "exclude".
	StruckRows string
	// AllRows takes rows that look like totals, notes or another table as data.
	AllRows bool
	// RaggedLines accepts lines of a CSV file that have fewer fields than the
	// others, or more fields that are empty or have no header.
	RaggedLines bool
	// Again imports what has been imported before, such as the rows of a results
	// file that had succeeded and have not been edited.
	Again bool
}

// Source has the read options for one supplier's files.
type Source struct {
	Name string
	// Files has patterns such as "acme_*" for a file's name, in any letter case.
	Files []string
	// Tenant is for uploads that name none.
	Tenant string
	Read   ReadOptions
}

// The column that [Config.NumberRepeats] adds. Results files show it under its title.
const (
	occurrenceName  = "occurrence"
	occurrenceTitle = "Import occurrence"
)

// compileReading checks the settings that say how a sheet becomes records. The plan has its columns and key.
func compileReading[T any](p *plan.Plan, config Config[T]) error {
	p.AnyParams = true
	if config.UnknownInto != "" {
		if err := addRest(p, config.UnknownInto); err != nil {
			return err
		}
	}
	for _, condition := range config.Exclude {
		if err := addExclusion(p, condition); err != nil {
			return wrong("exclude", "%w", err)
		}
	}
	if config.NumberRepeats {
		if err := addOccurrence(p); err != nil {
			return err
		}
	}
	for _, source := range config.Sources {
		if err := addSource(p, source); err != nil {
			return err
		}
	}
	return nil
}

// addedColumn returns the column that a setting fills, and adds it unless the importer declares it.
func addedColumn(p *plan.Plan, setting, name string, typ Type) (*plan.Column, error) {
	if p.Column(name) < 0 {
		c, err := compileColumn(Column{Name: name, Type: typ})
		if err != nil {
			return nil, wrong(setting, "%q %w", name, err.Err)
		}
		p.Columns = append(p.Columns, c)
	}
	c := &p.Columns[p.Column(name)]
	if c.Type != record.Type(typ) || c.Formula != nil || c.Required {
		return nil, wrong(setting, "it fills the column %q, which must be a plain %s column or not be declared", name, typ)
	}
	return c, nil
}

func addRest(p *plan.Plan, name string) error {
	c, err := addedColumn(p, "unknown_columns", name, Text)
	if err == nil {
		c.Rest = true
	}
	return err
}

func addExclusion(p *plan.Plan, source string) error {
	condition, err := scope.Exclusion(p, source)
	if err == nil {
		p.Exclude = append(p.Exclude, condition)
	}
	return err
}

func addOccurrence(p *plan.Plan) error {
	switch {
	case len(p.Key) == 0:
		return wrong("repeats", "needs a key: the columns in which true repeats agree")
	case p.GroupBy >= 0:
		return wrong("repeats", "cannot be combined with group_by, which makes one record of rows that agree")
	case slices.ContainsFunc(p.Columns, func(c plan.Column) bool { return c.References }):
		return wrong("repeats", "cannot be combined with references, since a key would name several rows")
	}
	c, err := addedColumn(p, "repeats", occurrenceName, Integer)
	if err != nil {
		return err
	}
	c.Occurrence = true
	c.Title = occurrenceTitle
	c.Min = "1"
	i := p.Column(occurrenceName)
	p.Key = append(slices.DeleteFunc(p.Key, func(column int) bool { return column == i }), i)
	return nil
}

func addSource(p *plan.Plan, s Source) error {
	setting := "sources." + s.Name
	if err := checkName(s.Name); err != nil {
		return wrong("sources", "the name %s %w", strconv.Quote(s.Name), err)
	}
	if slices.ContainsFunc(p.Sources, func(other plan.Source) bool { return other.Name == s.Name }) {
		return wrong(setting, "is declared twice")
	}
	source := plan.Source{Name: s.Name, Tenant: s.Tenant, Read: plan.ReadOptions(s.Read)}
	for _, pattern := range s.Files {
		if _, err := path.Match(pattern, ""); err != nil || strings.Contains(pattern, "/") {
			return wrong(setting+".files", "%q is not a pattern for a file's name, such as acme_*.csv", pattern)
		}
		source.Files = append(source.Files, strings.ToLower(pattern))
	}
	if s.Read.Source != "" || s.Read.Again {
		return wrong(setting, "source and again are options of one upload, not of a source")
	}
	p.Sources = append(p.Sources, source)
	return nil
}
