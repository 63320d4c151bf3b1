package record

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/shopspring/decimal"
)

// Type is a column's type. Values of every type travel as canonical text, which
// keeps decimals exact and lets a page decode without an allocation per cell.
// The empty string is a blank.
type Type string

// The types, each with its canonical form.
const (
	Text     Type = "text"     // trimmed
	Integer  Type = "integer"  // -17; fits an int64
	Decimal  Type = "decimal"  // -0.5; no exponent, no needless zeros
	Boolean  Type = "boolean"  // true or false
	Date     Type = "date"     // 2026-03-25
	Datetime Type = "datetime" // RFC 3339: 2026-03-25T11:30:00+01:00
	List     Type = "list"     // trimmed, non-empty elements joined by ElementSeparator
)

// Types lists every type.
var Types = []Type{Text, Integer, Decimal, Boolean, Date, Datetime, List}

// Literal returns the canonical form of a value as a program spells it: a
// default, a bound, a database's reply. Cells are read by other, wider rules.
func (t Type) Literal(text string) (string, error) {
	var err error
	value := strings.TrimSpace(text)
	if value == "" {
		return "", nil
	}
	switch t {
	case Integer:
		var n int64
		n, err = strconv.ParseInt(value, 10, 64)
		value = strconv.FormatInt(n, 10)
	case Decimal:
		var d decimal.Decimal
		d, err = decimal.NewFromString(value)
		if max(d.Exponent(), -d.Exponent()) > 1000 {
			return "", fmt.Errorf("%q is out of range", text)
		}
		value = d.String()
	case Boolean:
		var b bool
		b, err = strconv.ParseBool(value)
		value = strconv.FormatBool(b)
	case Date, Datetime:
		_, err = t.Time(value)
	case Text, List:
	}
	if err != nil {
		return "", fmt.Errorf("%q is not a valid %s", text, t)
	}
	return value, nil
}

// TimeLayout returns the canonical layout of a date or a datetime.
func (t Type) TimeLayout() string {
	if t == Date {
		return time.DateOnly
	}
	return time.RFC3339Nano
}

// Time parses a date or a datetime in canonical form.
func (t Type) Time(value string) (time.Time, error) { return time.Parse(t.TimeLayout(), value) }

// Compare orders two values in canonical form, neither of them blank.
func (t Type) Compare(a, b string) int {
	switch t {
	case Integer, Decimal:
		return compareNumbers(a, b)
	case Datetime:
		x, _ := t.Time(a)
		y, _ := t.Time(b)
		return x.Compare(y)
	default:
		return strings.Compare(a, b)
	}
}

func compareNumbers(a, b string) int {
	switch negA, negB := a[0] == '-', b[0] == '-'; {
	case negA && negB:
		return compareNumbers(b[1:], a[1:])
	case negA:
		return -1
	case negB:
		return 1
	}
	wholeA, _, _ := strings.Cut(a, ".")
	wholeB, _, _ := strings.Cut(b, ".")
	return cmp.Or(cmp.Compare(len(wholeA), len(wholeB)), strings.Compare(a, b))
}
