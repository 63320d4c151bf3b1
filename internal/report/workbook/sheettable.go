package workbook

import (
	"fmt"
	"slices"

	"github.com/xuri/excelize/v2"

	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/wording"
)

// Column widths follow from the first rows, which are held back until either limit is reached.
const (
	sampleRows  = 200
	sampleBytes = 4 << 20
)

var errTooManyRows = tooLarge("a worksheet has %s rows, the header's included", wording.Number(sheet.MaxWorksheetRows))

// A sheetTable is a table on a worksheet, under a frozen header with a filter.
type sheetTable struct {
	*worksheet
	columns  []column
	minWidth float64
	banner   string // above the header; optional

	sample     [][]cell
	sampleSize int // in bytes
	headerRow  int // 0 until it is written
}

// fill writes the header and the rows. The worksheet is still to be ended.
func (t *sheetTable) fill(rows func(table) error) error {
	if len(t.columns) > excelize.MaxColumns {
		return tooLarge("a worksheet has %s columns", wording.Number(excelize.MaxColumns))
	}
	if err := rows(t.add); err != nil {
		return err
	}
	if t.headerRow == 0 {
		t.start()
	}
	last := len(t.columns) - 1
	whole := sheet.Range{FirstRow: t.headerRow, LastRow: t.rows, LastColumn: last}
	t.check(t.file.AutoFilter(t.name, whole.String(), nil))
	t.check(t.file.AddIgnoredErrors(t.name, t.below(0, last), excelize.IgnoredErrorsNumberStoredAsText))
	return t.err
}

func (t *sheetTable) add(cells []cell) error {
	switch {
	case t.rows == sheet.MaxWorksheetRows:
		return errTooManyRows
	case t.headerRow > 0:
		t.write(cells)
	default:
		t.holdBack(cells)
	}
	return t.err
}

func (t *sheetTable) holdBack(cells []cell) {
	const cellOverhead = 40
	t.sample = append(t.sample, slices.Clone(cells))
	for _, c := range cells {
		t.sampleSize += cellOverhead + len(c.text)
	}
	if len(t.sample) == sampleRows || t.sampleSize > sampleBytes {
		t.start()
	}
}

func (t *sheetTable) write(cells []cell) {
	for i, c := range cells {
		if c == (cell{}) {
			t.skip()
		} else {
			t.put(c, t.columns[i].format())
		}
	}
	t.endRow(0)
}

func (c column) format() cellFormat { return cellFormat{typ: c.typ, wraps: c.wraps} }

// start writes all that comes before the rows, and the sample.
func (t *sheetTable) start() {
	t.headerRow = 1
	if t.banner != "" {
		t.headerRow++
	}
	for i, c := range t.columns {
		t.widths = append(t.widths, t.width(i))
		t.columnStyles = append(t.columnStyles, t.style(c.format()))
	}
	first := sheet.CellName(0, t.headerRow+1)
	t.check(t.stream.SetPanes(&excelize.Panes{
		Freeze: true, YSplit: t.headerRow, TopLeftCell: first, ActivePane: "bottomLeft",
		Selection: []excelize.Selection{{SQRef: first, ActiveCell: first, Pane: "bottomLeft"}},
	}))
	if t.banner != "" {
		t.writeBanner()
	}
	for _, c := range t.columns {
		t.put(cell{text: c.header, role: c.role}, cellFormat{right: c.typ == record.Integer || c.typ == record.Decimal})
	}
	t.endRow(24)
	for _, cells := range t.sample {
		t.write(cells)
	}
	t.sample = nil
}

func (t *sheetTable) width(i int) float64 {
	const filterButton, margin, widest, sentence = 5, 3, 40, 64
	c := t.columns[i]
	width := max(t.minWidth, textWidth(c.header)+filterButton)
	for _, cells := range t.sample {
		width = max(width, textWidth(cells[i].text)+margin)
	}
	switch { // a number or a date that does not fit shows as ####
	case c.wraps:
		return min(max(width, widest), sentence)
	case c.typ == record.Datetime:
		width = max(width, 21)
	case c.typ == record.Date, c.typ == record.Integer:
		width = max(width, 13)
	}
	return min(width, widest)
}

// writeBanner spans about a screen's width. The banner is frozen with the
// header, so a long one only points to the guide, which has it too.
func (t *sheetTable) writeBanner() {
	const screen, defaultWidth, mostLines = 100, 9, 5
	columns, width := 0, 0.0
	for ; width < screen && (columns < len(t.widths) || width < screen/2); columns++ {
		if columns < len(t.widths) {
			width += t.widths[columns]
		} else {
			width += defaultWidth
		}
	}
	if lines(t.banner, width) > mostLines {
		t.banner = fmt.Sprintf("Please read the sheet %q first.", guideSheet)
	}
	t.paragraph(cell{text: t.banner, role: banner}, columns, width)
}

// below returns the range of those columns from under the header to the sheet's end.
func (t *sheetTable) below(first, last int) string {
	return sheet.Range{
		FirstRow: t.headerRow + 1, LastRow: sheet.MaxWorksheetRows, FirstColumn: first, LastColumn: last,
	}.String()
}
