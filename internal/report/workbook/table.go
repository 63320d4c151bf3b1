package workbook

import (
	"bufio"
	"io"
	"strings"

	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/record"
)

// A column is one column of a table.
type column struct {
	header string
	typ    record.Type // decides the format of its cells in a workbook; "" for none
	role   role        // of the header
	wraps  bool        // it holds sentences
}

// A table takes rows under a header that it has written. It keeps no reference to cells.
//
// It is no interface for the sake of programs that use reflection, as html/template
// does: the linker keeps every method of the types that an interface's value can
// reach, and excelize's would bring in its formula engine.
type table func(cells []cell) error

// writeCSV writes the rows that fill adds as UTF-8, with the byte order mark by
// which Excel knows it.
func writeCSV(w io.Writer, columns []column, fill func(table) error) error {
	t := &csvTable{w: bufio.NewWriterSize(w, 64<<10), line: []byte("\ufeff")}
	header := make([]cell, len(columns))
	for i, c := range columns {
		header[i].text = c.header
	}
	if err := t.add(header); err != nil {
		return err
	}
	if err := fill(t.add); err != nil {
		return err
	}
	return t.w.Flush()
}

// A csvTable does its own quoting: encoding/csv changes line ends inside a field,
// and leaves bare the semicolons that would put the delimiter in doubt.
type csvTable struct {
	w    *bufio.Writer
	line []byte
}

func (t *csvTable) add(cells []cell) error {
	for i, c := range cells {
		if i > 0 {
			t.line = append(t.line, ',')
		}
		text := sheet.Escape(strings.ToValidUTF8(c.spelled(), "\uFFFD"))
		if strings.ContainsAny(text, sheet.Delimiters+"\"\r\n") {
			text = `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
		}
		t.line = append(t.line, text...)
	}
	_, err := t.w.Write(append(t.line, "\r\n"...))
	t.line = t.line[:0]
	return err
}
