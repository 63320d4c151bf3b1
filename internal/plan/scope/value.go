package scope

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/rowstep/rowstep/internal/record"
)

// Value is a value in canonical form. Text is "" for a blank.
type Value struct {
	Text string
	Type record.Type
}

func boolean(b bool) Value { return Value{strconv.FormatBool(b), record.Boolean} }

func (v Value) isTrue() bool { return v.Text == "true" }

// family returns one type for all that compare with each other.
func family(t record.Type) record.Type {
	switch t {
	case record.Integer:
		return record.Decimal
	case record.Datetime:
		return record.Date
	default:
		return t
	}
}

func describe(t record.Type) string {
	switch family(t) {
	case record.Decimal:
		return "a number"
	case record.Boolean:
		return "true or false"
	default:
		return "a " + string(family(t))
	}
}

// as reads v as a value of the family of want.
func (v Value) as(want record.Type) (Value, error) {
	want = family(want)
	if family(v.Type) == want {
		return v, nil
	}
	if want == record.Date && len(v.Text) > len(time.DateOnly) {
		want = record.Datetime
	}
	text, err := want.Literal(v.Text)
	switch {
	case err != nil && family(want) == record.Date:
		err = fmt.Errorf("%q is not a date such as 2026-03-25 or 2026-03-25T11:30:00Z", v.Text)
	case err != nil:
		err = fmt.Errorf("%q is not %s", v.Text, describe(want))
	}
	return Value{text, want}, err
}

// compare orders two values that are not blank. Against a date, a datetime
// counts as the day that it shows.
func (v Value) compare(other Value) (order int, err error) {
	if v.Type == record.Text {
		v, err = v.as(other.Type)
	} else {
		other, err = other.as(v.Type)
	}
	switch day := len(time.DateOnly); {
	case err != nil:
		return 0, err
	case v.Text == "" || other.Text == "":
		return strings.Compare(v.Text, other.Text), nil
	case v.Type != other.Type && family(v.Type) == record.Date:
		return strings.Compare(v.Text[:min(day, len(v.Text))], other.Text[:min(day, len(other.Text))]), nil
	}
	return v.Type.Compare(v.Text, other.Text), nil
}
