package dialect

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/wording"
)

// The codes of a [Misfit]. Each has the value "type", the column's type in the database.
const (
	CodeTooLong    wording.Code = "too_long_for_column"     // with "limit"
	CodeTooLarge   wording.Code = "out_of_range_for_column" // with "limit"
	CodeTooPrecise wording.Code = "too_precise_for_column"  // with "limit"
	CodeNeedsType  wording.Code = "needs_type"              // with "needs"
	CodeWrongType  wording.Code = "wrong_type_for_column"
)

// A Misfit is why a column would not hold a value as it is.
type Misfit struct {
	// Predicate follows the cell and its value in a message: "is longer than 10 characters".
	Predicate string
	Facts     wording.Facts
}

// Misfit returns a misfit for the column. values are further names and values for its facts.
func (c *Column) Misfit(code wording.Code, predicate string, values ...string) *Misfit {
	return &Misfit{Predicate: predicate, Facts: code.With(append(values, "type", c.Type)...)}
}

// String names the column with its type, for messages. One without a name stands for a parameter.
func (c *Column) String() string {
	if c.Name == "" {
		return "the type " + c.Type
	}
	return strings.TrimSpace("the column " + c.Name + " " + c.Type)
}

// Fit returns a value from a sheet as the column will hold it, or says why the database
// would store something else: a number rounded, a text cut short or read in its own way.
// Compare a stored value with the result by [Value.Holds].
func (c *Column) Fit(v Value) (Value, *Misfit) {
	if v.Kind == Null || v.Kind == Omitted {
		return v, nil
	}
	if c.Fitter != nil {
		return c.Fitter(v)
	}
	return c.FitFamily(v)
}

// TakesAsItIs is a quick test for the usual values that [Column.Fit] would leave alone. It says no to many others.
func (c *Column) TakesAsItIs(v *Value) bool {
	switch {
	case c.Fitter != nil:
		return false
	case v.Kind == Text && c.Family == TextFamily:
		return c.Labels == nil && (c.Length == 0 || len(v.Text) <= c.Length)
	case v.Kind == Integer && c.Family == IntegerFamily:
		return v.Text != "" && v.Text[0] != '-' && len(v.Text) < len(c.Max) && (c.Min == "0" || strings.HasPrefix(c.Min, "-"))
	}
	return false
}

// FitFamily is for the dialects: it fits a value by the column's family and limits alone.
func (c *Column) FitFamily(v Value) (Value, *Misfit) {
	switch c.Family {
	case TextFamily:
		return c.fitText(v)
	case IntegerFamily, DecimalFamily, FloatFamily:
		return c.fitNumber(v)
	case BooleanFamily:
		return c.fitBoolean(v)
	case DateFamily, TimestampFamily:
		return c.fitTime(v)
	case UUIDFamily:
		return c.fitUUID(v)
	case JSONFamily:
		return c.fitJSON(v)
	case ArrayFamily:
		return c.fitArray(v)
	case BytesFamily:
		return fitBytes(v), nil
	default:
		return v.Plain(), nil
	}
}

func (c *Column) wrongType(what string) *Misfit {
	return c.Misfit(CodeWrongType, fmt.Sprintf("is not %s, which %s needs", what, c))
}

func (c *Column) needsType(typ record.Type) *Misfit {
	predicate := fmt.Sprintf("is text, which the database would read in its own way for %s; "+
		"give the importer's column `type: %s`", c, typ)
	return c.Misfit(CodeNeedsType, predicate, "needs", string(typ))
}

func (c *Column) fitText(v Value) (Value, *Misfit) {
	text := v.Plain().String()
	switch {
	case c.Length > 0 && len(text) > c.Length && utf8.RuneCountInString(text) > c.Length:
		limit := strconv.Itoa(c.Length)
		return v, c.Misfit(CodeTooLong, "is longer than "+wording.Count(c.Length, "character"), "limit", limit)
	case c.Labels != nil && !slices.Contains(c.Labels, text):
		return v, c.Misfit(CodeWrongType, "is not one of "+wording.List(c.Labels, 10))
	}
	return String(text), nil
}

var (
	plainNumber = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$`)
	// groupedNumber is 1.250, which is 1250 to half the world.
	groupedNumber = regexp.MustCompile(`^[+-]?[1-9]\d{0,2}\.\d{3}$`)
)

// LooksNumeric reports whether a database would take a text for a number.
func LooksNumeric(text string) bool {
	return text != "" && strings.IndexByte("+-.0123456789", text[0]) >= 0 && plainNumber.MatchString(text)
}

// number returns a value as a canonical decimal.
func (c *Column) number(v Value) (string, *Misfit) {
	switch {
	case v.Kind == Integer, v.Kind == Decimal && !strings.HasSuffix(v.Text, "0"):
		return v.Text, nil
	case v.Kind == Boolean && v.Text == "true":
		return "1", nil
	case v.Kind == Boolean:
		return "0", nil
	}
	text := v.String()
	if v.Kind == Text || v.Kind == List {
		if groupedNumber.MatchString(text) || !plainNumber.MatchString(text) && strings.ContainsAny(text, "0123456789") {
			return "", c.needsType(c.RecordType())
		}
	}
	number, err := record.Decimal.Literal(text)
	if err != nil || number == "" {
		return "", c.wrongType("a number")
	}
	return number, nil
}

func (c *Column) fitNumber(v Value) (Value, *Misfit) {
	number, misfit := c.number(v)
	if misfit != nil {
		return v, misfit
	}
	whole, fraction, _ := strings.Cut(strings.TrimPrefix(number, "-"), ".")
	switch {
	case c.Family == IntegerFamily:
		return Value{Kind: Integer, Text: number}, c.checkInteger(number, fraction)
	case c.Scaled && len(fraction) > max(c.Scale, 0):
		return v, c.tooPrecise(c.Scale, "after the point")
	case c.Scaled && c.Scale < 0 && whole != "0" && !strings.HasSuffix(whole, strings.Repeat("0", -c.Scale)):
		return v, c.tooPrecise(c.Digits, "in all")
	case c.Family == FloatFamily:
		return Value{Kind: Float, Text: number}, c.checkFloat(number, whole+fraction)
	case c.Digits > 0 && whole != "0" && len(whole) > c.Digits-c.Scale:
		limit := c.Digits - c.Scale
		predicate := "has more than " + wording.Count(limit, "digit") + " before the point"
		return v, c.Misfit(CodeTooLarge, predicate, "limit", strconv.Itoa(limit))
	}
	return Value{Kind: Decimal, Text: number}, nil
}

func (c *Column) tooPrecise(digits int, where string) *Misfit {
	predicate := fmt.Sprintf("would be rounded: %s keeps %s %s", c, wording.Count(digits, "digit"), where)
	return c.Misfit(CodeTooPrecise, predicate, "limit", strconv.Itoa(digits))
}

func (c *Column) checkInteger(number, fraction string) *Misfit {
	switch {
	case fraction != "":
		return c.tooPrecise(0, "after the point")
	case c.Min != "" && record.Integer.Compare(number, c.Min) < 0:
		return c.Misfit(CodeTooLarge, fmt.Sprintf("is below %s, the least for %s", c.Min, c), "limit", c.Min)
	case c.Max != "" && record.Integer.Compare(number, c.Max) > 0:
		return c.Misfit(CodeTooLarge, fmt.Sprintf("is above %s, the most for %s", c.Max, c), "limit", c.Max)
	}
	return nil
}

// The digits that any float of a size keeps.
const (
	Float32Digits = 6
	Float64Digits = 15
)

// checkFloat accepts a number that the float prints as again.
func (c *Column) checkFloat(number, digits string) *Misfit {
	if len(digits) <= c.Digits {
		return nil
	}
	bits := 64
	if c.Digits == Float32Digits {
		bits = 32
	}
	f, err := strconv.ParseFloat(number, bits)
	if err != nil || strconv.FormatFloat(f, 'f', -1, bits) != number {
		return c.tooPrecise(c.Digits, "in all")
	}
	return nil
}

func (c *Column) fitBoolean(v Value) (Value, *Misfit) {
	switch strings.ToLower(v.String()) {
	case "true", "t", "yes", "y", "on", "1":
		return Value{Kind: Boolean, Text: "true"}, nil
	case "false", "f", "no", "n", "off", "0":
		return Value{Kind: Boolean, Text: "false"}, nil
	}
	return v, c.wrongType("true or false")
}

func (c *Column) fitTime(v Value) (Value, *Misfit) {
	text := v.String()
	if text == "infinity" || text == "-infinity" {
		return String(text), nil
	}
	t, zoned, ok := ParseTime(text)
	switch {
	case !ok && v.Kind != Text && v.Kind != List:
		return v, c.wrongType("a date")
	case !ok:
		return v, c.needsType(c.RecordType())
	case c.Family == DateFamily: // the day that the cell shows, not the day in UTC
		return Value{Kind: Date, Text: t.Format(time.DateOnly)}, nil
	case c.Scaled && t.Nanosecond()%pow10(9-c.Scale) != 0:
		return v, c.tooPrecise(c.Scale, "of a second")
	case !zoned && c.Zone == nil:
		return v.Plain(), nil
	case !zoned:
		t = time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), c.Zone)
	}
	return Value{Kind: Datetime, Text: t.UTC().Format(time.RFC3339Nano)}, nil
}

func pow10(n int) int {
	power := 1
	for range n {
		power *= 10
	}
	return power
}
