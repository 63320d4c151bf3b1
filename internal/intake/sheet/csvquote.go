package sheet

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/rowstep/rowstep/internal/wording"
)

// The checks here refuse a CSV file whose quotes would be misread.

// unclosed refuses a field that starts with a quote and does not end with one.
// closing is the quote that seemed to end it, or -1.
func (p *rowParser) unclosed(open, closing int) error {
	field := p.text[open:]
	if closing >= 0 {
		field = p.text[open : closing+1]
	}
	if i := strings.Index(field, `\`+field[:1]); i >= 0 && !p.escapeStated && lineBreaks(field[:i]) == 0 {
		return p.backslashQuote(open)
	}
	line := p.line + lineBreaks(p.text[:open])
	advice := "close it or remove it, and write a quote inside quotes twice; or, if the file's quotes are all text, add " +
		wording.Option("quote", "none")
	if closing < 0 && !p.last {
		return tooLarge("cell", MaxCellBytes,
			"line %d opens a quote that is not closed within the limit of %s for a cell; %s",
			line, wording.Bytes(MaxCellBytes), advice)
	}
	return lineError(CodeUnclosedQuote, line, "opens a quote that is never closed where a field ends; "+advice)
}

func (p *rowParser) backslashQuote(at int) error {
	message := fmt.Sprintf(`writes a quote inside quotes as \%c; to read it so, add %s`,
		p.quote, wording.Option("escape", "backslash"))
	return lineError(CodeBackslashQuote, p.line+lineBreaks(p.text[:at]), message)
}

// closesNothing reports whether a whole bare field ends in a quote. After a field
// that ended in \" that is the rest of it, as in "Sign \", red".
func (p *rowParser) closesNothing(value string, end int) bool {
	return (end < len(p.text) || p.last) && value != "" && value[len(value)-1] == p.quote
}

// refuseJoinedRows refuses a row of several lines if most of them look like rows
// of their own: a stray quote that a later 12" happens to close is valid CSV.
// A writer that quotes other fields of the row, or doubles a quote, is trusted.
func (p *rowParser) refuseJoinedRows(row string) error {
	if p.quoteStated || p.usualFields < 2 || p.quotedFields != 1 || strings.Contains(row, `""`) {
		return nil
	}
	lines, likeRows := 0, 0
	// Prose has a space after a comma or a semicolon, and most files have none after a delimiter.
	prose := p.delimiter + " "
	for line := range strings.FieldsFuncSeq(row, func(r rune) bool { return r == '\r' || r == '\n' }) {
		lines++
		delimiters := strings.Count(line, p.delimiter)
		if p.delimiter != "\t" && !p.spaced {
			delimiters -= strings.Count(line, prose)
		}
		if delimiters == p.usualFields-1 {
			likeRows++
		}
	}
	if likeRows < 2 || 2*likeRows <= lines {
		return nil
	}
	last := strconv.Itoa(p.line + lineBreaks(row))
	message := fmt.Sprintf("has a quote that joins it with the lines up to %s, which look like rows of their own; "+
		"add %s if the file's quotes are all text, or %s if those lines are one row",
		last, wording.Option("quote", "none"), wording.Option("quote", "double"))
	return lineError(CodeStrayQuote, p.line, message, "last_line", last)
}
