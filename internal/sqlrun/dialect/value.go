package dialect

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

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
	JSON     Kind = 10 // from a PostgreSQL json or jsonb column
	List     Kind = 11 // from a sheet, in canonical form
)

// Value is a value on its way to or from the database. One that was read can be
// written back without loss.
type Value struct {
	Kind      Kind
	Text      string
	Separator string // between a List's elements, where it is stored as text
}

// String returns a Text value, also for "".
func String(text string) Value { return Value{Kind: Text, Text: text} }

// FromSheet returns a value in canonical form as the database gets it.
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
		if v.Kind = Datetime; !strings.HasSuffix(text, "Z") {
			v.Text = inUTC(text)
		}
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
	case Decimal, Float:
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
		t, ok := parseTime(v.Text)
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
	var err error
	switch v.Kind {
	case List:
		return v.Text
	case Array:
		err = pgtype.NewMap().Scan(pgtype.TextArrayOID, pgtype.TextFormatCode, []byte(v.Text), &elements)
	case JSON:
		err = json.Unmarshal([]byte(v.Text), &elements)
	default:
	}
	if err != nil || elements == nil {
		return record.SplitList(v.Text, separator)
	}
	return strings.Join(elements, record.ElementSeparator)
}

// Holds reports whether a stored value would read as the given one in a sheet,
// so that writing it is needless.
func (v Value) Holds(given Value) bool {
	if v.Text == given.Text {
		return true
	}
	if given.Kind == Text && (v.Kind == Integer || v.Kind == Decimal || v.Kind == Float) { // a list's element, say
		if number, err := record.Decimal.Literal(given.Text); err == nil {
			given = Value{Kind: Decimal, Text: number}
		}
	}
	stored, err := v.As(given.Type(), given.Separator)
	if given.Kind == Datetime && err == nil && stored != given.Text {
		t, _ := parseTime(stored) // a workbook keeps whole seconds
		stored = t.Round(time.Second).Format(time.RFC3339)
	}
	return err == nil && stored == given.Text
}

var timeLayouts = []string{
	time.RFC3339Nano, "2006-01-02 15:04:05Z07", "2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05Z07:00:00",
	time.DateTime, "2006-01-02T15:04:05", time.DateOnly, "2006-01-02 15:04:05 -0700 MST",
}

// parseTime reads a time as the databases and their drivers spell it. One
// without a zone is in UTC.
func parseTime(text string) (time.Time, bool) {
	for _, layout := range timeLayouts {
		if t, err := time.Parse(layout, text); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

// inUTC leaves alone what is not a plain time, such as infinity.
func inUTC(text string) string {
	if t, ok := parseTime(text); ok {
		return t.UTC().Format(time.RFC3339Nano)
	}
	return text
}
