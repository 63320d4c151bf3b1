package intake

import (
	"fmt"
	"strconv"

	"github.com/rowstep/rowstep/internal/intake/shape"
	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/wording"
)

// overflowHeader stands in results above the cells that a line of a CSV file had
// too many. They fail their row until they are gone, so that it cannot be
// imported with its values in the wrong columns.
const overflowHeader = "(extra cells)"

// lineWidths judges the lines of a CSV file by their number of fields. A stray
// or missing separator shifts a line's values, and nothing else shows it.
type lineWidths struct {
	sheet     *sheet.Sheet
	headerRow int
	ragged    bool // Options.RaggedLines

	named    int // the fields up to the last that has a header or a column
	fillable int // those that may hold a value
	most     int // those that a line may have, empty ones too

	counted, inFull bool // whether the file's lines write out their empty ends, once that is known
}

func newLineWidths(h *header) *lineWidths {
	w := &lineWidths{sheet: h.opening.sheet, headerRow: h.row, ragged: h.mapping.opts.RaggedLines}
	for i, column := range h.columns {
		if column != unknown || h.texts[i] != "" {
			w.named = i + 1
		}
	}
	counts, usual := map[int]int{}, 0
	for _, row := range h.sample() {
		counts[row.Fields]++
		if lead := counts[row.Fields] - counts[usual]; lead > 0 || lead == 0 && row.Fields < usual {
			usual = row.Fields
		}
	}
	if h.at < 0 {
		w.fillable = max(usual, w.named)
		w.named = min(usual, w.named)
	} else {
		w.fillable = max(len(h.texts), h.opening.rows[h.at].Fields)
	}
	switch {
	case w.ragged:
		w.most = sheet.MaxColumns
	case counts[w.fillable] > 0:
		w.most = w.fillable
	default: // every line ends in a separator, which the header lacks
		w.most = max(usual, w.fillable)
	}
	if h.at >= 0 && !w.ragged && w.fillable == w.named+1 && !isAlwaysFilled(h.sample(), w.named) {
		w.fillable = w.named // the header, too, only ends in a separator
	}
	return w
}

func isAlwaysFilled(rows []sheet.Row, cell int) bool {
	for _, row := range rows {
		if cell >= len(row.Cells) || shape.Blank(row.Cells[cell]) {
			return false
		}
	}
	return true
}

// check returns the problem of a line that is too long or too short, or nil.
func (w *lineWidths) check(row *sheet.Row) *record.Problem {
	switch {
	case row.Fields > w.most, len(row.Cells) > w.fillable && shape.Filled(row.Cells[w.fillable:]) > 0:
		return w.tooLong(row)
	case row.Fields < w.named && !w.ragged && w.writtenInFull():
		return w.tooShort(row)
	}
	return nil
}

func (w *lineWidths) facts(code wording.Code, row *sheet.Row, expected int) wording.Facts {
	return code.With("cells", strconv.Itoa(row.Fields), "expected", strconv.Itoa(expected))
}

func (w *lineWidths) tooLong(row *sheet.Row) *record.Problem {
	alternative := "or check " + wording.Option("delimiter", "")
	if shape.Filled(row.Cells[min(w.most, len(row.Cells)):]) == 0 {
		alternative = "if the line is right, add " + wording.Option("ragged_lines", "")
	}
	p := formProblem(w.facts(CodeTooManyCells, row, w.fillable), "the row has more cells than the header", fmt.Sprintf(
		"the row has %d cells, but the header has %d; a value that holds a %q needs quotes around it (%s)",
		row.Fields, w.fillable, string(w.sheet.Delimiter), alternative))
	p.Cell = min(w.fillable, len(row.Cells)-1)
	return p
}

func (w *lineWidths) tooShort(row *sheet.Row) *record.Problem {
	suspicion := "a value is missing, or one that holds a line break needs quotes around it"
	if row.Unterminated {
		suspicion = "the file seems to be cut off"
	}
	return formProblem(w.facts(CodeTooFewCells, row, w.named), "the row has fewer cells than the others", fmt.Sprintf(
		"the row has %s, but the other lines have all %d; %s (if the line is right, add %s)",
		wording.Count(row.Fields, "cell"), w.named, suspicion, wording.Option("ragged_lines", "")))
}

// writtenInFull tells a file with broken lines from one whose lines leave off
// their empty ends. It reads ahead once, at the first short line.
func (w *lineWidths) writtenInFull() bool {
	if !w.counted {
		w.counted = true
		w.inFull = w.countLines().inFull()
	}
	return w.inFull
}

type lineCounts struct {
	full, padded int // lines with all fields, and those of them that end in an empty one
	short        int
	halves       int // short lines that make a full one with their neighbour
	cutOff       bool
}

func (w *lineWidths) countLines() (n lineCounts) {
	const enough = 50
	lastFields := 0 // of the line before, if it was short
	for row, err := range w.sheet.Rows() {
		switch {
		case err != nil || max(n.short, n.padded) >= enough:
			return n
		case row.Number <= w.headerRow:
		case row.Fields >= w.named:
			n.full++
			if len(row.Cells) < row.Fields {
				n.padded++
			}
			lastFields = 0
		case lastFields+row.Fields == w.named+1:
			n.short++
			n.halves += 2
			lastFields = 0
		default:
			n.short++
			n.cutOff = row.Unterminated
			lastFields = row.Fields
		}
	}
	return n
}

func (n lineCounts) inFull() bool {
	const many = 10
	unexplained := n.short - n.halves
	switch {
	case n.padded > 0 && 4*n.padded >= n.short:
		return true
	case unexplained == 0:
		return n.full >= n.halves
	}
	return unexplained == 1 && (n.full >= many || n.full > 0 && n.cutOff)
}
