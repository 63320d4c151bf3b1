package sheet

import (
	"bytes"
	"math"
	"strconv"
	"time"
)

const (
	secondsPerDay = 24 * 60 * 60
	millisPerDay  = 1000 * secondsPerDay
	leapDay1900   = 60        // Excel counts a 29 February 1900 that never was
	lastSerial    = 2_958_465 // 31 December 9999

	// The serials of 1 January 1970 in the two systems.
	unixEpoch1900 = 25_569
	unixEpoch1904 = 24_107

	// A serial past this, under a format that shows only a time, is a date all the same.
	longestClockDays = 366

	localLayout = "2006-01-02T15:04:05"
)

// appendStored spells a number that is stored as text, as its format has it: as a number, a date or a time.
func appendStored(dst, stored []byte, f *numberFormat, date1904 bool) ([]byte, Kind) {
	if f.showsTime() {
		if serial, err := strconv.ParseFloat(string(stored), 64); err == nil {
			return appendSerial(dst, serial, f, date1904)
		}
	}
	return appendNumber(dst, stored)
}

// appendFormatted is appendStored for a number that is stored in binary.
func appendFormatted(dst []byte, number float64, f *numberFormat, date1904 bool) ([]byte, Kind) {
	if f.showsTime() {
		return appendSerial(dst, number, f, date1904)
	}
	return appendFloat(dst, number)
}

// appendSerial spells a number whose format shows it as a date or a time.
func appendSerial(dst []byte, serial float64, f *numberFormat, date1904 bool) ([]byte, Kind) {
	if math.IsNaN(serial) || math.IsInf(serial, 0) {
		return appendFloat(dst, serial)
	}
	if math.Abs(serial) < lastSerial+1 {
		unit := max(f.resolution().Milliseconds(), 1) // a serial is no more exact than that
		millis := int64(math.Round(serial*float64(millisPerDay/unit))) * unit
		day := millis / millisPerDay
		dayless := day == 0 && !date1904
		if f.meaning == asDuration || f.meaning == asClock && day <= longestClockDays || dayless && millis > 0 {
			return appendDuration(dst, millis*1000), Time
		}
		date := time.UnixMilli(millis - unixEpoch(day, date1904)*millisPerDay).UTC()
		if millis >= 0 && !dayless && (day != leapDay1900 || date1904) && date.Year() <= 9999 {
			return appendDate(dst, date)
		}
	}
	dst, _ = appendFloat(dst, serial)
	return dst, BadDate
}

// unixEpoch returns the serial that 1 January 1970 has, counting from that day.
func unixEpoch(day int64, date1904 bool) int64 {
	switch {
	case date1904:
		return unixEpoch1904
	case day < leapDay1900:
		return unixEpoch1900 - 1
	default:
		return unixEpoch1900
	}
}

// appendDate spells a time in UTC without its zone.
func appendDate(dst []byte, t time.Time) ([]byte, Kind) {
	start := len(dst)
	dst = t.AppendFormat(dst, time.RFC3339Nano) // the layout with a quick path
	if t.Unix()%secondsPerDay == 0 && t.Nanosecond() == 0 {
		return dst[:start+len(time.DateOnly)], Date
	}
	return dst[:len(dst)-len("Z")], Datetime
}

func appendDuration(dst []byte, micros int64) []byte {
	if micros < 0 {
		dst = append(dst, '-')
		micros = -micros
	}
	seconds := micros / 1e6
	for i, n := range [...]int64{seconds / 3600, seconds / 60 % 60, seconds % 60} {
		if i > 0 {
			dst = append(dst, ':')
		}
		if n < 10 {
			dst = append(dst, '0')
		}
		dst = strconv.AppendInt(dst, n, 10)
	}
	if micros%1e6 == 0 {
		return dst
	}
	point := len(dst)
	dst = strconv.AppendInt(dst, 1e6+micros%1e6, 10)
	dst[point] = '.' // in place of the 1 that kept the leading zeros
	return bytes.TrimRight(dst, "0")
}

// appendISO spells the value of a cell that is stored as an ISO 8601 date.
func appendISO(dst, stored []byte, f *numberFormat) ([]byte, Kind) {
	layout := time.RFC3339
	switch {
	case bytes.IndexByte(stored, ':') < 0:
		layout = time.DateOnly
	case len(stored) < len(localLayout) || stored[4] != '-':
		if t, err := time.Parse(time.TimeOnly, string(bytes.Trim(stored, "TZ"))); err == nil {
			return t.Round(f.resolution()).AppendFormat(dst, "15:04:05.999999"), Time
		}
	case !bytes.ContainsAny(stored[len(localLayout):], "+-"):
		// Excel shows the digits of a time that ends in Z as they stand.
		layout = localLayout
		stored = bytes.TrimSuffix(stored, []byte("Z"))
	}
	t, err := time.Parse(layout, string(stored))
	t = t.Round(f.resolution())
	switch {
	case err != nil || t.Year() > 9999:
		return append(dst, stored...), Text
	case layout == time.RFC3339:
		return t.AppendFormat(dst, time.RFC3339Nano), Datetime
	default:
		return appendDate(dst, t)
	}
}
