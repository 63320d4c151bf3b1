package workbook

import (
	"fmt"
	"strings"
	"unicode/utf16"

	"github.com/xuri/excelize/v2"

	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/wording"
)

// A worksheet is one sheet of a workbook, being written row by row.
type worksheet struct {
	*xlsxWriter
	name         string
	stream       *excelize.StreamWriter
	widths       []float64
	columnStyles []int // of the cells that are left out; optional
	rows         int

	// The row being written.
	values []any // as excelize takes them
	lines  int   // of its tallest cell
}

// addWorksheet starts a worksheet that prints one page wide.
func (x *xlsxWriter) addWorksheet(name string, gridLines bool) (*worksheet, error) {
	if len(x.worksheets) == 0 {
		x.check(x.file.SetSheetName(x.file.GetSheetName(0), name))
	} else {
		_, err := x.file.NewSheet(name)
		x.check(err)
	}
	x.check(x.file.SetSheetProps(name, &excelize.SheetPropsOptions{FitToPage: new(true)}))
	x.check(x.file.SetPageLayout(name, &excelize.PageLayoutOptions{
		Orientation: new("landscape"), FitToWidth: new(1), FitToHeight: new(0),
	}))
	x.check(x.file.SetSheetView(name, 0, &excelize.ViewOptions{ShowGridLines: &gridLines}))
	x.check(x.file.SetSheetDimension(name, "")) // it would stay A1, and some readers believe it
	stream, err := x.file.NewStreamWriter(name)
	x.check(err)
	ws := &worksheet{xlsxWriter: x, name: name, stream: stream}
	x.worksheets = append(x.worksheets, ws)
	return ws, x.err
}

// columnsXML returns the element that gives the columns their widths and styles, or nil.
func (ws *worksheet) columnsXML() []byte {
	if len(ws.widths) == 0 {
		return nil
	}
	element := []byte("<cols>")
	for i, width := range ws.widths {
		element = fmt.Appendf(element, `<col min="%d" max="%[1]d" width="%g" customWidth="1"`, i+1, width)
		if i < len(ws.columnStyles) {
			element = fmt.Appendf(element, ` style="%d"`, ws.columnStyles[i])
		}
		element = append(element, "/>"...)
	}
	return append(element, "</cols>"...)
}

// put adds a cell to the row being written.
func (ws *worksheet) put(c cell, format cellFormat) {
	format.role = c.role
	var value any
	if n, ok := c.number(); ok {
		value = n
		format.typ = c.typ
	} else if c.text != "" {
		text := protect(c.spelled())
		if !fits(text) {
			ws.check(tooLarge("cell %s would have more than the %d characters that Excel allows",
				sheet.CellName(len(ws.values), ws.rows+1), excelize.TotalCellChars))
		}
		value = text
		if sheet.Escape(text) != text {
			format.typ = record.Text // or it would become a formula once edited
		}
	}
	if format.wraps {
		ws.lines = max(ws.lines, lines(c.text, ws.widths[len(ws.values)]))
	}
	ws.values = append(ws.values, excelize.Cell{StyleID: ws.style(format), Value: value})
}

// fits reports whether a cell can hold the text. excelize would cut it unasked.
func fits(text string) bool {
	return len(text) <= excelize.TotalCellChars || len(utf16.Encode([]rune(text))) <= excelize.TotalCellChars
}

const codeTooLarge wording.Code = "too_large_for_workbook"

// tooLarge says which of a workbook's limits is in the way.
func tooLarge(format string, args ...any) error {
	limit := fmt.Sprintf(format, args...)
	return codeTooLarge.With("limit", limit).Errorf(
		"%w for a workbook: %s; write a .csv file instead", sheet.ErrTooLarge, limit)
}

// skip leaves a cell out, so that it has its column's style.
func (ws *worksheet) skip() { ws.values = append(ws.values, nil) }

// endRow takes a height in points, or 0 to fit the text.
func (ws *worksheet) endRow(height float64) {
	if height == 0 && ws.lines > 1 {
		height = float64(ws.lines)*lineHeight + 2
	}
	ws.rows++
	options := excelize.RowOpts{Height: min(height, excelize.MaxRowHeight)}
	ws.check(ws.stream.SetRow(sheet.CellName(0, ws.rows), ws.values, options))
	ws.values = ws.values[:0]
	ws.lines = 0
}

// paragraph writes a row of text across columns of that total width.
func (ws *worksheet) paragraph(c cell, columns int, width float64) {
	ws.put(c, cellFormat{wraps: true})
	ws.endRow(float64(lines(c.text, width))*lineHeight + 12)
	if columns > 1 {
		ws.check(ws.stream.MergeCell(sheet.CellName(0, ws.rows), sheet.CellName(columns-1, ws.rows)))
	}
}

func (ws *worksheet) end() error {
	ws.check(ws.stream.Flush())
	return ws.err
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
		width++
		if r >= '\u2e80' {
			width++
		}
	}
	return width
}
