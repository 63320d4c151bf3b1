package intake

import (
	"slices"
	"strings"
	"unicode"

	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/intake/spelling"
)

// A header is looked for among this many rows, not counting blank ones.
const topRows = 100

// A Top is the first rows of a sheet.
type Top struct {
	Sheet *sheet.Sheet
	Rows  []sheet.Row
	// Err is what cut Rows short. It matters only if this sheet is the one to read.
	Err error
}

// ReadTop returns a sheet's first rows from that row number on.
func ReadTop(s *sheet.Sheet, from int) *Top {
	top, size := &Top{Sheet: s}, 0
	for row, err := range s.Rows() {
		if top.Err = err; err != nil {
			break
		}
		if row.Number < from || filled(row.Cells) == 0 {
			continue
		}
		row.Cells = slices.Clone(row.Cells)
		for _, c := range row.Cells {
			size += len(c.Text)
		}
		if top.Rows = append(top.Rows, row); len(top.Rows) == topRows || size > sheet.MaxRowBytes {
			break
		}
	}
	return top
}

// GuessHeader returns the index of the row that looks most like a header,
// judging by shape alone. There must be a row.
func (t *Top) GuessHeader() int {
	most, widest := 0, t.width()
	for _, row := range t.Rows {
		most = max(most, filled(row.Cells))
	}
	for i, row := range t.Rows {
		n := filled(row.Cells)
		if 4*n >= 3*most {
			return i
		}
		// A header may leave some columns without a name.
		if 2*n >= most && n > 1 && allWords(row.Cells) && i+1 < len(t.Rows) && t.Rows[i+1].Number == row.Number+1 &&
			(!allWords(t.Rows[i+1].Cells) || len(row.Cells) == widest && 2*n > most) {
			return i
		}
	}
	return 0
}

func (t *Top) width() (width int) {
	for _, row := range t.Rows {
		width = max(width, len(row.Cells))
	}
	return width
}

func blank(c sheet.Cell) bool { return spelling.Trim(c.Text) == "" }

func filled(cells []sheet.Cell) (n int) {
	for _, c := range cells {
		if !blank(c) {
			n++
		}
	}
	return n
}

func allWords(cells []sheet.Cell) bool {
	return !slices.ContainsFunc(cells, func(c sheet.Cell) bool {
		return !blank(c) && (c.Kind != sheet.Text || !strings.ContainsFunc(c.Text, unicode.IsLetter))
	})
}

// HeaderTexts returns a row's cells as headers.
func HeaderTexts(row sheet.Row) []string {
	texts := make([]string, len(row.Cells))
	for i, c := range row.Cells {
		texts[i] = strings.Clone(spelling.Unwrap(spelling.Trim(c.Shown())))
	}
	return texts
}

// IsOurs recognizes the sheets that templates and results have beside the data.
func (t *Top) IsOurs() bool {
	return t.Sheet.Name == sheet.SummarySheet && t.width() <= 2 ||
		slices.ContainsFunc(t.Rows[:min(len(t.Rows), 5)], func(row sheet.Row) bool { return slices.Equal(HeaderTexts(row), sheet.GuideHeaders) })
}
