package workbook

import (
	"strconv"
	"strings"
	"time"

	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/record"
)

// A cell is a value on its way into a file.
type cell struct {
	text string
	// typ is set if text is a number or a time in canonical form, which a
	// workbook may then store as one.
	typ  record.Type
	role role
}

// anyNumber is the type of a number in a column that the importer does not
// know. It is not going to be read, so its spelling stays.
const anyNumber record.Type = "number"

// valueCell spells a value in canonical form so that it reads back the same
// whatever options the reader is given or lacks.
func valueCell(typ record.Type, separator, value string) cell {
	switch {
	case value == "":
		return cell{}
	case typ == record.List:
		return cell{text: record.Protect(record.JoinList(value, separator))}
	case typ == record.Boolean && value == "true":
		return cell{text: "yes"}
	case typ == record.Boolean:
		return cell{text: "no"}
	case typ == record.Text:
		return cell{text: record.Protect(value)}
	case typ == record.Datetime: // a workbook's own times have no zone
		return cell{text: value}
	default:
		return cell{text: value, typ: typ}
	}
}

func countCell(n int) cell { return cell{text: strconv.Itoa(n), typ: record.Integer} }

// spelled returns the cell as text. It adds a zero to 1.234, which could
// otherwise be read as a thousand and more.
func (c cell) spelled() string {
	if c.typ == record.Decimal {
		whole, fraction, _ := strings.Cut(strings.TrimPrefix(c.text, "-"), ".")
		if len(fraction) == 3 && len(whole) <= 3 && whole != "0" {
			return c.text + "0"
		}
	}
	return c.text
}

// number returns the cell as a workbook stores it, if that loses nothing.
func (c cell) number() (n float64, ok bool) {
	switch c.typ {
	case record.Integer, record.Decimal, anyNumber:
		n, err := strconv.ParseFloat(c.text, 64)
		digits := len(c.text) - strings.Count(c.text, "-") - strings.Count(c.text, ".")
		return n, err == nil && digits <= sheet.Precision
	case record.Date, record.Datetime:
		const serialOf1970 = 25569
		// Programs disagree about the serials of 1900, and Excel has none before.
		t, err := c.typ.Time(c.text)
		serial := serialOf1970 + float64(t.Unix())/(24*time.Hour).Seconds()
		return serial, err == nil && t.Year() > 1900 && t.Nanosecond() == 0
	default:
		return 0, false
	}
}
