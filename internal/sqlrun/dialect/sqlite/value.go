package sqlite

import (
	"database/sql/driver"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

// toDriver binds a decimal as text, which a TEXT column keeps exactly.
func toDriver(v dialect.Value) driver.Value {
	switch v.Kind {
	case dialect.Null:
		return nil
	case dialect.Text:
		return v.Text
	case dialect.Integer:
		if n, err := strconv.ParseInt(v.Text, 10, 64); err == nil {
			return n
		}
	case dialect.Float:
		if f, err := strconv.ParseFloat(v.Text, 64); err == nil {
			return f
		}
	case dialect.Boolean:
		return v.Text == "true"
	case dialect.Blob:
		return append([]byte{}, v.Text...)
	default:
	}
	return v.Plain().Text
}

func fromDriver(cell driver.Value) dialect.Value {
	switch v := cell.(type) {
	case int64:
		return dialect.Value{Kind: dialect.Integer, Text: strconv.FormatInt(v, 10)}
	case float64:
		return dialect.Value{Kind: dialect.Float, Text: strconv.FormatFloat(v, 'f', -1, 64)}
	case string:
		return dialect.String(v)
	case []byte:
		return dialect.Value{Kind: dialect.Blob, Text: string(v)}
	case time.Time: // the driver's reading of a DATE or DATETIME column in RETURNING
		if v.Equal(v.Truncate(24*time.Hour)) && v.Location() == time.UTC {
			return dialect.Value{Kind: dialect.Date, Text: v.Format(time.DateOnly)}
		}
		return dialect.Value{Kind: dialect.Datetime, Text: v.UTC().Format(time.RFC3339Nano)}
	}
	return dialect.Value{}
}

// exactNumber returns a canonical decimal as an integer or a float, if one has all its digits.
func exactNumber(text string) (dialect.Value, bool) {
	if !strings.Contains(text, ".") {
		if _, err := strconv.ParseInt(text, 10, 64); err == nil {
			return dialect.Value{Kind: dialect.Integer, Text: text}, true
		}
	}
	v, misfit := floatColumn.FitFamily(dialect.Value{Kind: dialect.Decimal, Text: text})
	return v, misfit == nil
}

var floatColumn = &dialect.Column{Family: dialect.FloatFamily, Digits: dialect.Float64Digits}

// affinity is the kind of value into which SQLite turns what it can, by the column's declared type.
type affinity int

const (
	noAffinity affinity = iota
	textAffinity
	integerAffinity
	numericAffinity
	realAffinity
)

var declaredTypes = []struct {
	match    *regexp.Regexp
	affinity affinity
	family   dialect.Family
}{
	{regexp.MustCompile(`(?i)INT`), integerAffinity, dialect.IntegerFamily},
	{regexp.MustCompile(`(?i)CHAR|CLOB|TEXT`), textAffinity, dialect.TextFamily},
	{regexp.MustCompile(`(?i)BLOB|^$|^ANY$`), noAffinity, dialect.OtherFamily},
	{regexp.MustCompile(`(?i)REAL|FLOA|DOUB`), realAffinity, dialect.FloatFamily}, //nolint:misspell // SQLite's rule
	{regexp.MustCompile(`(?i)^(NUM|DEC|MONEY)`), numericAffinity, dialect.DecimalFamily},
	{regexp.MustCompile(`(?i)^BOOL`), numericAffinity, dialect.BooleanFamily},
	{regexp.MustCompile(`(?i)^DATE$`), numericAffinity, dialect.DateFamily},
	{regexp.MustCompile(`(?i)DATETIME|TIMESTAMP`), numericAffinity, dialect.TimestampFamily},
	{regexp.MustCompile(``), numericAffinity, dialect.OtherFamily},
}

// A fitter fits values to a column. SQLite stores any value in any column, so it refuses
// only what the column's affinity would change.
type fitter struct {
	column   *dialect.Column
	affinity affinity
	number   dialect.Column // takes what the column does as a number
	sample   dialect.Value  // one that is stored, or like the column's default
}

func setType(c *dialect.Column, sample dialect.Value) {
	f := &fitter{column: c, sample: sample}
	for _, declared := range declaredTypes {
		if declared.match.MatchString(c.Type) {
			f.affinity, c.Family = declared.affinity, declared.family
			break
		}
	}
	f.number = dialect.Column{Name: c.Name, Type: c.Type, Family: dialect.DecimalFamily}
	c.Fitter = f.fit
}

func (f *fitter) fit(v dialect.Value) (dialect.Value, *dialect.Misfit) {
	switch v.Kind {
	case dialect.Date, dialect.Datetime:
		return f.fitTime(v)
	case dialect.Boolean:
		return f.fitBoolean(v), nil
	case dialect.Integer, dialect.Decimal, dialect.Float:
		return f.fitNumber(v)
	case dialect.Blob:
		return v, nil
	default:
		return f.fitText(dialect.String(v.String()))
	}
}

func (f *fitter) fitNumber(v dialect.Value) (dialect.Value, *dialect.Misfit) {
	if f.affinity == noAffinity || f.affinity == textAffinity {
		return v, nil
	}
	if number, ok := exactNumber(v.Text); ok && f.affinity != realAffinity {
		return number, nil
	}
	float := f.number
	float.Family, float.Digits = dialect.FloatFamily, dialect.Float64Digits
	return float.FitFamily(v)
}

func (f *fitter) fitText(v dialect.Value) (dialect.Value, *dialect.Misfit) {
	if f.affinity == noAffinity || f.affinity == textAffinity || !dialect.LooksNumeric(v.Text) {
		return v, nil
	}
	c := f.column
	if typ := c.RecordType(); typ == record.Integer || typ == record.Decimal {
		number, misfit := f.number.FitFamily(v)
		if misfit != nil {
			return v, misfit
		}
		return f.fitNumber(number)
	}
	if plain, err := record.Decimal.Literal(v.Text); err == nil && plain == v.Text {
		if number, ok := exactNumber(plain); ok {
			return number, nil
		}
	}
	return v, c.Misfit(dialect.CodeWrongType,
		"would be stored as a number, because SQLite takes "+c.String()+" for numeric; declare it as TEXT")
}

func (f *fitter) fitBoolean(v dialect.Value) dialect.Value {
	place := 0
	if v.Text == "true" {
		place = 1
	}
	for _, words := range [][2]string{{"false", "true"}, {"f", "t"}, {"FALSE", "TRUE"}, {"False", "True"}} {
		if f.sample.Text == words[0] || f.sample.Text == words[1] {
			return dialect.String(words[place])
		}
	}
	return dialect.Int(place)
}

// storedTime takes apart a time as programs store it, from the character after the date on.
var storedTime = regexp.MustCompile(`^\d{4}-\d\d-\d\d([ T])\d\d:\d\d(:\d\d)?(?:\.(\d+))?(Z| ?[+-][\d:]+(?: \w+)?)?$`)

// fitTime spells a time as the column's stored values are, in UTC.
func (f *fitter) fitTime(v dialect.Value) (dialect.Value, *dialect.Misfit) {
	t, _, ok := dialect.ParseTime(v.Text)
	if !ok {
		return dialect.String(v.Text), nil
	}
	if f.column.Family == dialect.DateFamily { // the day that the cell shows
		t = time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, time.UTC)
		v = dialect.Value{Kind: dialect.Date, Text: t.Format(time.DateOnly)}
	}
	numbered := f.sample.Kind == dialect.Integer || f.sample.Kind == dialect.Float
	if numbered || f.sample.Kind == dialect.Null && f.affinity == integerAffinity {
		return f.unixTime(t)
	}
	if m := storedTime.FindStringSubmatch(f.sample.Text); m != nil {
		return dialect.Value{Kind: dialect.Datetime, Text: spellLike(t.UTC(), m[1], m[2] != "", len(m[3]), m[4])}, nil
	}
	return v.Plain(), nil
}

func spellLike(t time.Time, separator string, seconds bool, digits int, zone string) string {
	layout := time.DateOnly + separator + "15:04"
	if seconds || t.Second() != 0 || t.Nanosecond() != 0 {
		layout += ":05"
	}
	fraction := strings.TrimPrefix(t.Format(".999999999"), ".")
	if digits%3 == 0 && len(fraction) < digits { // any other number of digits was trimmed
		fraction += strings.Repeat("0", digits-len(fraction))
	}
	if fraction != "" {
		fraction = "." + fraction
	}
	offset, name, named := strings.Cut(strings.TrimSpace(zone), " ")
	utc := strings.Map(func(r rune) rune {
		switch {
		case r == '-':
			return '+'
		case '1' <= r && r <= '9':
			return '0'
		}
		return r
	}, offset)
	zone = strings.Replace(zone, offset, utc, 1)
	if named {
		zone = strings.TrimSuffix(zone, name) + "UTC"
	}
	return t.Format(layout) + fraction + zone
}

func (f *fitter) unixTime(t time.Time) (dialect.Value, *dialect.Misfit) {
	const day, julianEpoch = 86_400_000, 2440587.5
	stored, _ := strconv.ParseFloat(f.sample.Text, 64)
	unit := time.Second
	switch {
	case f.sample.Kind == dialect.Float && 1e6 < stored && stored < 6e6:
		return fromDriver(float64(t.UnixMilli())/day + julianEpoch), nil
	case f.sample.Kind == dialect.Float:
		return fromDriver(float64(t.UnixMicro()) / 1e6), nil
	case max(stored, -stored) >= 1e6*dialect.UnixMilliFrom:
		return fromDriver(t.UnixNano()), nil
	case max(stored, -stored) >= 1e3*dialect.UnixMilliFrom:
		unit = time.Microsecond
	case max(stored, -stored) >= dialect.UnixMilliFrom:
		unit = time.Millisecond
	}
	if !t.Truncate(unit).Equal(t) {
		return dialect.Value{}, f.column.Misfit(dialect.CodeTooPrecise,
			"would be rounded: "+f.column.String()+" keeps a Unix time in units of "+unit.String(), "limit", unit.String())
	}
	return fromDriver(t.UnixMicro() / unit.Microseconds()), nil
}
