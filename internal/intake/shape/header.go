package shape

import (
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/intake/spelling"
	"github.com/rowstep/rowstep/internal/record"
)

// GuessHeader returns the index of the row that looks most like a header among
// a sheet's first rows. There must be a row.
func GuessHeader(rows []sheet.Row) int {
	most, widest := 0, 0
	for _, row := range rows {
		most = max(most, Filled(row.Cells))
		widest = max(widest, len(row.Cells))
	}
	first := -1
	for i, row := range rows {
		if IsCaptioned(row) || !isWideEnough(rows[i:], most, widest) {
			continue
		}
		if headsTable(rows[i:]) {
			if first >= 0 && isWordRow(rows[first]) && rows[first].Number+1 == row.Number &&
				!isBetterHeader(rows[i:], rows[first]) {
				return first
			}
			return i
		}
		if first < 0 {
			first = i
		}
		if body := blockUnder(rows[i:]); len(body) > 8 && !slices.ContainsFunc(body[:8], isWordRow) {
			break // a table under way has no header further down
		}
	}
	return max(first, 0)
}

// IsCaptioned recognizes a line such as "Account:;12345".
func IsCaptioned(row sheet.Row) bool {
	endsInColon := func(text string) bool { return strings.HasSuffix(text, ":") }
	return endsInColon(firstText(row.Cells)) && !endsInColon(textAt(row.Cells, len(row.Cells)-1))
}

func isWideEnough(rows []sheet.Row, most, widest int) bool {
	row, n := rows[0], Filled(rows[0].Cells)
	if 4*n >= 3*most {
		return true
	}
	// A header may leave some columns without a name, but then its rows are wider than it is.
	if 2*n < most || n < 2 || !allWords(row.Cells) || len(rows) == 1 || rows[1].Number != row.Number+1 {
		return false
	}
	return !allWords(rows[1].Cells) && Filled(rows[1].Cells) > n || len(row.Cells) == widest && 2*n > most
}

// blockUnder returns the rows between the first and the next blank row. One directly under it does not count.
func blockUnder(rows []sheet.Row) []sheet.Row {
	if len(rows) == 1 {
		return nil
	}
	return splitAtGaps(rows[1:])[0]
}

func isWordRow(row sheet.Row) bool { return Filled(row.Cells) > 1 && allWords(row.Cells) }

// headsTable reports whether the first row is words above figures, or above several rows as full as it is.
func headsTable(rows []sheet.Row) bool {
	header, body := rows[0], blockUnder(rows)
	if !allWords(header.Cells) || len(body) == 0 {
		return false
	}
	if headsFigures(header, body) {
		return !isBetterHeader(body, header)
	}
	asFull := 0
	for _, row := range body {
		if Filled(row.Cells) >= Filled(header.Cells) {
			asFull++
		}
	}
	return asFull > 2 && 4*asFull >= 3*len(body)
}

// isBetterHeader reports whether the first of the rows is the header, and the row above it only a title.
// One word among figures, such as "on request", does not make it so.
func isBetterHeader(rows []sheet.Row, above sheet.Row) bool {
	first, width := rows[0], Filled(rows[0].Cells)
	if !isWordRow(first) || width < Filled(above.Cells) {
		return false
	}
	below := describe(rows[1:], len(first.Cells))
	if below.rows > 0 && below.hasCode(first) {
		return false
	}
	return width > Filled(above.Cells) || len(below.figures) > 1
}

// HeaderTexts returns a row's cells as headers.
func HeaderTexts(row sheet.Row) []string {
	texts := make([]string, len(row.Cells))
	for i, c := range row.Cells {
		text, _ := record.Unprotect(spelling.Trim(c.Shown()))
		texts[i] = strings.Clone(spelling.Trim(text))
	}
	return texts
}

// JoinHeaders returns the headers that two rows give together. An upper text
// also stands for the blank cells to its right that have a text below them.
func JoinHeaders(upper, lower sheet.Row) []string {
	above, below := HeaderTexts(upper), HeaderTexts(lower)
	joined := make([]string, max(len(above), len(below)))
	heading, lastCovered := "", 0
	for i := range joined {
		var text string
		if i < len(below) && !lower.Cells[i].FromAbove {
			text = below[i]
		}
		if i < len(above) && above[i] != "" {
			heading = above[i]
			lastCovered = len(joined)
			if across := int(upper.Cells[i].Across); across > 0 {
				lastCovered = i + across
			}
		} else if text == "" || i > lastCovered {
			heading = ""
		}
		joined[i] = strings.TrimSpace(heading + " " + text)
		if text == "" {
			heading = ""
		}
	}
	return joined
}

// IsTwoRowHeader reports whether the first two of the rows look like one header.
func IsTwoRowHeader(rows []sheet.Row) bool {
	if len(rows) < 2 || rows[1].Number != rows[0].Number+1 || Filled(rows[0].Cells) < 2 || !isWordRow(rows[1]) {
		return false
	}
	upper, lower := rows[0].Cells, rows[1].Cells
	spans, merged := false, false
	for i := range upper {
		if !Blank(upper[i]) && textAt(upper, i+1) == "" && textAt(lower, i) != "" && textAt(lower, i+1) != "" {
			spans = true
			merged = merged || upper[i].Across > 0
		}
	}
	return spans && (merged || !IsCaptioned(rows[0]) && headsFigures(rows[1], blockUnder(rows[1:])))
}
