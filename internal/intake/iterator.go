package intake

import (
	"bytes"
	"encoding"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"reflect"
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
		object[header], err = f.cell(header, reflect.ValueOf(value))
		if err != nil {
			return fmt.Errorf("row %d, %s: %w", f.rows, header, err)
		}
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
func (f *rowsFile) cell(header string, value reflect.Value) (any, error) {
	plain, err := plainForm(value)
	switch v := plain.(type) {
	case string:
		return record.Protect(v), err
	case time.Time:
		column, known := f.columns[plan.FoldHeader(header)]
		if known && f.plan.Columns[column].Type == record.Date {
			return v.Format(time.DateOnly), nil
		}
	}
	return plain, err
}

// plainForm returns a value without its pointers, and one of a program's own type as its text.
func plainForm(value reflect.Value) (plain any, err error) {
	for value.Kind() == reflect.Pointer || value.Kind() == reflect.Interface {
		value = value.Elem()
	}
	if !value.IsValid() {
		return plain, nil
	}
	pointer := reflect.New(value.Type()) // it has the methods of both receivers
	pointer.Elem().Set(value)
	switch v := pointer.Interface().(type) {
	case *decimal.Decimal:
		return json.Number(v.String()), nil
	case *time.Time:
		if !v.IsZero() {
			plain = *v
		}
		return plain, nil
	case encoding.TextMarshaler:
		text, err := v.MarshalText()
		return string(text), err
	case encoding.TextUnmarshaler:
		if value.Kind() != reflect.String {
			return nil, fmt.Errorf("%s has UnmarshalText but no MarshalText; add that, or give the value as text", value.Type())
		}
	case json.Marshaler, *json.Number, *[]byte:
		return v, nil
	}
	switch value.Kind() {
	case reflect.String:
		return value.String(), nil
	case reflect.Slice:
		return plainElements(value)
	default:
		return value.Interface(), nil
	}
}

func plainElements(list reflect.Value) (elements []any, err error) {
	elements = make([]any, list.Len())
	for i := range elements {
		elements[i], err = plainForm(list.Index(i))
		if err != nil {
			return nil, err
		}
	}
	return elements, nil
}
