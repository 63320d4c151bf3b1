package workbook

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf16"

	"github.com/klauspost/compress/flate"
	"github.com/xuri/excelize/v2"

	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/sheet"
)

// A book is a workbook being written. It keeps its first error.
type book struct {
	file   *excelize.File
	styles map[look]int
	sheets int
	err    error
}

// writeBook writes nothing to w unless build succeeds. Until then excelize
// holds long sheets in temporary files.
func writeBook(w io.Writer, name string, build func(*book) error) (err error) {
	b := &book{file: excelize.NewFile(), styles: map[look]int{}}
	defer func() { err = errors.Join(err, b.file.Close()) }()
	b.check(b.file.SetDocProps(&excelize.DocProperties{Title: name, Creator: "rowstep"}))
	if b.check(build(b)); b.err != nil {
		return b.err
	}
	// Left alone, excelize would gather the whole archive in memory.
	b.file.SetZipWriter(func(io.Writer) excelize.ZipWriter { return newArchive(w) })
	return b.file.Write(io.Discard)
}

func (b *book) check(err error) {
	if b.err == nil {
		b.err = err
	}
}

func (b *book) style(l look) int {
	id, ok := b.styles[l]
	if !ok {
		var err error
		id, err = b.file.NewStyle(l.style())
		b.check(err)
		b.styles[l] = id
	}
	return id
}

// A page is a worksheet being written, row by row.
type page struct {
	*book
	name   string
	stream *excelize.StreamWriter
	rows   int
	values []any // as excelize takes them
}

// addPage starts a worksheet that prints one page wide.
func (b *book) addPage(name string, gridLines bool) (*page, error) {
	if b.sheets++; b.sheets == 1 {
		b.check(b.file.SetSheetName(b.file.GetSheetName(0), name))
	} else {
		_, err := b.file.NewSheet(name)
		b.check(err)
	}
	b.check(b.file.SetSheetProps(name, &excelize.SheetPropsOptions{FitToPage: new(true)}))
	b.check(b.file.SetPageLayout(name, &excelize.PageLayoutOptions{Orientation: new("landscape"), FitToWidth: new(1), FitToHeight: new(0)}))
	b.check(b.file.SetSheetView(name, 0, &excelize.ViewOptions{ShowGridLines: &gridLines}))
	stream, err := b.file.NewStreamWriter(name)
	b.check(err)
	return &page{book: b, name: name, stream: stream}, b.err
}

func (p *page) setWidths(widths ...float64) {
	for i, width := range widths {
		p.check(p.stream.SetColWidth(i+1, i+1, width))
	}
}

// put adds a cell to the row being written.
func (p *page) put(c cell, l look) {
	l.tint = c.tint
	var value any
	if n, ok := c.number(); ok {
		value, l.typ = n, c.typ
	} else if c.text != "" {
		text := protect(c.spelled())
		if !fits(text) {
			p.check(fmt.Errorf("%w for a workbook: cell %s would have more than the %d characters that Excel allows; write a .csv file instead",
				sheet.ErrTooLarge, sheet.CellName(len(p.values), p.rows+1), excelize.TotalCellChars))
		}
		if value = text; sheet.Escape(text) != text {
			l.typ = record.Text // or it would become a formula once edited
		}
	}
	p.values = append(p.values, excelize.Cell{StyleID: p.style(l), Value: value})
}

// skip leaves a cell out, so that it has its column's style.
func (p *page) skip() { p.values = append(p.values, nil) }

// endRow takes a height in points, or 0 to fit the text.
func (p *page) endRow(height float64) {
	p.rows++
	p.check(p.stream.SetRow(sheet.CellName(0, p.rows), p.values, excelize.RowOpts{Height: min(height, excelize.MaxRowHeight)}))
	p.values = p.values[:0]
}

// paragraph writes a row of text across columns of that total width.
func (p *page) paragraph(c cell, columns int, width float64) {
	p.put(c, look{wraps: true})
	p.endRow(float64(lines(c.text, width))*lineHeight + 12) // merged cells do not fit themselves
	if columns > 1 {
		p.check(p.stream.MergeCell(sheet.CellName(0, p.rows), sheet.CellName(columns-1, p.rows)))
	}
}

func (p *page) end() error {
	p.check(p.stream.Flush())
	return p.err
}

const lineHeight = 15

// lines estimates how many lines a text takes when it wraps at a width.
func lines(text string, width float64) (n int) {
	for line := range strings.Lines(text) {
		n += 1 + int(textWidth(line)/width)
	}
	return n
}

// textWidth is in characters, of which those of East Asia count double.
func textWidth(text string) (width float64) {
	for _, r := range text {
		if width++; r >= '\u2e80' {
			width++
		}
	}
	return width
}

// fits reports whether a cell can hold the text. excelize would cut it unasked.
func fits(text string) bool {
	return len(text) <= excelize.TotalCellChars || len(utf16.Encode([]rune(text))) <= excelize.TotalCellChars
}

// A workbook spells what XML cannot hold as _x001D_. excelize neither does that
// nor lets such an escape through, so escapes pass it with a stand-in for their
// underscores, which the archive puts back.
const standIn = "\x7f"

var unsafeText = regexp.MustCompile(`[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\x{fffe}\x{ffff}]|_x[[:xdigit:]]{4}`)

func protect(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r == '_' || r == 0x7f || r >= 0xfffe }) {
		return text
	}
	return unsafeText.ReplaceAllStringFunc(text, func(match string) string {
		runes := []rune(match)
		return fmt.Sprintf("%sx%04X%[1]s%[3]s", standIn, runes[0], string(runes[1:]))
	})
}

type archive struct{ *zip.Writer }

func newArchive(w io.Writer) archive {
	z := zip.NewWriter(w)
	z.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, flate.DefaultCompression) })
	return archive{z}
}

func (a archive) Create(name string) (io.Writer, error) {
	w, err := a.Writer.Create(name)
	return restorer{w}, err
}

type restorer struct{ w io.Writer }

func (r restorer) Write(p []byte) (int, error) {
	return r.w.Write(bytes.ReplaceAll(p, []byte(standIn), []byte("_")))
}
