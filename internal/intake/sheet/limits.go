package sheet

import (
	"errors"
	"fmt"
)

// The limits on what is read.
const (
	MaxFileBytes     int64 = 4 << 30    // a file as it is handed in
	MaxInflatedBytes int64 = 4 << 30    // one worksheet's XML
	MaxStringsBytes  int64 = 1 << 30    // the XML of a workbook's shared strings, which are kept in memory
	MaxRows                = 20_000_000 // in a CSV file, blank ones too
	MaxWorksheetRows       = 1 << 20    // the format's own limit
	MaxColumns             = 1 << 14    // the same
	MaxCellBytes           = 1 << 20
	MaxRowBytes            = 16 << 20

	maxIndexBytes = 64 << 20 // each of the parts that list sheets and styles
	maxMerged     = 4 << 20
	maxStrings    = 64 << 20
)

// ErrTooLarge is wrapped by every refusal of input past a limit.
var ErrTooLarge = errors.New("too large")

type limitError string

func (e limitError) Error() string { return string(e) }
func (limitError) Unwrap() error   { return ErrTooLarge }

func tooLarge(format string, args ...any) error { return limitError(fmt.Sprintf(format, args...)) }

// CheckSize refuses a file of more than MaxFileBytes.
func CheckSize(size int64) error {
	if size > MaxFileBytes {
		return tooLarge("the file is larger than the limit of %s; split it into several files", byteSize(MaxFileBytes))
	}
	return nil
}

// byteSize spells a limit, which is a whole number of MiB.
func byteSize(n int64) string {
	if n >= 1<<30 {
		return fmt.Sprintf("%d GiB", n>>30)
	}
	return fmt.Sprintf("%d MiB", n>>20)
}
