package workbook

import (
	"fmt"
	"slices"

	"github.com/xuri/excelize/v2"

	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/record"
)

// Column widths come before the rows in a worksheet, so they follow from this many.
const sampleRows = 200

var errTooManyRows = fmt.Errorf("%w for a workbook: a worksheet has %d rows, the header's included; write a .csv file instead",
	sheet.ErrTooLarge, sheet.MaxWorksheetRows)

// A grid is a table on a worksheet, under a frozen header with a filter.
type grid struct {
	*page
	columns  []column
	minWidth float64
	banner   string // above the header; optional

	sample    [][]cell
	headerRow int // 0 until it is written
}

func (g *grid) add(cells []cell) error {
	switch {
	case g.rows == sheet.MaxWorksheetRows:
		return errTooManyRows
	case g.headerRow > 0:
		g.write(cells)
	default:
		if g.sample = append(g.sample, slices.Clone(cells)); len(g.sample) == sampleRows {
			g.start()
		}
	}
	return g.err
}

func (g *grid) write(cells []cell) {
	for i, c := range cells {
		if c == (cell{}) {
			g.skip()
		} else {
			g.put(c, g.columns[i].look())
		}
	}
	g.endRow(0)
}

func (c column) look() look { return look{typ: c.typ, wraps: c.wraps} }

// start writes all that comes before the rows, and the sample.
func (g *grid) start() {
	if g.headerRow = 1; g.banner != "" {
		g.headerRow++
	}
	widths := make([]float64, len(g.columns))
	for i, c := range g.columns {
		widths[i] = g.width(i)
		g.check(g.stream.SetColStyle(i+1, i+1, g.style(c.look())))
	}
	g.setWidths(widths...)
	first := sheet.CellName(0, g.headerRow+1)
	g.check(g.stream.SetPanes(&excelize.Panes{
		Freeze: true, YSplit: g.headerRow, TopLeftCell: first, ActivePane: "bottomLeft",
		Selection: []excelize.Selection{{SQRef: first, ActiveCell: first, Pane: "bottomLeft"}},
	}))
	if g.banner != "" {
		g.writeBanner(widths)
	}
	for _, c := range g.columns {
		g.put(cell{text: c.header, tint: c.tint}, look{right: c.typ == record.Integer || c.typ == record.Decimal})
	}
	g.endRow(24)
	for _, cells := range g.sample {
		g.write(cells)
	}
}

func (g *grid) width(i int) float64 {
	const filterButton, margin, widest, sentence = 5, 3, 40, 64
	c := g.columns[i]
	width := max(g.minWidth, textWidth(c.header)+filterButton)
	for _, cells := range g.sample {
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
func (g *grid) writeBanner(widths []float64) {
	const screen, mostLines = 100, 5
	columns, width := 0, 0.0
	for ; width < screen && (columns < len(widths) || width < screen/2); columns++ {
		if columns < len(widths) {
			width += widths[columns]
		} else {
			width += 9 // the default
		}
	}
	if lines(g.banner, width) > mostLines {
		g.banner = fmt.Sprintf("Please read the sheet %q first.", guideSheet)
	}
	g.paragraph(cell{text: g.banner, tint: banner}, columns, width)
}

// fill writes the header and the rows. The page is still to be ended.
func (g *grid) fill(rows func(table) error) error {
	if err := rows(g); err != nil {
		return err
	}
	if g.headerRow == 0 {
		g.start()
	}
	last := len(g.columns) - 1
	g.check(g.file.AutoFilter(g.name, sheet.Range{FirstRow: g.headerRow, LastRow: g.rows, LastColumn: last}.String(), nil))
	g.check(g.file.AddIgnoredErrors(g.name, g.below(0, last), excelize.IgnoredErrorsNumberStoredAsText))
	return g.err
}

// below returns the range of those columns from under the header to the sheet's end.
func (g *grid) below(first, last int) string {
	return sheet.Range{FirstRow: g.headerRow + 1, LastRow: sheet.MaxWorksheetRows, FirstColumn: first, LastColumn: last}.String()
}
