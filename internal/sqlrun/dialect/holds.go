package dialect

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/rowstep/rowstep/internal/record"
)

// Holds reports whether a stored value is the given one, which comes from [Column.Fit],
// so that writing it is needless. Any value holds one that is Omitted.
func (v Value) Holds(given Value) bool {
	switch {
	case given.Kind == Omitted:
		return true
	case v.Text == given.Text: // a blank cell is also what an empty text exports as
		return true
	case v.Kind == Null || given.Kind == Null:
		return false
	}
	switch given.Kind {
	case Integer, Decimal, Float:
		return sameNumber(v.Text, given.Text)
	case Money:
		return sameNumber(Amount(v.Text), given.Text)
	case Boolean:
		stored, err := v.As(record.Boolean, "")
		return err == nil && stored == given.Text
	case Date, Datetime:
		return sameTime(v, given)
	case JSON:
		return sameJSON(v.Text, given.Text)
	case Array:
		return sameArray(v.Text, given)
	case List:
		return v.list(given.Separator) == given.Text
	default: // a cell is trimmed, and a char(n) is padded
		return v.Kind == Text && strings.TrimSpace(v.Text) == given.Text
	}
}

var (
	amountFraction = regexp.MustCompile(`[.,](\d{1,2})\D*$`)
	notDigits      = regexp.MustCompile(`\D`)
)

// Amount returns the number in a sum of money as a database spells it, such as -$1,250.00.
func Amount(text string) string {
	whole, fraction := text, ""
	if m := amountFraction.FindStringSubmatchIndex(text); m != nil {
		whole, fraction = text[:m[0]], "."+text[m[2]:m[3]]
	}
	number := notDigits.ReplaceAllString(whole, "") + fraction
	if strings.ContainsAny(text, "-(") {
		return "-" + number
	}
	return number
}

func sameNumber(stored, given string) bool {
	if strings.Contains(stored, ".") && strings.TrimSuffix(strings.TrimRight(stored, "0"), ".") == given {
		return true
	}
	if !strings.ContainsAny(stored, "eE") && !strings.ContainsAny(given, "eE") && !strings.HasSuffix(given, "0") {
		return false
	}
	a, errA := record.Decimal.Literal(stored)
	b, errB := record.Decimal.Literal(given)
	return errA == nil && errB == nil && a == b
}

func sameTime(stored, given Value) bool {
	a, okA := stored.time()
	b, okB := given.time()
	return okA && okB && (a.Equal(b) || a.Round(time.Second).Equal(b)) // a workbook keeps whole seconds
}

func sameArray(stored string, given Value) bool {
	a, okA := arrayElements(stored)
	b, okB := arrayElements(given.Text)
	return okA && okB && slices.EqualFunc(a, b, func(x, y string) bool {
		return String(x).Holds(Value{Kind: given.Of, Text: y})
	})
}

// sameJSON passes over spacing, the order of keys and the spelling of numbers, none of
// which a binary JSON type keeps.
func sameJSON(stored, given string) bool {
	a, b := strings.TrimSpace(stored), strings.TrimSpace(given)
	if a == b || a == "" || b == "" {
		return a == b
	}
	same := func(x, y json.RawMessage) bool { return sameJSON(string(x), string(y)) }
	switch a[0] {
	case '{':
		x, y, ok := decodeBoth[map[string]json.RawMessage](a, b)
		return ok && b[0] == '{' && maps.EqualFunc(x, y, same)
	case '[':
		x, y, ok := decodeBoth[[]json.RawMessage](a, b)
		return ok && b[0] == '[' && slices.EqualFunc(x, y, same)
	case '"':
		x, y, ok := decodeBoth[string](a, b)
		return ok && b[0] == '"' && x == y
	}
	x, errX := record.Decimal.Literal(a)
	y, errY := record.Decimal.Literal(b)
	return errX == nil && errY == nil && x == y
}

func decodeBoth[T any](a, b string) (x, y T, ok bool) {
	ok = json.Unmarshal([]byte(a), &x) == nil && json.Unmarshal([]byte(b), &y) == nil
	return x, y, ok
}
