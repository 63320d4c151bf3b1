package mysql

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
	"github.com/rowstep/rowstep/internal/wording"
)

// A column's Cast is SQL with %s for a text, which gives a value that compares as the
// column's do. These three also tell how it is written and read.
const (
	timestampType = "IF(%[1]s LIKE '0000-%%', '" + zeroTime + "', FROM_UNIXTIME(CAST(%[1]s AS DECIMAL(20, 6))))"
	floatType     = "CAST(%s AS FLOAT)"
	bytesType     = "UNHEX(%s)"
)

// columnType is what information_schema tells of a column's type.
type columnType struct {
	name                     string // without its length
	length, precision, scale int
	scaled                   bool
	secondDigits             int
	charset, collation       string
}

var integerBits = map[string]int{"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "bigint": 64}

func setType(c *dialect.Column, t columnType) {
	switch t.name {
	case "tinyint", "smallint", "mediumint", "int", "bigint", "bit", "year":
		setInteger(c, t)
	case "decimal":
		c.Family, c.Digits, c.Scale, c.Scaled = dialect.DecimalFamily, t.precision, t.scale, true
		c.Cast = fmt.Sprintf("CAST(%%s AS DECIMAL(%d, %d))", t.precision, t.scale)
	case "float": // as it is, it prints with 6 digits
		c.Family, c.Digits, c.Scale, c.Scaled = dialect.FloatFamily, dialect.Float32Digits, t.scale, t.scaled
		c.Cast, c.Read = floatType, c.SQL+" + 0e0"
	case "double":
		c.Family, c.Digits, c.Scale, c.Scaled = dialect.FloatFamily, dialect.Float64Digits, t.scale, t.scaled
		c.Cast = "CAST(%s AS DOUBLE)"
	case "date":
		c.Family, c.Read = dialect.DateFamily, "CAST("+c.SQL+" AS CHAR)" // or the driver might parse it
	case "datetime", "timestamp":
		setTimestamp(c, t)
	case "time":
		c.Scale, c.Fitter = t.secondDigits, clockFitter(c)
	case "json":
		c.Family, c.Cast = dialect.JSONFamily, "CAST(%s AS JSON)"
	case "uuid":
		c.Family = dialect.UUIDFamily
	case "char", "varchar", "tinytext", "text", "mediumtext", "longtext", "enum", "set":
		setText(c, t)
	case "inet4", "inet6":
	default:
		c.Family, c.Cast = dialect.BytesFamily, bytesType
		if t.name == "binary" {
			c.Fitter = fixedBytesFitter(c, t.length)
		}
	}
}

func setInteger(c *dialect.Column, t columnType) {
	number := &dialect.Column{Name: c.Name, Type: c.Type, Family: dialect.IntegerFamily, Min: "0"}
	c.Cast = "CAST(%s AS UNSIGNED)"
	switch bits := integerBits[t.name]; {
	case t.name == "year":
		number.Min, number.Max = "1901", "2155"
	case t.name == "bit":
		number.Max = strconv.FormatUint(math.MaxUint64>>(64-t.precision), 10)
		c.Read = "CAST(" + c.SQL + " AS UNSIGNED)"
	case strings.Contains(c.Type, "unsigned"):
		number.Max = strconv.FormatUint(math.MaxUint64>>(64-bits), 10)
	default:
		number.Min = strconv.FormatInt(math.MinInt64>>(64-bits), 10)
		number.Max = strconv.FormatInt(math.MaxInt64>>(64-bits), 10)
		c.Cast = "CAST(%s AS SIGNED)"
	}
	c.Family, c.Min, c.Max = dialect.IntegerFamily, number.Min, number.Max
	if c.Type != "tinyint(1)" && c.Type != "bit(1)" {
		return
	}
	// BOOLEAN is a name for it, but it holds other numbers too.
	c.Family, c.Min, c.Max, c.Read = dialect.BooleanFamily, "", "", "CAST("+c.SQL+" AS SIGNED)"
	c.Fitter = func(v dialect.Value) (dialect.Value, *dialect.Misfit) {
		if truth, misfit := c.FitFamily(v); misfit == nil {
			v = truth
		}
		return number.FitFamily(v)
	}
}

// setTimestamp takes a DATETIME to be in UTC. A TIMESTAMP is an instant, in whatever zone the session is.
func setTimestamp(c *dialect.Column, t columnType) {
	c.Family, c.Time, c.Zone, c.Scale, c.Scaled = dialect.TimestampFamily, true, time.UTC, t.secondDigits, true
	c.Read = "CAST(" + c.SQL + " AS CHAR)"
	if t.name == "timestamp" {
		c.Cast, c.Read = timestampType, "UNIX_TIMESTAMP("+c.SQL+")"
	}
	c.Fitter = func(v dialect.Value) (dialect.Value, *dialect.Misfit) {
		fitted, misfit := c.FitFamily(v)
		instant, _, ok := dialect.ParseTime(fitted.Text)
		switch {
		case misfit != nil || !ok:
		case t.name == "datetime":
			fitted.Text = instant.Format(wallClock)
		case instant.Unix() < 1 || instant.Unix() > math.MaxInt32:
			misfit = c.Misfit(dialect.CodeTooLarge, "is outside the years 1970 to 2038, which "+c.String()+" holds", "limit",
				"2038")
		}
		return fitted, misfit
	}
}

var clock = regexp.MustCompile(`^(-?)(\d{1,3})(:[0-5]\d)(:[0-5]\d)?(?:\.(\d*?)0*)?$`)

func clockFitter(c *dialect.Column) func(dialect.Value) (dialect.Value, *dialect.Misfit) {
	return func(v dialect.Value) (dialect.Value, *dialect.Misfit) {
		m := clock.FindStringSubmatch(v.String())
		switch {
		case m == nil:
			return v, c.Misfit(dialect.CodeWrongType, "is not a time such as 14:30, which "+c.String()+" needs")
		case len(m[5]) > c.Scale:
			predicate := "would be rounded: " + c.String() + " keeps " + wording.Count(c.Scale, "digit") + " of a second"
			return v, c.Misfit(dialect.CodeTooPrecise, predicate, "limit", strconv.Itoa(c.Scale))
		case m[4] == "":
			m[4] = ":00"
		}
		return dialect.String(strings.TrimSuffix(fmt.Sprintf("%s%02s%s%s.%s", m[1], m[2], m[3], m[4], m[5]), ".")), nil
	}
}

func fixedBytesFitter(c *dialect.Column, length int) func(dialect.Value) (dialect.Value, *dialect.Misfit) {
	return func(v dialect.Value) (dialect.Value, *dialect.Misfit) {
		fitted, misfit := c.FitFamily(v)
		if len(fitted.Text) != length { // a shorter one would be padded
			misfit = c.Misfit(dialect.CodeWrongType, "is not "+wording.Count(length, "byte")+" long, which "+c.String()+" needs")
		}
		return fitted, misfit
	}
}

var label = regexp.MustCompile(`'((?:[^']|'')*)'`)

func setText(c *dialect.Column, t columnType) {
	c.Family = dialect.TextFamily
	if strings.HasSuffix(t.name, "char") {
		c.Length = t.length
	}
	if !strings.HasSuffix(t.collation, "_bin") {
		c.Collation = t.collation
	}
	converted := "CONVERT(%[1]s USING " + t.charset + ")"
	if t.charset != "utf8mb4" { // a character that it lacks would become a question mark, and find one
		converted = "IF(CONVERT(" + converted + " USING utf8mb4) = %[1]s, " + converted + ", NULL)"
	}
	c.Cast = converted + " COLLATE " + t.collation
	var labels []string
	for _, m := range label.FindAllStringSubmatch(c.Type, -1) {
		labels = append(labels, strings.NewReplacer("''", "'", `\\`, `\`).Replace(m[1]))
	}
	if t.name == "enum" {
		c.Labels = labels
	}
	c.Fitter = func(v dialect.Value) (dialect.Value, *dialect.Misfit) {
		if t.name == "set" {
			return fitSet(c, labels, v)
		}
		fitted, misfit := c.FitFamily(v)
		if r, lacks := lackedRune(t.charset, fitted.Text); lacks && misfit == nil {
			misfit = c.Misfit(dialect.CodeWrongType, fmt.Sprintf("has %q, which %s cannot hold in %s", r, c, t.charset))
		}
		return fitted, misfit
	}
}

// lackedRune knows the common character sets. For the others, the server refuses the row.
func lackedRune(charset, text string) (rune, bool) {
	if charset == "utf8mb4" {
		return 0, false
	}
	for _, r := range text {
		switch {
		case r < utf8.RuneSelf:
		case charset == "ascii", (charset == "utf8" || charset == "utf8mb3") && r > 0xffff:
			return r, true
		case charset == "latin1" && r > 0xff: // which is Windows-1252
			if _, ok := charmap.Windows1252.EncodeRune(r); !ok {
				return r, true
			}
		}
	}
	return 0, false
}

// fitSet puts the members in the order in which the column gives them back.
func fitSet(c *dialect.Column, labels []string, v dialect.Value) (dialect.Value, *dialect.Misfit) {
	list := v.Text
	if v.Kind != dialect.List {
		list = record.SplitList(v.Text, ",")
	}
	members := record.Elements(list)
	for _, member := range members {
		if !slices.Contains(labels, member) {
			return v, c.Misfit(dialect.CodeWrongType,
				"has "+wording.Quote(member)+", which is not one of "+wording.List(labels, 10))
		}
	}
	ordered := slices.DeleteFunc(slices.Clone(labels), func(label string) bool { return !slices.Contains(members, label) })
	return dialect.String(strings.Join(ordered, ",")), nil
}
