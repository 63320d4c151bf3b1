package intake

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/intake/spelling"
	"github.com/rowstep/rowstep/internal/plan"
)

// Options settle what a file leaves open. The zero value suits most files.
type Options plan.ReadOptions

// An OptionError is an option that is wrong whatever the file holds.
type OptionError struct {
	Flag   string // as on the command line: "--decimal"
	Err    error
	Option string
}

func (e *OptionError) Error() string {
	if text := e.Err.Error(); strings.Contains(text, e.Flag) {
		return text
	}
	return e.Flag + ": " + e.Err.Error()
}

func (e *OptionError) Unwrap() error { return e.Err }

func badOption(flag, format string, args ...any) error {
	return &OptionError{flag, fmt.Errorf(format, args...), strings.ReplaceAll(flag[2:], "-", "_")}
}

// Validate returns an [*OptionError] for what can be told to be wrong without a
// file or an importer.
func (o Options) Validate() error {
	_, err := o.Locale()
	switch {
	case err != nil:
		return err
	case o.HeaderRow < 0:
		return badOption("--header-row", "rows are numbered from 1")
	case o.HeaderRow > 0 && o.NoHeader:
		return badOption("--header-row", "cannot be combined with --no-header")
	}
	if err := (sheet.Options{Delimiter: o.Delimiter}).Validate(); err != nil {
		return &OptionError{"--delimiter", err, "delimiter"}
	}
	if err := (sheet.Options{Encoding: o.Encoding}).Validate(); err != nil {
		return &OptionError{"--encoding", err, "encoding"}
	}
	return nil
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
		return l, badOption("--decimal", "%q is not point or comma", o.Decimal)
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
		return l, badOption("--date-order", "%q is not dmy, mdy or ymd", o.DateOrder)
	}
	if l.Zone, err = time.LoadLocation(cmp.Or(o.Timezone, "UTC")); err != nil {
		return l, badOption("--timezone", "%q is not the name of a time zone, such as Europe/Berlin", o.Timezone)
	}
	return l, nil
}

// CheckOptions returns an [*OptionError] if the options cannot suit the importer, whatever the file.
func CheckOptions(p *plan.Plan, opts plan.ReadOptions) error {
	_, err := newMapping(p, Options(opts))
	return err
}
