package dialect

import (
	"encoding/hex"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/rowstep/rowstep/internal/record"
)

// Kind is the type of a [Value]. The numbers are stored in the ledger.
type Kind uint8

// The kinds.
const (
	Null     Kind = 0
	Text     Kind = 1
	Integer  Kind = 2
	Decimal  Kind = 3
	Float    Kind = 4
	Boolean  Kind = 5
	Date     Kind = 6
	Datetime Kind = 7
	Blob     Kind = 8  // Text holds the bytes
	Array    Kind = 9  // as PostgreSQL spells it
	JSON     Kind = 10 // from a column of a JSON type
	List     Kind = 11 // from a sheet, in canonical form
	// Omitted leaves a column to its default in an insert, and as it is in an update.
	Omitted Kind = 12
	// Money is a decimal for a column that reads back as a Text with a currency.
	Money Kind = 13
)

// Value is a value on its way to or from the database. One that was read can be
// written back without loss.
type Value struct {
	Kind      Kind
	Of        Kind // of the elements of an Array from [Column.Fit]
	Text      string
	Separator string // between a List's elements, where it is stored as text
}

// String returns a Text value, also for "".
func String(text string) Value { return Value{Kind: Text, Text: text} }

// IsNull reports whether a value is SQL's NULL.
func IsNull(v Value) bool { return v.Kind == Null }

// Int returns an Integer value.
func Int(n int) Value { return Value{Kind: Integer, Text: strconv.Itoa(n)} }

// FromSheet returns a value in canonical form. A datetime keeps its offset, and so its day.
func FromSheet(typ record.Type, text, separator string) Value {
	v := Value{Kind: Text, Text: text}
	switch {
	case text == "":
		v.Kind = Null
	case typ == record.Text:
	case typ == record.Integer:
		v.Kind = Integer
	case typ == record.Decimal:
		v.Kind = Decimal
	case typ == record.Boolean:
		v.Kind = Boolean
	case typ == record.Date:
		v.Kind = Date
	case typ == record.Datetime:
		v.Kind = Datetime
	case typ == record.List:
		v.Kind, v.Separator = List, separator
	}
	return v
}

// Type returns the column type nearest to v's kind.
func (v Value) Type() record.Type {
	switch v.Kind {
	case Integer:
		return record.Integer
	case Decimal, Float, Money:
		return record.Decimal
	case Boolean:
		return record.Boolean
	case Date:
		return record.Date
	case Datetime:
		return record.Datetime
	case List:
		return record.List
	default:
		return record.Text
	}
}

// String returns v as a person would type it.
func (v Value) String() string {
	switch v.Kind {
	case List:
		return strings.ReplaceAll(v.Text, record.ElementSeparator, v.Separator)
	case Blob:
		return `\x` + hex.EncodeToString([]byte(v.Text))
	default:
		return v.Text
	}
}

// Plain returns v for a place that has no type of its own: a list as text, and a datetime in UTC.
func (v Value) Plain() Value {
	switch {
	case v.Kind == List:
		return String(v.String())
	case v.Kind == Datetime && !strings.HasSuffix(v.Text, "Z"):
		t, _, _ := ParseTime(v.Text)
		if _, offset := t.Zone(); offset != 0 {
			return Value{Kind: Datetime, Text: t.UTC().Format(time.RFC3339Nano)}
		}
	}
	return v
}

// As returns the canonical form that v has in a column of the type.
func (v Value) As(typ record.Type, separator string) (string, error) {
	switch {
	case v.Kind == Null:
		return "", nil
	case typ == record.List:
		return v.list(separator), nil
	case typ == record.Integer && v.Kind == Integer:
		return v.Text, nil
	case typ == record.Integer:
		if number, err := record.Decimal.Literal(v.Text); err == nil {
			return typ.Literal(number)
		}
	case (typ == record.Date || typ == record.Datetime) && v.Text != "":
		t, ok := v.time()
		if !ok {
			return "", fmt.Errorf("%q is not a valid %s", v.Text, typ)
		}
		if typ == record.Datetime {
			t = t.UTC()
		}
		return t.Format(typ.TimeLayout()), nil
	}
	return typ.Literal(v.String())
}

func (v Value) list(separator string) string {
	var elements []string
	ok := false
	switch v.Kind {
	case List:
		return v.Text
	case Array:
		elements, ok = arrayElements(v.Text)
	case JSON:
		elements, ok = jsonElements(v.Text)
	default:
	}
	if !ok {
		return record.SplitList(v.Text, separator)
	}
	return strings.Join(elements, record.ElementSeparator)
}

// time reads a stored time, which may be a Julian day, or a Unix time in seconds or finer.
func (v Value) time() (time.Time, bool) {
	if v.Kind != Integer && v.Kind != Float {
		t, _, ok := ParseTime(v.Text)
		return t, ok
	}
	const day, julianEpoch = 86_400_000, 2440587.5
	number, err := strconv.ParseFloat(v.Text, 64)
	whole, _ := strconv.ParseInt(v.Text, 10, 64)
	switch size := math.Abs(number); {
	case v.Kind == Float && 1e6 < number && number < 6e6:
		return time.UnixMilli(int64(math.Round((number - julianEpoch) * day))).UTC(), true
	case size >= 1e6*UnixMilliFrom:
		return time.Unix(0, whole).UTC(), true
	case size >= 1e3*UnixMilliFrom:
		return time.UnixMicro(whole).UTC(), true
	case size >= UnixMilliFrom:
		return time.UnixMilli(whole).UTC(), true
	}
	return time.UnixMicro(int64(math.Round(number * 1e6))).UTC(), err == nil
}

// UnixMilliFrom is the size from which a Unix time is taken to be in milliseconds. In
// seconds it would be in the year 5138, and in milliseconds it is in 1973.
const UnixMilliFrom = 100_000_000_000

// InUTC leaves alone what is not a plain time, such as infinity.
func InUTC(text string) string {
	if t, _, ok := ParseTime(text); ok {
		return t.UTC().Format(time.RFC3339Nano)
	}
	return text
}

// ParseTime reads a time in the ISO 8601 spellings that databases and their drivers use.
// One that is not zoned is in UTC.
func ParseTime(text string) (t time.Time, zoned, ok bool) {
	const dateLength, minuteLength = len(time.DateOnly), len("2006-01-02 15:04")
	layout := time.DateOnly
	if len(text) >= minuteLength {
		layout += text[dateLength:dateLength+1] + "15:04"
		rest := text[minuteLength:]
		if strings.HasPrefix(rest, ":") {
			layout += ":05"
			rest = strings.TrimLeft(rest[1:], "0123456789.")
		}
		zoned = rest != ""
		layout += zoneLayout(rest)
		if text[dateLength] != ' ' && text[dateLength] != 'T' {
			return t, false, false
		}
	}
	t, err := time.Parse(layout, text)
	return t, zoned, err == nil
}

func zoneLayout(zone string) string {
	switch {
	case zone == "":
		return ""
	case zone[0] == ' ' && len(zone) > len(" -07:00"):
		return " -0700 MST"
	case zone[0] == ' ':
		return " Z07:00"
	case len(zone) == len("-07"):
		return "Z07"
	case len(zone) == len("-0700"):
		return "Z0700"
	case len(zone) == len("-07:00:00"):
		return "Z07:00:00"
	}
	return "Z07:00"
}

// True reports whether v is a database's word for true.
func (v Value) True() bool { return v.Text == "true" || v.Text == "1" }

// Number returns a small integer, or 0 for anything else.
func (v Value) Number() int {
	n, _ := strconv.Atoi(v.Text)
	return n
}
