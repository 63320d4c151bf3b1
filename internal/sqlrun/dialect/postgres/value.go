package postgres

import (
	"encoding/binary"
	"encoding/hex"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

const moneyOID = 790

// kindOf gives the kinds that the ledger stores, so it must not change for a type.
func kindOf(oid uint32) dialect.Kind {
	switch oid {
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID:
		return dialect.Integer
	case pgtype.NumericOID:
		return dialect.Decimal
	case pgtype.Float4OID, pgtype.Float8OID:
		return dialect.Float
	case pgtype.BoolOID:
		return dialect.Boolean
	case pgtype.DateOID:
		return dialect.Date
	case pgtype.TimestampOID, pgtype.TimestamptzOID:
		return dialect.Datetime
	case pgtype.ByteaOID:
		return dialect.Blob
	case pgtype.JSONOID, pgtype.JSONBOID:
		return dialect.JSON
	case pgtype.TextArrayOID, pgtype.VarcharArrayOID, pgtype.Int2ArrayOID, pgtype.Int4ArrayOID, pgtype.Int8ArrayOID,
		pgtype.NumericArrayOID, pgtype.UUIDArrayOID, pgtype.DateArrayOID:
		return dialect.Array
	}
	return dialect.Text
}

// A decoder reads the rows of one result. It takes memory for more rows at a time, the more it has read.
type decoder struct {
	rows   int
	values []dialect.Value
	texts  strings.Builder
}

// row reads a row of a table, if stored, whose values must be the same for any session.
// Otherwise it reads the result of the user's statement, in which a time keeps its day.
func (d *decoder) row(fields []pgconn.FieldDescription, cells [][]byte, stored bool) []dialect.Value {
	const mostAtOnce, mostSpareBytes = 128, 16 << 10
	ahead := min(d.rows, mostAtOnce)
	d.rows++
	size := 0
	for _, cell := range cells {
		size += len(cell)
	}
	if d.texts.Cap()-d.texts.Len() < size {
		d.texts.Reset()
		d.texts.Grow(size + min(ahead*size, mostSpareBytes))
	}
	if d.values == nil || len(d.values) < len(cells) {
		d.values = make([]dialect.Value, len(cells)*(1+ahead))
	}
	row := d.values[:len(cells):len(cells)]
	d.values = d.values[len(cells):]
	for i, cell := range cells {
		if cell != nil {
			d.texts.Write(cell)
			row[i] = decode(fields[i].DataTypeOID, d.texts.String()[d.texts.Len()-len(cell):], stored)
		}
	}
	return row
}

// decodeRow is [decoder.row] for a row that shares its memory with no other.
func decodeRow(fields []pgconn.FieldDescription, cells [][]byte, stored bool) []dialect.Value {
	return new(decoder).row(fields, cells, stored)
}

func decode(oid uint32, text string, stored bool) dialect.Value {
	v := dialect.Value{Kind: kindOf(oid), Text: text}
	switch {
	case v.Kind == dialect.Boolean && text == "t":
		v.Text = "true"
	case v.Kind == dialect.Boolean:
		v.Text = "false"
	case v.Kind == dialect.Datetime && stored:
		v.Text = dialect.InUTC(text)
	case v.Kind == dialect.Blob:
		if bytes, err := hex.DecodeString(strings.TrimPrefix(text, `\x`)); err == nil {
			v.Text = string(bytes)
		}
	case stored:
	case oid == moneyOID:
		v = dialect.Value{Kind: dialect.Decimal, Text: dialect.Amount(text)}
	case v.Kind == dialect.Text && oid != pgtype.TextOID && oid != pgtype.VarcharOID && strings.HasPrefix(text, "{"):
		v.Kind = dialect.Array
	}
	return v
}

// textArray returns one column of the rows as a text[] in binary form, which needs no escapes.
func textArray(rows [][]dialect.Value, column int) []byte {
	size := 20
	for _, row := range rows {
		size += 4 + len(row[column].Text)
	}
	array := make([]byte, 0, size)
	const dimensions, hasNulls, lowerBound = 1, 1, 1
	for _, n := range []int{dimensions, hasNulls, pgtype.TextOID, len(rows), lowerBound} {
		array = binary.BigEndian.AppendUint32(array, uint32(n))
	}
	for _, row := range rows {
		v := row[column]
		if v.Kind == dialect.Null || v.Kind == dialect.Omitted {
			array = binary.BigEndian.AppendUint32(array, 1<<32-1)
			continue
		}
		text := v.String()
		array = append(binary.BigEndian.AppendUint32(array, uint32(len(text))), text...)
	}
	return array
}
