package sheet

import (
	"errors"
	"io"
	"slices"
)

// An xlsFile is what the worksheets of an Excel 97-2003 file share.
type xlsFile struct {
	r    io.ReaderAt
	size int64

	strings     sharedStrings
	styles      []style
	struckFonts []bool
	date1904    bool
	sheets      []xlsSheetEntry
}

type xlsSheetEntry struct {
	name   string
	hidden bool
	// Its records lie in this part of the stream.
	offset, length int64
}

// isBareBIFF reports whether a file starts with the first record of Excel 2 to 4, which have no container.
func isBareBIFF(head []byte) bool {
	const shortest, longest = 4, 16
	return len(head) >= 4 && head[0] == 0x09 && head[1] <= 0x08 && head[1]%2 == 0 &&
		shortest <= head[2] && head[2] <= longest && head[2] != '\t' && head[2] != '\n' && head[2] != '\r' && head[3] == 0
}

func oldXLS() error { return foreign("xls95", "a workbook from Excel 95 or earlier (an old .xls)") }

func openXLS(r io.ReaderAt, size int64, scratch Scratch) (*File, error) {
	stream, err := openWorkbookStream(r, size)
	if err != nil {
		return nil, err
	}
	x := &xlsFile{r: r, size: size, strings: sharedStrings{scratch: scratch}}
	if err := x.readGlobals(newBIFFReader(stream)); err != nil {
		return nil, err
	}
	offsets := []int64{size}
	for _, entry := range x.sheets {
		offsets = append(offsets, entry.offset)
	}
	slices.Sort(offsets)
	var file File
	for _, entry := range x.sheets {
		// A sheet ends where the next starts, so that no bytes are read as two sheets.
		i, _ := slices.BinarySearch(offsets, entry.offset)
		entry.length = elementOrZero(offsets, i+1) - entry.offset
		parse := func(out *rowWriter) error { return x.parse(entry, out) }
		file.Sheets = append(file.Sheets, newWorksheet(entry.name, entry.hidden, parse))
	}
	if len(file.Sheets) == 0 {
		return nil, noWorksheet()
	}
	return &file, nil
}

var errNoBOF = errors.New("a part of it does not start as it should")

// readGlobals reads the records that come before the sheets.
func (x *xlsFile) readGlobals(r *biffReader) error {
	const biff8 = 0x0600
	if r.next() && r.kind != recordBOF {
		return errNoBOF
	}
	if version := r.uint16(); r.err == nil && version != biff8 {
		return oldXLS()
	}
	formats := newFormatTable()
	var references []styleReference
	for r.next() && r.kind != recordEOF {
		switch r.kind {
		case recordFilePass:
			return encrypted()
		case recordDate1904:
			x.date1904 = r.uint16() == 1
		case recordFont:
			x.readFont(r)
		case recordFormat:
			id := r.uint16()
			r.fail(formats.define(id, string(r.appendString(nil, r.uint16()))))
		case recordXF:
			references = append(references, styleReference{font: r.uint16(), format: r.uint16()})
		case recordBoundSheet:
			x.readSheetEntry(r)
		case recordSST:
			x.readSharedStrings(r)
		}
		if len(references) > maxStyles {
			return tooMany("styles", maxStyles)
		}
	}
	r.fail(x.strings.finish())
	if r.err != nil {
		return r.err
	}
	var err error
	x.styles, err = formats.styles(references, x.struckFonts)
	return err
}

func (x *xlsFile) readFont(r *biffReader) {
	const unusedIndex, struckFlag = 4, 0x08
	if len(x.struckFonts) == unusedIndex {
		x.struckFonts = append(x.struckFonts, false)
	}
	r.skip(2) // the height
	x.struckFonts = append(x.struckFonts, r.uint16()&struckFlag != 0)
}

func (x *xlsFile) readSheetEntry(r *biffReader) {
	const hiddenBits, worksheet = 0x03, 0
	entry := xlsSheetEntry{offset: int64(r.uint32()), hidden: r.uint8()&hiddenBits != 0}
	kind := r.uint8()
	entry.name = string(r.appendString(nil, r.uint8()))
	if kind == worksheet {
		x.sheets = append(x.sheets, entry)
	}
	if len(x.sheets) > maxSheets {
		r.fail(tooMany("sheets", maxSheets))
	}
}

// readSharedStrings stops where the strings do, since some programs count them wrongly.
func (x *xlsFile) readSharedStrings(r *biffReader) {
	r.skip(4) // how often they are used
	var text []byte
	for left := r.uint32(); left > 0 && r.hasMore(); left-- {
		count, flags := r.uint16(), r.uint8()
		var runs int
		var phoneticBytes uint32
		if flags&stringHasRuns != 0 {
			runs = r.uint16()
		}
		if flags&stringHasPhonetic != 0 {
			phoneticBytes = r.uint32()
		}
		text = r.appendCharacters(text[:0], count, flags&stringIsWide != 0)
		struck := false
		for range runs {
			start, font := r.uint16(), r.uint16()
			struck = struck || start < count && elementOrZero(x.struckFonts, font)
		}
		r.skip(int64(phoneticBytes))
		r.fail(x.strings.add(text, struck))
	}
}
