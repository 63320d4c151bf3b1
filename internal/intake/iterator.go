package intake

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"time"

	"github.com/shopspring/decimal"

	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
)

// FileOfRows returns a program's rows as a file of JSON Lines, in which the nth
// row is row n. An error of rows is an error of the file's Read.
func FileOfRows(p *plan.Plan, rows iter.Seq2[map[string]any, error]) io.ReadCloser {
	f := &rowsFile{plan: p, columns: columnsByHeader(p)}
	f.next, f.stop = iter.Pull2(rows)
	return f
}

type rowsFile struct {
	plan    *plan.Plan
	columns map[string]int // by folded header
	next    func() (map[string]any, error, bool)
	stop    func()

	rows   int
	unread bytes.Buffer
	err    error // for when unread is empty
}

func (f *rowsFile) Read(p []byte) (int, error) {
	for f.err == nil && f.unread.Len() < len(p) {
		f.err = f.addRow()
	}
	if f.unread.Len() == 0 {
		return 0, f.err
	}
	return f.unread.Read(p)
}

func (f *rowsFile) Close() error {
	f.stop()
	return nil
}

func (f *rowsFile) addRow() error {
	row, err, ok := f.next()
	if !ok {
		return f.end()
	}
	if err != nil {
		return err
	}
	f.rows++
	object := make(map[string]any, len(row))
	for header, value := range row {
		object[header] = f.cell(header, value)
	}
	if err := json.NewEncoder(&f.unread).Encode(object); err != nil {
		return fmt.Errorf("row %d: %w", f.rows, err)
	}
	return nil
}

// end makes a file without rows one that has only a header, which JSON Lines cannot express.
func (f *rowsFile) end() error {
	if f.rows > 0 {
		return io.EOF
	}
	var header []string
	for i := range f.plan.Columns {
		if c := &f.plan.Columns[i]; c.Wide != nil {
			header = append(header, c.Wide.SampleHeaders()...)
		} else if !c.Computed() {
			header = append(header, c.Title)
		}
	}
	if err := csv.NewWriter(&f.unread).WriteAll([][]string{header}); err != nil {
		return err
	}
	return io.EOF
}

// cell returns a value in the form whose JSON is read as that value.
func (f *rowsFile) cell(header string, value any) any {
	switch v := value.(type) {
	case string:
		return record.Protect(v)
	case decimal.Decimal:
		return json.Number(v.String())
	case time.Time:
		if v.IsZero() {
			return nil
		}
		if column, ok := f.columns[plan.FoldHeader(header)]; ok && f.plan.Columns[column].Type == record.Date {
			return v.Format(time.DateOnly)
		}
	case *decimal.Decimal:
		if v != nil {
			return f.cell(header, *v)
		}
	case *time.Time:
		if v != nil {
			return f.cell(header, *v)
		}
	}
	return value
}
