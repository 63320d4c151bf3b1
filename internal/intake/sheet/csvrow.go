package sheet

import "strings"

// A rowParser splits CSV text into cells. encoding/csv will not do: it knows no
// CR line ends, changes CRLF inside a field, hides blank lines from the row
// count, and once it accepts 12" pipe it lets an open quote swallow the file.
type rowParser struct {
	dialect
	stops [256]bool // the bytes that may end a bare field, or escape what would

	// The row that was read last.
	cells        []Cell
	fields       int
	unterminated bool
	rowLine      int // where it starts

	line        int  // where the next row starts
	usualFields int  // in the last row that had several
	spaced      bool // the first such row has a space after each delimiter

	// The row that is being read.
	text           string
	last           bool // nothing follows text
	multiline      bool // a field holds a line break
	quotedFields   int
	afterBackslash bool // a quoted field has ended in a backslash
}

func newRowParser(d dialect) *rowParser {
	p := &rowParser{dialect: d, line: 1}
	p.stops['\\'] = d.backslash
	for _, c := range []byte{'\r', '\n', d.delimiter[0]} {
		p.stops[c] = true
	}
	return p
}

// parse reads the row that text starts with into p.cells and returns its length,
// or 0 if the row may go on past the end of text.
func (p *rowParser) parse(text string, last bool) (int, error) {
	p.text = text
	p.last = last
	p.multiline = false
	p.quotedFields = 0
	p.afterBackslash = false
	p.cells = p.cells[:0]
	p.rowLine = p.line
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
		return lineTooWide(p.line)
	case len(value) > MaxCellBytes:
		return cellTooLong(p.line, column)
	case value == "":
		return nil
	}
	for len(p.cells) <= column {
		p.cells = append(p.cells, Cell{})
	}
	cell := &p.cells[column] // filled in place, which is much faster than a copy
	cell.Text = unescape(value)
	cell.Kind = Text
	return nil
}

func (p *rowParser) endRow(end, fields int) (int, error) {
	if end > MaxRowBytes {
		return 0, lineTooLong(p.line)
	}
	if p.multiline {
		if err := p.refuseJoinedRows(p.text[:end]); err != nil {
			return 0, err
		}
		p.line += lineBreaks(p.text[:end])
	}
	p.line++
	p.fields = fields
	if fields > 1 && p.usualFields == 0 {
		p.spaced = strings.Count(p.text[:end], p.delimiter+" ") >= fields-1
	}
	if fields > 1 {
		p.usualFields = fields
	}
	p.unterminated = end == len(p.text)
	if strings.HasPrefix(p.text[end:], "\r\n") {
		return end + 2, nil
	}
	return min(end+1, len(p.text)), nil
}

// field returns the field at start and the position of what ends it.
func (p *rowParser) field(start int) (value string, end int, err error) {
	if open := p.skipSpaces(start); open < len(p.text) && p.text[open] == p.quote && p.quote != noQuote {
		return p.quoted(start, open)
	}
	end = p.bareEnd(start)
	value = p.text[start:end]
	switch {
	case p.backslash:
		return p.decode(value, false), end, nil
	case p.afterBackslash && p.closesNothing(value, end):
		return "", 0, p.backslashQuote(start)
	default:
		return value, end, nil
	}
}

func (p *rowParser) skipSpaces(i int) int {
	for i < len(p.text) && p.text[i] == ' ' && !p.stops[' '] {
		i++
	}
	return i
}

func (p *rowParser) bareEnd(i int) int {
	for ; ; i++ {
		i = p.nextStop(i)
		switch {
		case i == len(p.text):
			return i
		case p.text[i] == '\\' && p.backslash:
			i += escapedLength(p.text[i+1:])
		case p.text[i] < 0x80 || strings.HasPrefix(p.text[i:], p.delimiter):
			return i
		}
	}
}

func (p *rowParser) nextStop(from int) int {
	rest := p.text[from:]
	for i := range len(rest) {
		if p.stops[rest[i]] {
			return from + i
		}
	}
	return len(p.text)
}

// escapedLength returns how many bytes of text a backslash before it escapes.
func escapedLength(text string) int {
	if strings.HasPrefix(text, "\r\n") {
		return 2
	}
	return min(len(text), 1)
}

func (p *rowParser) quoted(start, open int) (value string, end int, err error) {
	closing, escaped := p.closingQuote(open)
	if closing < 0 {
		if p.last || len(p.text)-open > 2*MaxCellBytes+2 {
			return "", 0, p.unclosed(open, closing)
		}
		return "", len(p.text), nil
	}
	value = p.text[open+1 : closing]
	after := p.skipSpaces(closing + 1)
	end = p.bareEnd(after)
	if end == len(p.text) && !p.last {
		return "", end, nil
	}
	multiline := strings.IndexByte(value, '\n') >= 0 || strings.IndexByte(value, '\r') >= 0
	endsInBackslash := !p.escapeStated && p.text[closing-1] == '\\'
	if end > after {
		// Either the quotes are part of the text, as in "Acme" brand, or what
		// seemed to close the field is the start of a later one.
		unpaired := strings.Count(p.text[after:end], p.text[open:open+1])%2 != 0
		if multiline || unpaired || endsInBackslash || strings.Contains(value, p.delimiter) {
			return "", 0, p.unclosed(open, closing)
		}
		return p.text[start:end], end, nil
	}
	p.quotedFields++
	p.multiline = p.multiline || multiline
	p.afterBackslash = p.afterBackslash || endsInBackslash
	if escaped {
		value = p.decode(value, true)
	}
	return value, end, nil
}

// closingQuote returns the quote that ends the field, or -1, and whether the field needs decoding.
func (p *rowParser) closingQuote(open int) (at int, escaped bool) {
	if !p.backslash {
		return closingQuote(p.text, open, p.quote)
	}
	for at = open + 1; at < len(p.text); at++ {
		switch c := p.text[at]; {
		case c == '\\' || c == p.quote && at+1 < len(p.text) && p.text[at+1] == p.quote:
			at++
		case c == p.quote:
			return at, true
		}
	}
	return -1, false
}

// closingQuote returns the first quote after open that is not doubled, or -1.
func closingQuote(text string, open int, quote byte) (at int, doubled bool) {
	for at = open + 1; ; at += 2 {
		i := strings.IndexByte(text[at:], quote)
		if i < 0 {
			return -1, doubled
		}
		at += i
		if at+1 == len(text) || text[at+1] != quote {
			return at, doubled
		}
		doubled = true
	}
}

// decode undoes the escaping of a field. A backslash before a character that
// needs none is text, as in C:\temp and \N.
func (p *rowParser) decode(value string, quoted bool) string {
	if !p.backslash {
		quote := string(rune(p.quote))
		return strings.ReplaceAll(value, quote+quote, quote)
	}
	var text strings.Builder
	for i := 0; i < len(value); i++ {
		c, rest := value[i], value[i+1:]
		escapes := c == '\\' && (strings.IndexAny(rest[:min(len(rest), 1)], "\\\"'\r\n") == 0 ||
			strings.HasPrefix(rest, p.delimiter))
		if escapes || quoted && c == p.quote && rest != "" {
			i++
		}
		p.multiline = p.multiline || value[i] == '\n' || value[i] == '\r'
		text.WriteByte(value[i])
	}
	return text.String()
}
