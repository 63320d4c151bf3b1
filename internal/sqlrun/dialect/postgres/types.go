package postgres

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

// selectTypes describes the types $1 with the modifiers $2. Under a domain it takes the base
// type. An array has a second row, for its elements.
const selectTypes = `WITH RECURSIVE chain (place, element, type, modifier, domain) AS (
		SELECT place - 1, false, type, modifier, false
		FROM unnest($1::oid[], $2::int[]) WITH ORDINALITY given (type, modifier, place)
	UNION ALL
		SELECT place, element OR typtype <> 'd', CASE WHEN typtype = 'd' THEN typbasetype ELSE typelem END,
			CASE WHEN typtype = 'd' THEN typtypmod ELSE modifier END, domain OR typtype = 'd'
		FROM chain JOIN pg_type t ON t.oid = type WHERE typtype = 'd' OR typcategory = 'A' AND NOT element)
	SELECT place, element, type, modifier, domain, typname, format_type(type, -1), typcategory,
		(SELECT array_to_string(array_agg(enumlabel ORDER BY enumsortorder), chr(31)) FROM pg_enum WHERE enumtypid = type),
		current_setting('TimeZone'), scale(0::money::numeric)
	FROM chain JOIN pg_type t ON t.oid = type WHERE typtype <> 'd' ORDER BY place, element`

// readTypes gives the columns their families and limits, from the rows of selectTypes.
func readTypes(columns []*dialect.Column, rows [][]dialect.Value) {
	for _, row := range rows {
		c := columns[row[0].Number()]
		c.Constrained = c.Constrained || row[4].True()
		if row[1].True() {
			c.Element = &dialect.Column{Name: c.Name, Type: c.Type}
			c = c.Element
		}
		c.Cast = row[6].Text
		setFamily(c, uint32(row[2].Number()), row[3].Number())
		switch {
		case row[7].Text == "A":
			c.Family = dialect.ArrayFamily
		case row[5].Text == "citext":
			c.Family, c.Collation = dialect.TextFamily, ignoresCase
		case row[8].Kind != dialect.Null:
			c.Family, c.Labels = dialect.TextFamily, strings.Split(row[8].Text, "\x1f")
		case row[2].Number() == pgtype.TimestamptzOID:
			c.Zone, _ = time.LoadLocation(row[9].Text) // the server knows a few more names
		case row[2].Number() == moneyOID:
			c.Family, c.Scaled, c.Scale = dialect.DecimalFamily, true, row[10].Number()
			c.Fitter = func(v dialect.Value) (dialect.Value, *dialect.Misfit) {
				fitted, misfit := c.FitFamily(v)
				fitted.Kind = dialect.Money
				return fitted, misfit
			}
		}
	}
}

// The values of [dialect.Column.Collation] that are no collation's name.
const (
	ignoresCase    = "case"
	ignoresPadding = "padding"
)

func setFamily(c *dialect.Column, oid uint32, modifier int) {
	const header = 4 // that the modifier of a text or a numeric counts in
	switch oid {
	case pgtype.TextOID, pgtype.VarcharOID:
		c.Family, c.Length = dialect.TextFamily, max(modifier-header, 0)
	case pgtype.BPCharOID:
		c.Family, c.Length, c.Collation = dialect.TextFamily, max(modifier-header, 0), ignoresPadding
	case pgtype.Int2OID:
		c.Family, c.Min, c.Max = dialect.IntegerFamily, "-32768", "32767"
	case pgtype.Int4OID:
		c.Family, c.Min, c.Max = dialect.IntegerFamily, "-2147483648", "2147483647"
	case pgtype.Int8OID:
		c.Family, c.Min, c.Max = dialect.IntegerFamily, "-9223372036854775808", "9223372036854775807"
	case pgtype.NumericOID:
		c.Family, c.Scaled = dialect.DecimalFamily, modifier >= header
		if c.Scaled { // the scale is 11 bits with a sign
			c.Digits, c.Scale = (modifier-header)>>16, ((modifier-header)&0x7ff^1024)-1024
		}
	case pgtype.Float4OID:
		c.Family, c.Digits = dialect.FloatFamily, dialect.Float32Digits
	case pgtype.Float8OID:
		c.Family, c.Digits = dialect.FloatFamily, dialect.Float64Digits
	case pgtype.BoolOID:
		c.Family = dialect.BooleanFamily
	case pgtype.DateOID:
		c.Family = dialect.DateFamily
	case pgtype.TimestampOID, pgtype.TimestamptzOID:
		c.Family, c.Time, c.Zone, c.Scaled, c.Scale = dialect.TimestampFamily, true, time.UTC, true, 6
		if modifier >= 0 {
			c.Scale = modifier
		}
	case pgtype.UUIDOID:
		c.Family = dialect.UUIDFamily
	case pgtype.JSONOID, pgtype.JSONBOID:
		c.Family = dialect.JSONFamily
	case pgtype.ByteaOID:
		c.Family = dialect.BytesFamily
	case pgtype.DaterangeOID, pgtype.TsrangeOID, pgtype.TstzrangeOID:
		c.Fitter = func(v dialect.Value) (dialect.Value, *dialect.Misfit) {
			if localDate.MatchString(v.Text) {
				return v, c.Misfit(dialect.CodeWrongType, "has a date that is not written as 2026-03-25")
			}
			return v.Plain(), nil
		}
	}
}

var localDate = regexp.MustCompile(`\b\d{1,2}[-./]\d{1,2}[-./]\d{2,4}\b`)

// signatureOf finds out what each parameter of a statement takes.
func (s *session) signatureOf(ctx context.Context, stated, inferred []uint32) (*signature, error) {
	columns := make([]*dialect.Column, len(inferred))
	types, modifiers := make([]string, len(inferred)), make([]string, len(inferred))
	for i, oid := range inferred {
		columns[i], types[i], modifiers[i] = &dialect.Column{}, fmt.Sprint(oid), "-1"
	}
	var rows [][]dialect.Value
	s.query(&rows, selectTypes, arrayOf(types), arrayOf(modifiers))
	if err := s.Flush(ctx); err != nil {
		return nil, err
	}
	readTypes(columns, rows)
	for i, c := range columns {
		c.Type = c.Cast
		if c.Element != nil {
			c.Element.Type = c.Cast
		}
		switch c.Family {
		case dialect.TextFamily, dialect.UUIDFamily: // the server takes or refuses these just as well
			columns[i] = nil
		case dialect.FloatFamily: // it may be compared with a longer number
			c.Family, c.Digits = dialect.DecimalFamily, 0
		default:
		}
	}
	return &signature{stated: stated, inferred: inferred, columns: columns}, nil
}

func arrayOf(numbers []string) string { return "{" + strings.Join(numbers, ",") + "}" }

// cast returns the SQL that makes a column's value of a text. It leaves the column's length
// to the assignment, which refuses a text that a cast would cut short.
func cast(text string, c *dialect.Column) string {
	switch c.Cast {
	case "text":
		return text
	case "money": // a plain number must not be read by the server's locale
		return fmt.Sprintf("CASE WHEN %[1]s ~ '^-?[0-9.]+$' THEN %[1]s::numeric::money ELSE %[1]s::money END", text)
	}
	return text + "::" + c.Cast
}
