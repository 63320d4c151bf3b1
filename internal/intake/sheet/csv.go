package sheet

import (
	"cmp"
	"io"
	"strings"
	"unicode/utf8"
)

// A dialect is how a CSV file sets its fields apart.
type dialect struct {
	delimiter string // "" until it is found
	quote     byte
	backslash bool // it escapes the character after it

	// What the user has stated is not doubted.
	quoteStated, escapeStated bool
}

const noQuote = 0

var (
	delimiterNames = map[string]string{"tab": "\t", `\t`: "\t", "semicolon": ";", "comma": ",", "pipe": "|"}
	quoteNames     = map[string]byte{"": '"', "double": '"', `"`: '"', "single": '\'', "'": '\'', "none": noQuote}
	escapeNames    = map[string]bool{"": false, "none": false, "backslash": true, `\`: true}
)

func parseDialect(opts Options) (dialect, error) {
	d := dialect{quoteStated: opts.Quote != "", escapeStated: opts.Escape != ""}
	var known bool
	d.quote, known = quoteNames[strings.ToLower(opts.Quote)]
	if !known {
		return d, invalidOption("quote", opts.Quote, "is not double, single or none")
	}
	d.backslash, known = escapeNames[strings.ToLower(opts.Escape)]
	if !known {
		return d, invalidOption("escape", opts.Escape, "is not backslash or none")
	}
	d.delimiter = cmp.Or(delimiterNames[strings.ToLower(opts.Delimiter)], opts.Delimiter)
	taken := strings.ContainsAny(d.delimiter, "\"\r\n\x00") || d.delimiter == string(rune(d.quote)) ||
		d.backslash && d.delimiter == `\`
	if taken || utf8.RuneCountInString(d.delimiter) > 1 || !utf8.ValidString(d.delimiter) {
		return d, invalidOption("delimiter", opts.Delimiter,
			"cannot separate fields; give one character, or tab, comma, semicolon or pipe")
	}
	return d, nil
}

type csvFile struct {
	textFile
	dialect dialect
	skip    int // the length of a sep= line
}

// newCSVSheet takes the text that the file starts with. The options must be valid.
func newCSVSheet(text textFile, sample string, opts Options) *Sheet {
	f := &csvFile{textFile: text}
	f.dialect, _ = parseDialect(opts)
	if m := sepLine.FindStringSubmatch(sample); m != nil {
		f.dialect.delimiter = cmp.Or(f.dialect.delimiter, m[1])
		f.skip = len(m[0])
	}
	if f.dialect.delimiter == "" {
		f.dialect.delimiter = findDelimiter(sample, f.dialect)
	}
	delimiter, _ := utf8.DecodeRuneInString(f.dialect.delimiter)
	return &Sheet{Delimiter: delimiter, scan: f.scan}
}

func (f *csvFile) scan(yield func(Row) bool) error {
	in := window{r: f.reader()}
	p := newRowParser(f.dialect)
	if f.skip > 0 {
		if _, err := io.CopyN(io.Discard, in.r, int64(f.skip)); err != nil {
			return err
		}
		p.line++
	}
	for number := 1; in.text != "" || !in.last; {
		n, err := p.parse(in.text, in.last)
		if err == nil && n == 0 {
			if err := in.extend(p.line); err != nil {
				return err
			}
			continue
		}
		if err := f.checkText(in.text[:n], p.rowLine); err != nil {
			return err
		}
		if err != nil {
			return err
		}
		if number > MaxRows {
			return tooManyLines()
		}
		row := Row{Number: number, Cells: p.cells, Fields: p.fields, Unterminated: p.unterminated}
		if len(row.Cells) > 0 && !yield(row) {
			return nil
		}
		in.text = in.text[n:]
		number++
	}
	return nil
}
