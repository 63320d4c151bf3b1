package sqlrun

import (
	"fmt"

	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/wording"
)

// manyRecords is how many records must all leave a column blank for that to look like a
// column that was not filled in, rather than one to be emptied.
const manyRecords = 10

// guardBlankColumn rejects a member that would lose something to a column that no record fills.
func (c *chunk) guardBlankColumn(m *member, cells []*source, loss string) {
	for _, s := range cells {
		if s.ref.Column >= 0 && c.leftBlank(s.ref.Column) {
			message := fmt.Sprintf("%s is blank in every row, which %s; if that is meant, give %s, "+
				"and to leave the column out, %s", s.title, loss, wording.Option("set", s.cell+"="),
				wording.Option("map", c.headerOf(s.ref.Column)+"=-"))
			r := rejection(codeBlankColumn, message, "column", s.title)
			r.Column = s.cell
			m.reject(r)
		}
	}
}

func (c *chunk) headerOf(column int) string {
	if stored := storedColumn(c.Import, column); stored != nil && stored.Cell >= 0 {
		return c.Import.Layout.Headers[stored.Cell]
	}
	return c.Import.Plan.Columns[column].Title
}

func (c *chunk) leftBlank(column int) bool {
	stored := storedColumn(c.Import, column)
	if stored == nil || !stored.Blank || stored.Set || stored.Derived {
		return false
	}
	if c.recordsSeen == 0 {
		c.recordsSeen = countRecords(c.Item, manyRecords)
	}
	return c.recordsSeen >= manyRecords
}

// countRecords counts the file's records up to a limit, which it also returns if they cannot be read.
func countRecords(it *plan.Item, limit int) int {
	count := 0
	for r, err := range it.File {
		if err != nil {
			return limit
		}
		count = r.Index + 1
		if count >= limit {
			break
		}
	}
	return count
}
