package sheet

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// blockSize is how much text becomes one string, of which the cells are slices.
const blockSize = 64 << 10

// findEncoding gives Nop for UTF-8, whose decoder would paper over bad bytes.
func findEncoding(name string) (encoding.Encoding, error) {
	e, err := htmlindex.Get(cmp.Or(name, "utf-8"))
	if err != nil || e == encoding.Replacement {
		return nil, fmt.Errorf("--encoding %q is not known; use a name such as windows-1252, iso-8859-2, shift_jis or utf-16le", name)
	}
	if e == unicode.UTF8 {
		return encoding.Nop, nil
	}
	return e, nil
}

type csvFile struct {
	r         io.ReaderAt
	size      int64
	encoding  encoding.Encoding
	delimiter string
	skip      int // the length of a sep= line
}

func openCSV(r io.ReaderAt, size int64, opts Options) (*File, error) {
	f := &csvFile{r: r, size: size}
	f.encoding, _ = findEncoding(opts.Encoding)
	f.delimiter, _ = parseDelimiter(opts.Delimiter)

	head, err := io.ReadAll(io.LimitReader(f.text(), 4*blockSize))
	if err != nil {
		return nil, err
	}
	sample := string(head)
	if err := refuseMarkup(sample); err != nil {
		return nil, err
	}
	if i := strings.IndexAny(sample, "\x00\r\n"); i >= 0 && sample[i] == 0 {
		return nil, errors.New("this is neither a workbook nor UTF-8 text; save it as .xlsx or CSV, or if it is UTF-16, add --encoding utf-16le")
	}
	if m := sepLine.FindStringSubmatch(sample); m != nil {
		f.delimiter, f.skip = cmp.Or(f.delimiter, m[1]), len(m[0])
	}
	if f.delimiter == "" {
		f.delimiter = findDelimiter(sample)
	}

	s := &Sheet{}
	s.Delimiter, _ = utf8.DecodeRuneInString(f.delimiter)
	s.scan = func(yield func(Row) bool) error { return f.scan(s, yield) }
	return &File{Sheets: []*Sheet{s}}, nil
}

func (f *csvFile) text() io.Reader {
	raw := bufio.NewReaderSize(io.NewSectionReader(f.r, 0, f.size), blockSize)
	return transform.NewReader(raw, unicode.BOMOverride(f.encoding.NewDecoder()))
}

func (f *csvFile) scan(s *Sheet, yield func(Row) bool) error {
	in := blocks{r: f.text()}
	p := newRowParser(f.delimiter)
	if f.skip > 0 {
		if _, err := io.CopyN(io.Discard, in.r, int64(f.skip)); err != nil {
			return err
		}
		p.line++
	}
	for number := 1; in.text != "" || !in.last; {
		n, err := p.parse(in.text, in.last)
		if err == nil && n == 0 {
			if err = in.extend(p.line); err == nil {
				continue
			}
		}
		if err = cmp.Or(f.checkText(in.text[:n], p.rowLine), err); err != nil {
			return err
		}
		if number > MaxRows {
			return tooLarge("the file has more than %d rows; split it into several files", MaxRows)
		}
		if len(p.cells) > 0 && !yield(Row{number, p.cells, p.fields}) {
			return nil
		}
		in.text = in.text[n:]
		number++
	}
	s.Warnings = p.warnings
	return nil
}

// checkText refuses a row that the file's encoding cannot account for.
func (f *csvFile) checkText(row string, line int) error {
	if f.encoding == encoding.Nop && utf8.ValidString(row) {
		return nil
	}
	for i, r := range row {
		if r != utf8.RuneError {
			continue
		}
		if f.encoding != encoding.Nop {
			name, _ := htmlindex.Name(f.encoding)
			return fmt.Errorf("line %d is not %s text; name another --encoding, or save the file as CSV UTF-8", line+lineBreaks(row[:i]), name)
		}
		if !strings.HasPrefix(row[i:], string(utf8.RuneError)) {
			return fmt.Errorf("line %d is not UTF-8 text; save the file as CSV UTF-8, or name its encoding, such as --encoding windows-1252", line+lineBreaks(row[:i]))
		}
	}
	return nil
}

// blocks is a window on a text.
type blocks struct {
	r    io.Reader
	buf  []byte
	text string // read and not yet parsed
	last bool   // nothing follows text
}

// extend at least doubles the window, so that a long row is parsed few times.
func (b *blocks) extend(line int) error {
	kept := len(b.text)
	if kept > MaxRowBytes {
		return rowTooLong(line)
	}
	size := kept + max(kept, blockSize)
	b.buf = slices.Grow(append(b.buf[:0], b.text...), size-kept)[:size]
	n, err := fill(b.r, b.buf[kept:])
	b.text = string(b.buf[:kept+n])
	if b.last = errors.Is(err, io.EOF); b.last {
		return nil
	}
	return err
}

// fill is io.ReadFull, except that the reader's error comes back as it is: an
// io.ErrUnexpectedEOF from below must not pass for the end of the file.
func fill(r io.Reader, buf []byte) (n int, err error) {
	for n < len(buf) && err == nil {
		var more int
		more, err = r.Read(buf[n:])
		n += more
	}
	return n, err
}

func rowTooLong(line int) error {
	return tooLarge("line %d is longer than the limit of %s for a row", line, byteSize(MaxRowBytes))
}
