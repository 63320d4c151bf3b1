package record

import "fmt"

// Detail says how much of a page to decode.
type Detail int

// The levels of detail.
const (
	ValuesOnly Detail = iota // what steps need
	WithCells                // also Row.Cells and Row.Problems
)

// DecodePage returns the records of the page with that number. They share
// memory with each other, but not with data. It is safe for concurrent use.
func DecodePage(data []byte, page int, layout *Layout, detail Detail) ([]Record, error) {
	var values, notes section
	if err := unseal(data, pageVersion, &values, &notes); err != nil {
		return nil, fmt.Errorf("page %d: %w", page, err)
	}
	records, rows, ok := readValues(values.open(), page*PageSize, len(layout.Columns))
	if ok && detail == WithCells {
		ok = assumeCells(rows, layout) && readNotes(notes.open(), rows)
	}
	if !ok {
		return nil, fmt.Errorf("page %d: %w", page, errDamaged)
	}
	return records, nil
}

func readValues(r *reader, firstIndex, columns int) (records []Record, rows []Row, ok bool) {
	recordCount, rowCount := r.number(PageSize), r.count()
	if r.number(columns) != columns || rowCount > len(r.rest)/(columns+1) {
		return nil, nil, false
	}
	records, rows = make([]Record, recordCount), make([]Row, rowCount)
	values, unread, number := make([]string, rowCount*columns), rows, 0
	for i := range records {
		n := r.number(len(unread))
		if n == 0 {
			return nil, nil, false
		}
		records[i], unread = Record{firstIndex + i, unread[:n:n]}, unread[n:]
		for j := range n {
			row := &records[i].Rows[j]
			number += r.delta()
			row.Number, row.Values, values = number, values[:columns:columns], values[columns:]
			for c := range row.Values {
				// Nearly every length is one byte.
				if rest := r.rest; rest != "" && rest[0] < 0x80 && int(rest[0]) < len(rest) {
					end := 1 + int(rest[0])
					row.Values[c], r.rest = rest[1:end], rest[end:]
				} else {
					row.Values[c] = r.text()
				}
			}
		}
	}
	return records, rows, !r.damaged && r.rest == "" && len(unread) == 0
}

func assumeCells(rows []Row, layout *Layout) (ok bool) {
	width := len(layout.Headers)
	cells := make([]string, len(rows)*width)
	for i := range rows {
		row := &rows[i]
		row.Cells, cells = cells[:width:width], cells[width:]
		for j := range layout.Columns {
			if c := &layout.Columns[j]; c.Cell >= width {
				return false
			} else if c.Cell >= 0 {
				row.Cells[c.Cell] = c.spell(row.Values[j])
			}
		}
	}
	return true
}

func readNotes(r *reader, rows []Row) (ok bool) {
	for at := 0; r.rest != ""; {
		if at += r.number(len(rows) - 1 - at); r.damaged {
			return false
		}
		row := &rows[at]
		for range r.count() {
			cell, text := r.number(len(row.Cells)-1), r.text()
			if r.damaged {
				return false
			}
			row.Cells[cell] = text
		}
		for n := r.count(); n > 0 && !r.damaged; n-- {
			row.Problems = append(row.Problems, Problem{r.number(len(row.Cells)) - 1, r.text(), r.text()})
		}
	}
	return !r.damaged
}
