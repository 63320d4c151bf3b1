package workbook

import (
	"fmt"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/record"
)

// A page is a worksheet being written, row by row.
type page struct {
	*book
	name   string
	stream *excelize.StreamWriter
	widths []float64
	rows   int

	// The row being written.
	values []any // as excelize takes them
	lines  int   // of its tallest cell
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
	b.check(b.file.SetSheetDimension(name, "")) // it would stay A1, and some readers believe it
	stream, err := b.file.NewStreamWriter(name)
	b.check(err)
	return &page{book: b, name: name, stream: stream}, b.err
}

func (p *page) setWidths(widths ...float64) {
	p.widths = widths
	for i, width := range slices.Backward(widths) { // excelize lists the last one first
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
	if l.wraps {
		p.lines = max(p.lines, lines(c.text, p.widths[len(p.values)]))
	}
	p.values = append(p.values, excelize.Cell{StyleID: p.style(l), Value: value})
}

// skip leaves a cell out, so that it has its column's style.
func (p *page) skip() { p.values = append(p.values, nil) }

// endRow takes a height in points, or 0 to fit the text.
func (p *page) endRow(height float64) {
	if height == 0 && p.lines > 1 {
		height = float64(p.lines)*lineHeight + 2
	}
	p.rows++
	p.check(p.stream.SetRow(sheet.CellName(0, p.rows), p.values, excelize.RowOpts{Height: min(height, excelize.MaxRowHeight)}))
	p.values, p.lines = p.values[:0], 0
}

// paragraph writes a row of text across columns of that total width.
func (p *page) paragraph(c cell, columns int, width float64) {
	p.put(c, look{wraps: true})
	p.endRow(float64(lines(c.text, width))*lineHeight + 12)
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
