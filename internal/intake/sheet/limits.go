package sheet

import (
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/rowstep/rowstep/internal/wording"
)

// The limits on what is read.
const (
	MaxFileBytes     int64 = 4 << 30    // a file as it is handed in, or as it comes out of an archive
	MaxInflatedBytes int64 = 4 << 30    // one worksheet's XML, and the text of its cells
	MaxStringsBytes  int64 = 1 << 30    // the XML of a workbook's shared strings
	MaxRows                = 20_000_000 // in a text file, blank ones too
	MaxWorksheetRows       = 1 << 20    // the format's own limit
	MaxColumns             = 1 << 14    // the same
	MaxCellBytes           = 1 << 20
	MaxRowBytes            = 16 << 20

	maxIndexBytes = 64 << 20 // each of the parts that list sheets, styles and links
	maxSheets     = 1 << 12
	maxStyles     = 1 << 18 // Excel stops at 65,490
	maxFormats    = 1 << 12 // different number formats in use; Excel stops at about 250
	maxAreas      = 1 << 20 // the merged ranges and hyperlinks of a worksheet
	maxStrings    = 32 << 20
	maxCells      = 128 << 20 // in a sheet of an .ods file: about as many as MaxInflatedBytes holds in xlsx
	maxStyleBytes = 16 << 20  // of the names and codes of an .ods file's styles
	maxCodeBytes  = 1024      // of a number format, which Excel keeps to 255 characters
	maxNameBytes  = 1024      // of a sheet's name

	// The bytes of a container's list of files, which its library reads into memory.
	maxArchiveIndex  = 8 << 20
	maxCompoundIndex = 384 << 10
)

// ErrTooLarge is wrapped by every refusal of input past a limit.
var ErrTooLarge = errors.New("too large")

type limitError string

func (e limitError) Error() string { return string(e) }
func (limitError) Unwrap() error   { return ErrTooLarge }

// tooLarge refuses input past a limit. what names the limit for programs.
func tooLarge(what string, limit int64, format string, args ...any) error {
	facts := CodeTooLarge.With("what", what, "limit", strconv.FormatInt(limit, 10))
	return facts.Errorf("%w", limitError(fmt.Sprintf(format, args...)))
}

// tooMany refuses a workbook that has more than limit of something.
func tooMany(things string, limit int) error {
	return tooLarge(things, int64(limit),
		"the workbook has more than the limit of %s %s; copy the values into a new one, or save them as CSV",
		wording.Number(limit), things)
}

func textTooLong() error {
	return tooLarge("cell", MaxCellBytes, "the workbook holds a text longer than the limit of %s for a cell",
		wording.Bytes(MaxCellBytes))
}

func tooMuchText() error {
	return tooLarge("cells", MaxInflatedBytes, "the cells hold more than the limit of %s of text; split the file",
		wording.Bytes(MaxInflatedBytes))
}

func rowTooLong() error {
	return tooLarge("row", MaxRowBytes, "the row is longer than the limit of %s", wording.Bytes(MaxRowBytes))
}

func cellTooLong(line, column int) error {
	return tooLarge("cell", MaxCellBytes, "line %d, column %s is longer than the limit of %s for a cell",
		line, ColumnName(column), wording.Bytes(MaxCellBytes))
}

func lineTooLong(line int) error {
	return tooLarge("row", MaxRowBytes, "line %d is longer than the limit of %s for a row",
		line, wording.Bytes(MaxRowBytes))
}

func lineTooWide(line int) error {
	return tooLarge("columns", MaxColumns, "line %d has more than %s columns", line, wording.Number(MaxColumns))
}

func tooManyLines() error {
	return tooLarge("rows", MaxRows, "the file has more than %s rows; split it into several files",
		wording.Number(MaxRows))
}

// An indexLimit bounds what is read of a container while its list of files is.
type indexLimit struct {
	io.ReaderAt
	limit, read int64
	lifted      bool // from then on it is safe for concurrent use
}

func limitIndex(r io.ReaderAt, limit int64) *indexLimit {
	return &indexLimit{ReaderAt: r, limit: limit}
}

func (l *indexLimit) lift() { l.lifted = true }

func (l *indexLimit) ReadAt(p []byte, offset int64) (int, error) {
	if !l.lifted {
		l.read += int64(len(p))
	}
	if l.read > l.limit {
		return 0, tooLarge("index", l.limit, "the file's list of its parts is longer than the limit of %s",
			wording.Bytes(l.limit))
	}
	return l.ReaderAt.ReadAt(p, offset)
}

// CheckSize refuses a file of more than MaxFileBytes.
func CheckSize(size int64) error {
	if size > MaxFileBytes {
		return tooLarge("file", MaxFileBytes, "the file is larger than the limit of %s; split it into several files",
			wording.Bytes(MaxFileBytes))
	}
	return nil
}
