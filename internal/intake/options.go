package intake

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/intake/spelling"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/wording"
	"github.com/rowstep/rowstep/internal/wording/suggest"
)

// Options settle what a file leaves open. The zero value suits most files.
type Options plan.ReadOptions

// What Options.HiddenRows and Options.StruckRows can say.
const (
	includeRows = "include"
	excludeRows = "exclude"
	failRows    = "fail"
)

// An OptionError is an option that is wrong whatever the file holds.
type OptionError struct {
	Option string // as in YAML: "date_order"
	Err    error
}

func (e *OptionError) Error() string {
	if text := e.Err.Error(); strings.Contains(text, "`"+e.Option) {
		return text
	}
	return wording.Option(e.Option, "") + ": " + e.Err.Error()
}

func (e *OptionError) Unwrap() error { return e.Err }

func badOption(option, format string, args ...any) error {
	return &OptionError{option, sheet.CodeInvalidOption.With("option", option).Errorf(format, args...)}
}

// Validate returns an [*OptionError] for what can be told to be wrong without a
// file or an importer.
func (o Options) Validate() error {
	_, err := o.Locale()
	switch {
	case err != nil:
		return err
	case o.HeaderRow < 0:
		return badOption("header_row", "rows are numbered from 1")
	case o.HeaderRow > 0 && o.NoHeader:
		return badOption("header_row", "cannot be combined with %s", wording.Option("no_header", ""))
	case !slices.Contains([]string{"", includeRows, excludeRows}, o.HiddenRows):
		return badOption("hidden_rows", "%q is not include or exclude", o.HiddenRows)
	case !slices.Contains([]string{"", failRows, includeRows, excludeRows}, o.StruckRows):
		return badOption("struck_rows", "%q is not fail, include or exclude", o.StruckRows)
	}
	if err := o.ofFile().Validate(); err != nil {
		return &OptionError{wording.FactsOf(err).Values["option"], err}
	}
	return nil
}

func (o Options) ofFile() sheet.Options {
	return sheet.Options{Delimiter: o.Delimiter, Encoding: o.Encoding, Quote: o.Quote, Escape: o.Escape}
}

// Locale returns what the options say about the spelling of values.
func (o Options) Locale() (l spelling.Locale, err error) {
	switch strings.ToLower(o.Decimal) {
	case "":
	case ".", "point", "dot":
		l.Decimal = spelling.DecimalPoint
	case ",", "comma":
		l.Decimal = spelling.DecimalComma
	default:
		return l, badOption("decimal", "%q is not point or comma", o.Decimal)
	}
	switch strings.ToLower(o.DateOrder) {
	case "":
	case "dmy":
		l.DateOrder = spelling.DayFirst
	case "mdy":
		l.DateOrder = spelling.MonthFirst
	case "ymd":
		l.DateOrder = spelling.YearFirst
	default:
		return l, badOption("date_order", "%q is not dmy, mdy or ymd", o.DateOrder)
	}
	if o.Century != 0 {
		l.Century, err = spelling.ParseCentury(strconv.Itoa(o.Century))
		if err != nil {
			return l, badOption("century", "%w", err)
		}
	}
	l.Zone, err = time.LoadLocation(cmp.Or(o.Timezone, "UTC"))
	if err != nil {
		return l, badOption("timezone", "%q is not the name of a time zone, such as Europe/Berlin", o.Timezone)
	}
	return l, nil
}

// CheckOptions returns an [*OptionError] if the options cannot suit the importer, whatever the file.
func CheckOptions(p *plan.Plan, opts plan.ReadOptions) error {
	_, err := newMapping(p, Options(opts))
	return err
}

// over returns the options with a source's in the fields that they leave empty.
func (o Options) over(source plan.ReadOptions) Options {
	if o.HeaderRow == 0 && !o.NoHeader {
		o.HeaderRow = source.HeaderRow
		o.NoHeader = source.NoHeader
	}
	o.Sheet = cmp.Or(o.Sheet, source.Sheet)
	o.Delimiter = cmp.Or(o.Delimiter, source.Delimiter)
	o.Quote = cmp.Or(o.Quote, source.Quote)
	o.Escape = cmp.Or(o.Escape, source.Escape)
	o.Encoding = cmp.Or(o.Encoding, source.Encoding)
	o.Decimal = cmp.Or(o.Decimal, source.Decimal)
	o.DateOrder = cmp.Or(o.DateOrder, source.DateOrder)
	o.Century = cmp.Or(o.Century, source.Century)
	o.Timezone = cmp.Or(o.Timezone, source.Timezone)
	o.HiddenRows = cmp.Or(o.HiddenRows, source.HiddenRows)
	o.StruckRows = cmp.Or(o.StruckRows, source.StruckRows)
	o.AllRows = o.AllRows || source.AllRows
	o.RaggedLines = o.RaggedLines || source.RaggedLines
	o.Map = overlay(source.Map, o.Map)
	o.Set = overlay(source.Set, o.Set)
	if len(o.Only) == 0 {
		o.Only = source.Only
	}
	return o
}

// overlay returns the entries of both maps. Of two for one header, that of upper counts.
func overlay(lower, upper map[string]string) map[string]string {
	both := map[string]string{}
	maps.Copy(both, lower)
	for header := range upper {
		maps.DeleteFunc(both, func(other, _ string) bool { return plan.FoldHeader(other) == plan.FoldHeader(header) })
	}
	maps.Copy(both, upper)
	return both
}

// checkParams refuses a parameter that nothing reads, which is probably a misspelling of one that is.
func checkParams(imp *plan.Import) error {
	known := imp.Plan.Params
	for _, name := range slices.Sorted(maps.Keys(imp.Params)) {
		if imp.Plan.AnyParams || slices.Contains(known, name) {
			continue
		}
		advice := errors.New("it reads none")
		if len(known) > 0 {
			advice = fmt.Errorf("it reads %s%s", wording.List(known, 20), suggest.Hint(name, known))
		}
		return &OptionError{"param", CodeUnknownParameter.With("parameter", name).Errorf(
			"the importer does not read the parameter %s; %w", wording.Quote(name), advice)}
	}
	return nil
}
