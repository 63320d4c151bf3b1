package intake

import (
	"slices"

	"github.com/rowstep/rowstep/internal/intake/shape"
	"github.com/rowstep/rowstep/internal/intake/sheet"
)

// A header is looked for among this many rows, not counting blank ones.
const openingRows = 100

// An opening is the first rows of a sheet.
type opening struct {
	sheet *sheet.Sheet
	rows  []sheet.Row
	// err is what cut the rows short. It matters only if this sheet is the one to read.
	err error
}

// readOpening returns a sheet's first rows from that row number on.
func readOpening(s *sheet.Sheet, from int) *opening {
	const cellSize = 32
	o, size := &opening{sheet: s}, 0
	for row, err := range s.Rows() {
		if err != nil {
			o.err = err
			break
		}
		if row.Number < from && !s.Keyed || shape.Filled(row.Cells) == 0 {
			continue
		}
		for _, c := range row.Cells {
			size += cellSize + len(c.Text)
		}
		o.rows = append(o.rows, row.Clone())
		if len(o.rows) == openingRows || size > sheet.MaxRowBytes {
			break
		}
	}
	return o
}

// lacksRow reports whether there is no row, or none of the number that an option gives the header.
func (o *opening) lacksRow(headerRow int) bool {
	return len(o.rows) == 0 || headerRow > 0 && o.rows[0].Number != headerRow && !o.sheet.Keyed
}

func (o *opening) width() (width int) {
	for _, row := range o.rows {
		width = max(width, len(row.Cells))
	}
	return width
}

// isGuide recognizes the sheets that templates and results have beside the data.
func (o *opening) isGuide() bool {
	headsGuide := func(row sheet.Row) bool { return slices.Equal(shape.HeaderTexts(row), sheet.GuideHeaders) }
	return o.sheet.Name == sheet.SummarySheet && o.width() <= 2 ||
		slices.ContainsFunc(o.rows[:min(len(o.rows), 5)], headsGuide)
}

// guessHeader returns the header's texts and the index of its last row, judging by form alone.
func (o *opening) guessHeader(headerRow int) (texts []string, at int) {
	if headerRow == 0 && !o.sheet.Keyed {
		at = shape.GuessHeader(o.rows)
	}
	for upper := max(at-1, 0); upper <= at && !o.sheet.Keyed; upper++ {
		if shape.IsTwoRowHeader(o.rows[upper:]) {
			return shape.JoinHeaders(o.rows[upper], o.rows[upper+1]), upper + 1
		}
	}
	return shape.HeaderTexts(o.rows[at]), at
}

// isCaption reports whether a row starts with a caption such as "Name:".
func (o *opening) isCaption(at int) bool { return shape.IsCaptioned(o.rows[at]) }
