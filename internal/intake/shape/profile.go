package shape

import (
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/intake/spelling"
)

// A Profile is what the first rows of a table have in common.
type Profile struct {
	rows   int   // that it was made from
	width  int   // of the header
	always []int // the columns that each of those rows fills
	texts  []int // those of them that hold no amounts, and the label's
	// figures are the columns of numbers or dates, and amounts those of them that a total may add up.
	figures, amounts []int
	sparse           bool // rows with a single cell are common

	// The label is a row's first cell, such as a code, a name or a date.
	label             int
	labelsHaveDigits  bool
	longestLabel      int
	mostWordsInLabels int
}

// maxAmounts bounds the cost of adding up a wide table.
const maxAmounts = 6

// NewProfile describes a table by the first rows under its header, which has that many cells.
func NewProfile(sample []sheet.Row, width int) *Profile {
	lone := 0
	for _, row := range sample {
		if Filled(row.Cells) == 1 {
			lone++
		}
	}
	sparse := width == 1 || lone > 3 && 2*lone > len(sample)
	var body []sheet.Row
	for i, row := range sample {
		if len(body) > 0 && row.Number > sample[i-1].Number+1 && (len(body) > 1 || !describe(body, width).Fits(row)) {
			break
		}
		isAside := isTotalLabel(firstText(row.Cells)) || isRule(row.Cells) || isRowCount(firstText(row.Cells), len(body))
		if (sparse || Filled(row.Cells) > 1) && !isAside {
			body = append(body, row)
		}
	}
	p := describe(body, width)
	p.sparse = sparse
	return p
}

func describe(body []sheet.Row, width int) *Profile {
	p := &Profile{rows: len(body), width: width, label: -1, labelsHaveDigits: true}
	for column := range width {
		filled, figures, amounts := countColumn(body, column)
		if filled == 0 {
			continue
		}
		if p.label < 0 {
			p.label = column
		}
		isAmounts := column != p.label && 3*amounts >= 2*filled
		if filled == len(body) {
			p.always = append(p.always, column)
		}
		if filled == len(body) && !isAmounts {
			p.texts = append(p.texts, column)
		}
		if 3*figures >= 2*filled {
			p.figures = append(p.figures, column)
		}
		if isAmounts && len(p.amounts) < maxAmounts && !holdsLongCodes(body, column) {
			p.amounts = append(p.amounts, column)
		}
	}
	p.label = max(p.label, 0)
	p.describeLabels(body)
	return p
}

func countColumn(body []sheet.Row, column int) (filled, figures, amounts int) {
	for _, row := range body {
		text := textAt(row.Cells, column)
		if text == "" {
			continue
		}
		filled++
		if isFigure(row.Cells[column]) {
			figures++
		}
		if _, ok := readAmount(text); ok {
			amounts++
		}
	}
	return filled, figures, amounts
}

// holdsLongCodes recognizes barcodes and the like, which nobody adds up.
func holdsLongCodes(body []sheet.Row, column int) bool {
	text := textAt(body[0].Cells, column)
	return len(text) >= 12 && strings.Trim(text, "0123456789") == ""
}

// describeLabels goes by the labels with digits if most have some, since the others may be notes.
func (p *Profile) describeLabels(body []sheet.Row) {
	var labels, coded []string
	for _, row := range body {
		label := textAt(row.Cells, p.label)
		if label != "" {
			labels = append(labels, label)
		}
		if hasDigit(label) {
			coded = append(coded, label)
		}
	}
	p.labelsHaveDigits = 4*len(coded) >= 3*len(labels)
	if p.labelsHaveDigits {
		labels = coded
	}
	for _, label := range labels {
		p.longestLabel = max(p.longestLabel, len(label))
		p.mostWordsInLabels = max(p.mostWordsInLabels, len(strings.Fields(label)))
	}
}

// lacks reports whether the row leaves one of the columns blank.
func lacks(cells []sheet.Cell, columns []int) bool {
	for _, column := range columns {
		if column >= len(cells) || spelling.IsBlank(cells[column].Text) {
			return true
		}
	}
	return false
}

// Fits reports whether a row has the form of the table's: the same cells filled, and figures where they have.
func (p *Profile) Fits(row sheet.Row) bool {
	beyondHeader := row.Cells[min(p.width, len(row.Cells)):]
	return !lacks(row.Cells, p.always) && !p.hasWordsForFigures(row) && Filled(beyondHeader) == 0
}

// IsData reports whether a row shows itself to be one of the table's by its figures or its label.
func (p *Profile) IsData(row sheet.Row) bool {
	hasFigure := slices.ContainsFunc(p.figures, func(column int) bool { return slices.Contains(p.always, column) })
	return p.rows > 0 && len(p.always) > 1 && p.Fits(row) && !p.hasOddLabel(row) && (hasFigure || p.hasCode(row))
}

func (p *Profile) hasWordsForFigures(row sheet.Row) bool {
	return slices.ContainsFunc(p.figures, func(column int) bool {
		return column < len(row.Cells) && isWord(row.Cells[column])
	})
}

// hasCode reports whether the row's label is a code or a date like those of the table.
func (p *Profile) hasCode(row sheet.Row) bool {
	return p.labelsHaveDigits && hasDigit(textAt(row.Cells, p.label)) && !p.hasOddLabel(row)
}

// hasOddLabel reports whether the row starts with a text that is unlike the table's labels.
func (p *Profile) hasOddLabel(row sheet.Row) bool {
	label := firstText(row.Cells)
	words := len(strings.Fields(label))
	switch {
	case textAt(row.Cells, p.label) != label: // it stands in another column
		return words > 2 && !slices.Contains(p.always, p.label) && isMarkedAsNote(label) ||
			slices.Contains(p.always, p.label) && Filled(row.Cells) == 1 && words > 2
	case isMarkedAsNote(label):
		return true
	case p.labelsHaveDigits && !hasDigit(label):
		return len(label) > 2
	case p.mostWordsInLabels == 1 && words > 2:
		return true
	}
	return words > p.mostWordsInLabels+2 || len(label) > 2*p.longestLabel+4 && !hasDigit(label)
}

var noteWords = []string{
	"note", "notes", "nb", "source", "sources", "remark", "remarks", "comment", "comments", "legend", "footnote",
	"hinweis", "hinweise", "quelle", "anmerkung", "stand", "remarque", "nota", "notas", "fuente", "fonte", "bron",
}

func isNoteWord(text string) bool {
	return slices.Contains(noteWords, strings.ToLower(strings.TrimRight(text, ": ")))
}

// isMarkedAsNote reports whether a text starts as footnotes do, or is a caption with a colon.
func isMarkedAsNote(text string) bool {
	caption, _, hasColon := strings.Cut(text, ":")
	if strings.HasSuffix(text, ":") || hasColon && isNoteWord(caption) {
		return true
	}
	return strings.Contains(text, " ") && slices.ContainsFunc(
		[]string{"*", "# ", "//", "†", "¹", "²", "©", "(1)", "[1]", "1) "},
		func(mark string) bool { return strings.HasPrefix(text, mark) })
}

// isRule reports whether a row is a line drawn with characters, or a Markdown fence.
func isRule(cells []sheet.Cell) bool {
	for i := range cells {
		if text := textAt(cells, i); text != "" && (len(text) < 3 || strings.Trim(text, "-=_+:|~`*─ ") != "") {
			return false
		}
	}
	return true
}

var rowWords = []string{"row", "rows", "record", "records", "item", "items", "line", "lines", "zeilen", "lignes"}

// isRowCount recognizes "(2 rows)" and "2 rows selected" after that many rows.
func isRowCount(text string, rows int) bool {
	number, rest, _ := strings.Cut(strings.TrimPrefix(text, "("), " ")
	count, ok := readAmount(number)
	if !ok || count.digits != uint64(rows) {
		return false
	}
	words := wordsOf(rest)
	return len(words) > 0 && slices.Contains(rowWords, words[0])
}
