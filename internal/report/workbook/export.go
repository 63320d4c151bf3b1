package workbook

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/wording"
)

// Rows emits stored records, each as values in canonical form in the order of the importer's columns.
type Rows func(emit func(values []string) error) error

// spreads reports whether a column's value takes several headers.
func spreads(c *plan.Column) bool { return c.Wide != nil || c.Rest }

// spreadHeaders has the headers that the values of such columns need, by the
// column's index and in the order in which they first occur.
type spreadHeaders map[int][]string

// A spool holds an export's rows in a temporary file, since the header cannot be
// written before the last row has shown which headers there are.
type spool struct {
	file    *os.File
	headers spreadHeaders
}

func newSpool(p *plan.Plan, rows Rows) (*spool, error) {
	file, err := os.CreateTemp("", "rowstep-export-")
	if err != nil {
		return nil, err
	}
	_ = os.Remove(file.Name()) // at once where the system allows it, so that a killed process leaves nothing
	s := &spool{file: file, headers: spreadHeaders{}}
	buffered := bufio.NewWriter(file)
	encoder := json.NewEncoder(buffered)
	seen := map[string]bool{}
	err = rows(func(values []string) error {
		for i := range p.Columns {
			if spreads(&p.Columns[i]) {
				s.noteHeaders(i, p.Columns[i].Spread(values[i]), seen)
			}
		}
		return encoder.Encode(values)
	})
	if err == nil {
		err = buffered.Flush()
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *spool) noteHeaders(column int, cells []plan.HeadedCell, seen map[string]bool) {
	for _, c := range cells {
		if !seen[c.Header] {
			seen[c.Header] = true
			s.headers[column] = append(s.headers[column], c.Header)
		}
	}
}

func (s *spool) rows(emit func(values []string) error) error {
	if _, err := s.file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	decoder := json.NewDecoder(s.file)
	for {
		var values []string
		err := decoder.Decode(&values)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = emit(values)
		}
		if err != nil {
			return err
		}
	}
}

func (s *spool) close() {
	_ = s.file.Close()
	_ = os.Remove(s.file.Name())
}

// export adds the stored records to a table that has the template's columns.
func export(ctx context.Context, add table, p *plan.Plan, columns []templateColumn, rows Rows) error {
	places := map[string]int{}
	for i, c := range columns {
		if spreads(c.of) {
			places[c.header] = i
		}
	}
	cells := make([]cell, len(columns))
	return rows(func(values []string) error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		clear(cells)
		for i, c := range columns {
			if !spreads(c.of) {
				cells[i] = valueCell(c.typ, c.of.Separator, values[c.index])
			}
		}
		for i := range p.Columns {
			if !spreads(&p.Columns[i]) {
				continue
			}
			for _, spread := range p.Columns[i].Spread(values[i]) {
				place := places[spread.Header]
				if cells[place].text != "" {
					return fmt.Errorf("the export has a record with two values for the header %s", wording.Quote(spread.Header))
				}
				cells[place] = valueCell(columns[place].typ, "", spread.Text)
			}
		}
		return add(cells)
	})
}

func hasSpreadColumn(p *plan.Plan) bool {
	return slices.ContainsFunc(p.Columns, func(c plan.Column) bool { return spreads(&c) })
}
