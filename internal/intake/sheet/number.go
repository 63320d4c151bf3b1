package sheet

import (
	"bytes"
	"errors"
	"math"
	"strconv"
	"time"

	"github.com/xuri/excelize/v2"
)

// The functions here respell a stored value. It may lie in the spare capacity
// of dst, so each has done with it before it appends.

// appendNumber spells a stored number to the precision that the user can see.
func appendNumber(dst, stored []byte) ([]byte, Kind) {
	if isClean(stored) {
		return append(dst, stored...), Number
	}
	f, err := strconv.ParseFloat(string(stored), 64)
	switch {
	case errors.Is(err, strconv.ErrSyntax):
		return append(dst, stored...), Text
	case math.IsNaN(f) || math.IsInf(f, 0):
		return append(dst, "#NUM!"...), Error
	case f == 0:
		return append(dst, '0'), Number
	}
	// Most noise comes from writing out 17 digits, and is gone in the shortest spelling.
	if short := strconv.AppendFloat(dst, f, 'f', -1, 64); len(short)-len(dst) <= Precision {
		return short, Number
	}
	var buf [32]byte
	if rounded, err := strconv.ParseFloat(string(strconv.AppendFloat(buf[:0], f, 'e', Precision-1, 64)), 64); err == nil {
		f = rounded
	}
	return strconv.AppendFloat(dst, f, 'f', -1, 64), Number
}

// isClean reports whether a number is already spelled as a Number cell is. A
// whole number that the file has in full keeps every digit.
func isClean(number []byte) bool {
	digits := number
	if len(digits) > 0 && digits[0] == '-' {
		digits = digits[1:]
	}
	point := -1
	for i, c := range digits {
		if c == '.' && point < 0 {
			point = i
		} else if c < '0' || c > '9' {
			return false
		}
	}
	switch {
	case len(digits) == 0 || point == 0:
		return false
	case digits[0] == '0' && point != 1:
		return len(number) == 1
	case point < 0:
		return true
	default:
		return len(digits) <= Precision+1 && digits[len(digits)-1] > '0'
	}
}

const (
	secondsPerDay = 24 * 60 * 60
	leapDay1900   = 60        // Excel counts a 29 February 1900 that never was
	lastSerial    = 2_958_465 // 31 December 9999
)

// appendSerial spells a stored number whose format shows it as a date or a time.
func appendSerial(dst, stored []byte, m meaning, date1904 bool) ([]byte, Kind) {
	serial, err := strconv.ParseFloat(string(stored), 64)
	if err != nil || math.IsNaN(serial) {
		return appendNumber(dst, stored)
	}
	if math.Abs(serial) < lastSerial+1 {
		seconds := int64(math.Round(serial * secondsPerDay))
		day := seconds / secondsPerDay
		dayless := day == 0 && !date1904
		if m == asDuration || m == asClock && day <= 366 || dayless && seconds > 0 {
			return appendDuration(dst, seconds), Time
		}
		date, _ := excelize.ExcelDateToTime(float64(day), date1904) // fails below 0 only
		if seconds >= 0 && !dayless && (day != leapDay1900 || date1904) && date.Year() <= 9999 {
			return appendDate(dst, date.Add(time.Duration(seconds%secondsPerDay)*time.Second))
		}
	}
	dst, _ = appendNumber(dst, stored)
	return dst, BadDate
}

// appendDate spells a time in UTC without its zone.
func appendDate(dst []byte, t time.Time) ([]byte, Kind) {
	start := len(dst)
	dst = t.AppendFormat(dst, time.RFC3339) // the layout with a quick path
	if t.Unix()%secondsPerDay == 0 {
		return dst[:start+len(time.DateOnly)], Date
	}
	return dst[:start+len(time.DateTime)], Datetime
}

func appendDuration(dst []byte, seconds int64) []byte {
	if seconds < 0 {
		dst, seconds = append(dst, '-'), -seconds
	}
	for _, n := range [...]int64{seconds / 3600, seconds / 60 % 60, seconds % 60} {
		if n < 10 {
			dst = append(dst, '0')
		}
		dst = append(strconv.AppendInt(dst, n, 10), ':')
	}
	return dst[:len(dst)-1]
}

// appendISO spells the value of a cell that is stored as an ISO 8601 date.
func appendISO(dst, stored []byte) ([]byte, Kind) {
	const local = "2006-01-02T15:04:05"
	layout := time.RFC3339
	switch {
	case bytes.IndexByte(stored, ':') < 0:
		layout = time.DateOnly
	case len(stored) < len(local) || stored[4] != '-':
		if t, err := time.Parse(time.TimeOnly, string(bytes.Trim(stored, "TZ"))); err == nil {
			return t.Round(time.Second).AppendFormat(dst, time.TimeOnly), Time
		}
	case !bytes.ContainsAny(stored[len(local):], "+-"):
		// Excel shows the digits of a time that ends in Z as they stand.
		layout, stored = local, bytes.TrimSuffix(stored, []byte("Z"))
	}
	t, err := time.Parse(layout, string(stored))
	switch t = t.Round(time.Second); {
	case err != nil || t.Year() > 9999:
		return append(dst, stored...), Text
	case layout == time.RFC3339:
		return t.AppendFormat(dst, time.RFC3339), Datetime
	default:
		return appendDate(dst, t)
	}
}
