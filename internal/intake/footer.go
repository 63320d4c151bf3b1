package intake

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/intake/spelling"
	"github.com/rowstep/rowstep/internal/sheet"
)

// footers notices rows that seem to be about the table rather than part of it.
// They are still imported, since a customer may well be called Total.
type footers struct {
	totals tally
	// notes counts the rows with one value. It means nothing once such a row has
	// stood above a fuller one.
	notes        tally
	full, sparse bool // a row had more than two values; so had one after a note
}

var totalWords = []string{"total", "totals", "grand total", "subtotal", "sum", "summe", "gesamt", "totale", "totaal"}

// see takes a row's cells, of which at least one is not blank.
func (f *footers) see(row int, cells []sheet.Cell) {
	first, n := "", 0
	for i := 0; i < len(cells) && n < 3; i++ {
		if text := spelling.Trim(cells[i].Text); text != "" {
			if n++; n == 1 {
				first = text
			}
		}
	}
	switch {
	case n == 1:
		f.notes.add(row)
	case isTotal(first):
		f.totals.add(row)
	default:
		f.full, f.sparse = f.full || n > 2, f.sparse || f.notes.rows > 0
	}
}

func isTotal(text string) bool {
	text = strings.TrimSuffix(text, ":")
	return slices.ContainsFunc(totalWords, func(word string) bool { return len(word) == len(text) && strings.EqualFold(word, text) })
}

func (f *footers) warnings() (warnings []string) {
	const advice = "%s %s like %s, but %s read as data; delete what should not be imported"
	if n := f.totals.rows; n > 0 {
		warnings = append(warnings, fmt.Sprintf(advice, f.totals, plural(n, "looks", "look"), plural(n, "a total", "totals"), plural(n, "is", "are")))
	}
	if n := f.notes.rows; n > 0 && f.full && !f.sparse {
		warnings = append(warnings, fmt.Sprintf(advice, f.notes, plural(n, "looks", "look"), "a note under the table", plural(n, "is", "are")))
	}
	return warnings
}
