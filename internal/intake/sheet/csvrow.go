package sheet

import (
	"fmt"
	"strings"
)

// A rowParser splits CSV text into cells. encoding/csv will not do: it knows no
// CR line ends, changes CRLF inside a field, hides blank lines from the row
// count, and once it accepts 12" pipe it lets an open quote swallow the file.
type rowParser struct {
	delimiter string
	stops     [256]bool // the bytes that may end a bare field

	cells    []Cell
	rowLine  int // where the row in cells starts
	line     int // where the next row starts
	fields   int // in the row before
	warnings []string

	text      string
	last      bool // nothing follows text
	multiline bool // a field of this row holds a line break
}

func newRowParser(delimiter string) *rowParser {
	p := &rowParser{delimiter: delimiter, line: 1}
	p.stops['\r'], p.stops['\n'], p.stops[delimiter[0]] = true, true, true
	return p
}

// parse reads the row that text starts with into p.cells and returns its length,
// or 0 if the row may go on past the end of text.
func (p *rowParser) parse(text string, last bool) (int, error) {
	p.text, p.last, p.multiline = text, last, false
	p.cells, p.rowLine = p.cells[:0], p.line
	for column, start := 0, 0; ; column++ {
		value, end, err := p.field(start)
		if err != nil {
			return 0, err
		}
		if err := p.add(column, value); err != nil {
			return 0, err
		}
		if end+1 >= len(text) && !last { // one byte on, to see the LF after a CR
			return 0, nil
		}
		if end == len(text) || text[end] == '\r' || text[end] == '\n' {
			return p.endRow(end, column+1)
		}
		start = end + len(p.delimiter)
	}
}

func (p *rowParser) add(column int, value string) error {
	switch {
	case column >= MaxColumns:
		return tooLarge("line %d has more than %d columns", p.line, MaxColumns)
	case len(value) > MaxCellBytes:
		return tooLarge("line %d, column %s is longer than the limit of %s for a cell", p.line, ColumnName(column), byteSize(MaxCellBytes))
	case value == "":
		return nil
	}
	for len(p.cells) < column {
		p.cells = append(p.cells, Cell{})
	}
	p.cells = append(p.cells, Cell{Text: unescape(value), Kind: Text})
	return nil
}

func (p *rowParser) endRow(end, fields int) (int, error) {
	if end > MaxRowBytes {
		return 0, rowTooLong(p.line)
	}
	if p.multiline {
		p.doubt(p.text[:end])
		p.line += lineBreaks(p.text[:end])
	}
	p.line++
	p.fields = fields
	if strings.HasPrefix(p.text[end:], "\r\n") {
		return end + 2, nil
	}
	return min(end+1, len(p.text)), nil
}

// doubt warns of a row whose every line looks like a row of its own. A stray
// quote that a later 12" happens to close is valid CSV, so it cannot be refused.
func (p *rowParser) doubt(row string) {
	if len(p.warnings) > 0 || p.fields < 2 {
		return
	}
	for line := range strings.FieldsFuncSeq(row, func(r rune) bool { return r == '\r' || r == '\n' }) {
		if strings.Count(line, p.delimiter) != p.fields-1 {
			return
		}
	}
	p.warnings = append(p.warnings, fmt.Sprintf(
		"lines %d to %d are read as one row, because of a quote on line %[1]d; if they are separate rows, remove it",
		p.line, p.line+lineBreaks(row)))
}

// field returns the field at start and the position of what ends it.
func (p *rowParser) field(start int) (value string, end int, err error) {
	if open := p.skipSpaces(start); open < len(p.text) && p.text[open] == '"' {
		return p.quoted(start, open)
	}
	end = p.bareEnd(start)
	return p.text[start:end], end, nil
}

func (p *rowParser) skipSpaces(i int) int {
	for i < len(p.text) && p.text[i] == ' ' && !p.stops[' '] {
		i++
	}
	return i
}

func (p *rowParser) bareEnd(i int) int {
	for text := p.text; i < len(text); i++ {
		if c := text[i]; p.stops[c] && (c < 0x80 || strings.HasPrefix(text[i:], p.delimiter)) {
			break
		}
	}
	return i
}

func (p *rowParser) quoted(start, open int) (value string, end int, err error) {
	closing, doubled := closingQuote(p.text, open)
	if closing < 0 {
		if p.last || len(p.text)-open > 2*MaxCellBytes+2 {
			return "", 0, p.unclosed(open)
		}
		return "", len(p.text), nil
	}
	value = p.text[open+1 : closing]
	after := p.skipSpaces(closing + 1)
	if end = p.bareEnd(after); end == len(p.text) && !p.last {
		return "", end, nil
	}
	multiline := strings.IndexByte(value, '\n') >= 0 || strings.IndexByte(value, '\r') >= 0
	if end > after {
		// Either the quotes are part of the text, as in "Acme" brand, or what
		// seemed to close the field is the start of a later one.
		if multiline || strings.Contains(value, p.delimiter) || strings.Count(p.text[after:end], `"`)%2 != 0 {
			return "", 0, p.unclosed(open)
		}
		return p.text[start:end], end, nil
	}
	p.multiline = p.multiline || multiline
	if doubled {
		value = strings.ReplaceAll(value, `""`, `"`)
	}
	return value, end, nil
}

// closingQuote returns the first quote after open that is not doubled, or -1.
func closingQuote(text string, open int) (at int, doubled bool) {
	for at = open + 1; ; at += 2 {
		i := strings.IndexByte(text[at:], '"')
		if i < 0 {
			return -1, doubled
		}
		if at += i; at+1 == len(text) || text[at+1] != '"' {
			return at, doubled
		}
		doubled = true
	}
}

func (p *rowParser) unclosed(open int) error {
	line := p.line + lineBreaks(p.text[:open])
	if closing, _ := closingQuote(p.text, open); closing < 0 && !p.last {
		return tooLarge("line %d opens a quote that is not closed within the limit of %s for a cell; close it or remove it", line, byteSize(MaxCellBytes))
	}
	return fmt.Errorf(`line %d opens a quote that is never closed where a field ends; close it or remove it, and write a quote inside quotes as ""`, line)
}

func lineBreaks(text string) int {
	return strings.Count(text, "\n") + strings.Count(text, "\r") - strings.Count(text, "\r\n")
}
