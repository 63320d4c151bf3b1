package intake

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/intake/spelling"
)

// asides notices rows that seem to be about the table rather than part of it.
// They are still imported, since a customer may well be called Total.
type asides struct {
	start int // the cell of the table's first header

	totals, notes tally
	full          int // the rows with more than two values

	last         int  // the number of the row before
	above, below band // the last gap between rows
}

// A band is consecutive rows, and the least and greatest of their widths.
type band struct {
	tally
	narrowest, widest int
}

func (b *band) add(row, width int) {
	if b.tally.add(row); b.rows == 1 || width < b.narrowest {
		b.narrowest = width
	}
	b.widest = max(b.widest, width)
}

var totalWords = []string{"total", "totals", "grand total", "subtotal", "sum", "summe", "gesamt", "totale", "totaal"}

// see takes a row that is not blank, as the file has it.
func (a *asides) see(row sheet.Row) {
	first, n := 0, 0
	for i := 0; i < len(row.Cells) && n < 3; i++ {
		if !blank(row.Cells[i]) {
			if n++; n == 1 {
				first = i
			}
		}
	}
	switch {
	case isTotal(spelling.Trim(row.Cells[first].Text)):
		a.totals.add(row.Number)
		return
	case n == 1 && first <= a.start:
		a.notes.add(row.Number)
		return
	case n > 2:
		a.full++
	}
	if row.Number > a.last+1 && a.below.rows > 0 {
		a.above.add(a.below.first, a.below.narrowest)
		a.below = band{}
	}
	a.below.add(row.Number, len(row.Cells))
	a.last = row.Number
}

func isTotal(text string) bool {
	text = strings.TrimSuffix(text, ":")
	return slices.ContainsFunc(totalWords, func(word string) bool { return len(word) == len(text) && strings.EqualFold(word, text) })
}

func (a *asides) warnings() (warnings []string) {
	warn := func(rows tally, like string) {
		warnings = append(warnings, fmt.Sprintf("%s %s like %s, but %s read as data; delete what should not be imported",
			rows, plural(rows.rows, "looks", "look"), like, plural(rows.rows, "is", "are")))
	}
	if a.totals.rows > 0 {
		warn(a.totals, "a total")
	}
	if 0 < a.notes.rows && a.notes.rows <= a.full {
		warn(a.notes, "a heading or a note")
	}
	if a.below.widest < a.above.narrowest {
		warn(a.below.tally, "another table")
	}
	return warnings
}
