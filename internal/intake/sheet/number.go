package sheet

import (
	"errors"
	"math"
	"strconv"
)

// The append functions of this package spell a stored value as a cell's text.
// The stored value may lie in the spare capacity of dst, so each has finished
// reading it before it appends.

// appendNumber spells a stored number to the precision that the user can see.
func appendNumber(dst, stored []byte) ([]byte, Kind) {
	if isClean(stored) {
		return append(dst, stored...), Number
	}
	f, err := strconv.ParseFloat(string(stored), 64)
	if errors.Is(err, strconv.ErrSyntax) {
		return append(dst, stored...), Text
	}
	return appendFloat(dst, f)
}

func appendFloat(dst []byte, f float64) ([]byte, Kind) {
	switch {
	case math.IsNaN(f) || math.IsInf(f, 0):
		return append(dst, "#NUM!"...), Error
	case f == math.Trunc(f) && math.Abs(f) < 1e15:
		return strconv.AppendInt(dst, int64(f), 10), Number
	}
	// Most noise comes from writing out 17 digits, and is gone in the shortest spelling.
	if short := strconv.AppendFloat(dst, f, 'f', -1, 64); len(short)-len(dst) <= Precision {
		return short, Number
	}
	var buf [32]byte
	visible := strconv.AppendFloat(buf[:0], f, 'e', Precision-1, 64)
	if rounded, err := strconv.ParseFloat(string(visible), 64); err == nil {
		f = rounded
	}
	return strconv.AppendFloat(dst, f, 'f', -1, 64), Number
}

func appendBool(dst, stored []byte) ([]byte, Kind) {
	switch string(stored) {
	case "1", "true":
		return append(dst, "TRUE"...), Bool
	case "0", "false":
		return append(dst, "FALSE"...), Bool
	default:
		return append(dst, stored...), Text
	}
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
