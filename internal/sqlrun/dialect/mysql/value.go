package mysql

import (
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
	"github.com/rowstep/rowstep/internal/sqlrun/sqltext"
)

const (
	// wallClock spells a DATETIME, which has no zone. A TIMESTAMP is spelled as in RFC 3339.
	wallClock = "2006-01-02 15:04:05.999999"
	zeroTime  = "0000-00-00 00:00:00"
)

// appendQuoted relies on the session's sqlMode, under which a backslash escapes, and on
// utf8mb4, in which no other character has a byte that looks like a quote or a backslash.
func appendQuoted(b []byte, text string) []byte {
	b = append(b, '\'')
	for i := range len(text) {
		switch c := text[i]; c {
		case '\'', '\\':
			b = append(b, c, c)
		case 0:
			b = append(b, '\\', '0')
		default:
			b = append(b, c)
		}
	}
	return append(b, '\'')
}

func textLiteral(text string) string { return string(appendQuoted(nil, text)) }

func isNumber(v dialect.Value) bool {
	return (v.Kind == dialect.Integer || v.Kind == dialect.Decimal || v.Kind == dialect.Float) &&
		v.Text != "" && strings.Trim(v.Text, "-.0123456789") == ""
}

func isInstant(v dialect.Value) bool {
	return v.Kind == dialect.Datetime && strings.HasSuffix(v.Text, "Z")
}

// unixTime spells an instant as FROM_UNIXTIME takes it, which gives it in the session's time zone.
func unixTime(v dialect.Value) string {
	t, _, _ := dialect.ParseTime(v.Text)
	return fmt.Sprintf("%d.%06d", t.Unix(), t.Nanosecond()/1000)
}

// appendLiteral appends a value that was fitted to a column, or read from one.
func appendLiteral(b []byte, v dialect.Value) []byte {
	switch {
	case v.Kind == dialect.Null:
		return append(b, "NULL"...)
	case v.Kind == dialect.Omitted:
		return append(b, "DEFAULT"...)
	case v.Kind == dialect.Boolean:
		return strconv.AppendBool(b, v.True())
	case v.Kind == dialect.Blob:
		return appendQuoted(append(b, "_binary"...), v.Text)
	case v.Kind == dialect.Float && isNumber(v):
		return append(append(b, v.Text...), "e0"...)
	case isNumber(v):
		return append(b, v.Text...)
	case isInstant(v):
		return append(b, "FROM_UNIXTIME("+unixTime(v)+")"...)
	}
	return appendQuoted(b, v.String())
}

// paramLiteral spells a value in the user's statement.
func paramLiteral(p sqltext.Param, v dialect.Value) string {
	v = v.Plain()
	switch {
	case p.Column != "" || p.Position > 0:
	case isInstant(v):
		t, _, _ := dialect.ParseTime(v.Text)
		return textLiteral(t.Format(wallClock))
	case p.Textual && isNumber(v): // as a number, 0 would equal every text that is none
		return textLiteral(v.Text)
	}
	return string(appendLiteral(nil, v))
}

// decode reads a cell of a result's column of the type. column is the table's, if it was read by its Read.
func decode(cell driver.Value, typ string, column *dialect.Column) dialect.Value {
	switch v := cell.(type) {
	case nil:
		return dialect.Value{}
	case int64:
		if column != nil && column.Cast == timestampType {
			return decodeUnixTime(strconv.FormatInt(v, 10))
		}
		return dialect.Value{Kind: dialect.Integer, Text: strconv.FormatInt(v, 10)}
	case bool:
		return dialect.Value{Kind: dialect.Boolean, Text: strconv.FormatBool(v)}
	case float32:
		return dialect.Value{Kind: dialect.Float, Text: strconv.FormatFloat(float64(v), 'f', -1, 32)}
	case float64:
		if column != nil && column.Cast == floatType {
			return decode(float32(v), typ, nil)
		}
		return dialect.Value{Kind: dialect.Float, Text: strconv.FormatFloat(v, 'f', -1, 64)}
	case time.Time: // in a pool with parseTime
		if typ == "DATE" {
			return dialect.Value{Kind: dialect.Date, Text: v.Format(time.DateOnly)}
		}
		return dialect.Value{Kind: dialect.Datetime, Text: v.Format(wallClock)}
	case []byte:
		if column != nil {
			return decodeStored(string(v), typ, column)
		}
		return decodeText(string(v), typ)
	}
	return dialect.String(fmt.Sprint(cell))
}

func decodeStored(text, typ string, c *dialect.Column) dialect.Value {
	switch {
	case c.Cast == timestampType:
		return decodeUnixTime(text)
	case c.Family == dialect.DateFamily:
		return decodeText(text, "DATE")
	case c.Family == dialect.TimestampFamily:
		return decodeText(text, "DATETIME")
	case c.Family == dialect.JSONFamily:
		return dialect.Value{Kind: dialect.JSON, Text: text}
	case c.Family == dialect.TextFamily, c.Family == dialect.UUIDFamily:
		return dialect.String(text)
	}
	return decodeText(text, typ)
}

func decodeUnixTime(text string) dialect.Value {
	whole, fraction, _ := strings.Cut(text, ".")
	seconds, _ := strconv.ParseInt(whole, 10, 64)
	if seconds == 0 {
		return dialect.String(zeroTime)
	}
	nanoseconds, _ := strconv.ParseInt((fraction + "000000000")[:9], 10, 64)
	return dialect.Value{Kind: dialect.Datetime, Text: time.Unix(seconds, nanoseconds).UTC().Format(time.RFC3339Nano)}
}

func decodeText(text, typ string) dialect.Value {
	kind := dialect.Text
	switch {
	case typ == "DECIMAL":
		kind = dialect.Decimal
	case strings.HasSuffix(typ, "INT"):
		kind = dialect.Integer
	case typ == "BIT":
		var n uint64
		for _, b := range []byte(text) {
			n = n<<8 | uint64(b)
		}
		return dialect.Value{Kind: dialect.Integer, Text: strconv.FormatUint(n, 10)}
	case typ == "DATE":
		kind = dialect.Date
	case typ == "DATETIME", typ == "TIMESTAMP":
		kind, text = dialect.Datetime, trimFraction(text)
	case typ == "TIME":
		text = trimFraction(text)
	case strings.HasSuffix(typ, "BLOB"), strings.HasSuffix(typ, "BINARY"), typ == "GEOMETRY", typ == "VECTOR":
		kind = dialect.Blob
	case typ == "JSON", strings.HasSuffix(typ, "TEXT") && strings.HasPrefix(text, "[") && json.Valid([]byte(text)):
		kind = dialect.JSON // which in MariaDB is a text
	}
	return dialect.Value{Kind: kind, Text: text}
}

func trimFraction(clock string) string {
	if !strings.Contains(clock, ".") {
		return clock
	}
	return strings.TrimSuffix(strings.TrimRight(clock, "0"), ".")
}
