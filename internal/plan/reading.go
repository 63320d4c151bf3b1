package plan

import (
	"path"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/wording"
	"github.com/rowstep/rowstep/internal/wording/suggest"
)

// Reading is the part of a plan that says how a sheet becomes records, beyond its columns.
type Reading struct {
	Exclude []Exclusion
	Sources []Source

	// Params has the parameters that the importer's statements and conditions
	// name. AnyParams means that Go code may read others.
	Params    []string
	AnyParams bool
	// ReadsEachRow means that an action goes through the rows of a group.
	ReadsEachRow bool
}

// A ParsedRow is a row whose cells have been parsed, but not yet checked.
type ParsedRow struct {
	Import *Import
	Row    *record.Row
	// Unreadable is true for the columns that have a cell but no value.
	Unreadable []bool
}

// An Exclusion is a condition that keeps rows out of an import.
type Exclusion struct {
	Condition string // as declared
	Inputs    []int  // the columns that it names
	Holds     func(ParsedRow) (bool, error)
}

// ReadOptions settle what a file leaves open. The public importer.ReadOptions
// has the same fields, and describes them.
type ReadOptions struct {
	Sheet     string
	HeaderRow int
	NoHeader  bool
	Delimiter string
	Encoding  string
	Decimal   string
	DateOrder string
	Timezone  string

	Map  map[string]string
	Set  map[string]string
	Only []string

	Source      string
	Quote       string
	Escape      string
	Century     int
	HiddenRows  string
	StruckRows  string
	AllRows     bool
	RaggedLines bool
	Again       bool
}

// A Source is the read options for one supplier's files.
type Source struct {
	Name   string
	Files  []string // patterns for [path.Match], in lower case
	Tenant string
	Read   ReadOptions
}

// The codes of files whose source cannot be told.
const (
	UnknownSource  wording.Code = "unknown_source"
	SeveralSources wording.Code = "several_sources"
)

// SourceFor returns the source of that name or, for "", the one whose pattern
// fits the file's name. It returns nil if no pattern does.
func (r *Reading) SourceFor(file, name string) (*Source, error) {
	var names, fitting []string
	var found *Source
	for i := range r.Sources {
		s := &r.Sources[i]
		names = append(names, s.Name)
		if s.Name == name || name == "" && s.fits(file) {
			found = s
			fitting = append(fitting, s.Name)
		}
	}
	switch {
	case len(fitting) > 1:
		sources := strings.Join(fitting, ", ")
		return nil, SeveralSources.With("sources", sources).Errorf(
			"the file's name fits the sources %s; choose one with %s", sources, wording.Option("source", ""))
	case found == nil && name != "" && len(names) == 0:
		return nil, UnknownSource.With("source", name).Errorf("the importer has no sources")
	case found == nil && name != "":
		return nil, UnknownSource.With("source", name).Errorf("the importer has no source %s, only %s%s",
			wording.Quote(name), wording.List(names, 20), suggest.Hint(name, names))
	}
	return found, nil
}

// fits reports whether a pattern matches the file's name, with or without the ending of an archive.
func (s *Source) fits(file string) bool {
	base := strings.ToLower(file[strings.LastIndexAny(file, `/\`)+1:])
	unpacked := strings.TrimSuffix(strings.TrimSuffix(base, ".gz"), ".zip")
	return base != "" && slices.ContainsFunc(s.Files, func(pattern string) bool {
		fits, _ := path.Match(pattern, base) // checked when the importer was declared
		fitsUnpacked, _ := path.Match(pattern, unpacked)
		return fits || fitsUnpacked
	})
}
