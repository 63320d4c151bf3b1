package dialect

import (
	"encoding/hex"
	"encoding/json"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/rowstep/rowstep/internal/record"
)

func kindOf(oid uint32) Kind {
	switch oid {
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID:
		return Integer
	case pgtype.NumericOID:
		return Decimal
	case pgtype.Float4OID, pgtype.Float8OID:
		return Float
	case pgtype.BoolOID:
		return Boolean
	case pgtype.DateOID:
		return Date
	case pgtype.TimestampOID, pgtype.TimestamptzOID:
		return Datetime
	case pgtype.ByteaOID:
		return Blob
	case pgtype.JSONOID, pgtype.JSONBOID:
		return JSON
	case pgtype.TextArrayOID, pgtype.VarcharArrayOID, pgtype.Int2ArrayOID, pgtype.Int4ArrayOID, pgtype.Int8ArrayOID,
		pgtype.NumericArrayOID, pgtype.UUIDArrayOID, pgtype.DateArrayOID:
		return Array
	}
	return Text
}

// appendPostgres appends v as a parameter of the type oid, which may be 0.
func appendPostgres(b []byte, v Value, oid uint32) []byte {
	switch {
	case v.Kind == List && kindOf(oid) == Array:
		b = append(b, '{')
		for i, element := range record.Elements(v.Text) {
			b = appendElement(b, i, element)
		}
		return append(b, '}')
	case v.Kind == List && kindOf(oid) == JSON:
		array, _ := json.Marshal(record.Elements(v.Text)) // strings cannot fail
		return append(b, array...)
	case v.Kind == List:
		return append(b, v.String()...)
	case v.Kind == Boolean && kindOf(oid) == Integer && v.Text == "true":
		return append(b, '1')
	case v.Kind == Boolean && kindOf(oid) == Integer:
		return append(b, '0')
	}
	return append(b, v.Text...)
}

var elementEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// appendElement appends an array's element number i.
func appendElement(b []byte, i int, element string) []byte {
	if i > 0 {
		b = append(b, ',')
	}
	return append(append(append(b, '"'), elementEscaper.Replace(element)...), '"')
}

func decodeRow(fields []pgconn.FieldDescription, cells [][]byte) []Value {
	row := make([]Value, len(cells))
	for i, cell := range cells {
		if cell == nil {
			continue
		}
		v := Value{Kind: kindOf(fields[i].DataTypeOID), Text: string(cell)}
		switch v.Kind {
		case Boolean:
			if v.Text = "false"; cell[0] == 't' {
				v.Text = "true"
			}
		case Datetime: // the same for sessions in any time zone
			v.Text = inUTC(v.Text)
		case Blob:
			if bytes, err := hex.DecodeString(strings.TrimPrefix(v.Text, `\x`)); err == nil {
				v.Text = string(bytes)
			}
		default:
		}
		row[i] = v
	}
	return row
}
