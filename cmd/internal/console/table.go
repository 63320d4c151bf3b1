package console

import (
	"fmt"
	"io"
	"strings"

	"github.com/mattn/go-runewidth"
)

// Table is rows of cells to be printed in columns.
type Table [][]string

// Add appends a row.
func (t *Table) Add(cells ...string) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		row[i] = Safe(cell)
	}
	*t = append(*t, row)
}

// AddIf appends a label and its value, unless the value is empty.
func (t *Table) AddIf(label, value string) {
	if value != "" {
		t.Add(label, value)
	}
}

// AddLines appends a label and its text, with a row for each line.
func (t *Table) AddLines(label, text string) {
	for line := range strings.SplitSeq(strings.TrimSpace(text), "\n") {
		t.Add(label, strings.ReplaceAll(line, "\t", "  "))
		label = ""
	}
}

// Print aligns the columns by their width on screen, which text/tabwriter gets
// wrong for East Asian text.
func (t Table) Print(w io.Writer) {
	widths := map[int]int{}
	for _, row := range t {
		for i, cell := range row {
			widths[i] = max(widths[i], runewidth.StringWidth(cell))
		}
	}
	for _, row := range t {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString(runewidth.FillRight(cell, widths[i]+2))
		}
		fmt.Fprintln(w, strings.TrimRight(line.String(), " "))
	}
}
