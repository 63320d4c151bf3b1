package sheet

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/rowstep/rowstep/internal/wording"
)

// blockSize is how much text becomes one string, of which the cells are slices.
const blockSize = 64 << 10

// findEncoding gives Nop for UTF-8, whose decoder would paper over bad bytes.
func findEncoding(name string) (encoding.Encoding, error) {
	e, err := htmlindex.Get(cmp.Or(name, "utf-8"))
	if err != nil || e == encoding.Replacement {
		return nil, invalidOption("encoding", name,
			"names no known encoding; use a name such as windows-1252, iso-8859-2, shift_jis or utf-16le")
	}
	if e == unicode.UTF8 {
		return encoding.Nop, nil
	}
	return e, nil
}

// A textFile is a file of CSV or JSON Lines.
type textFile struct {
	r        io.ReaderAt
	size     int64
	encoding encoding.Encoding
}

// openText opens a file that has no signature. The options must be valid.
func openText(r io.ReaderAt, size int64, opts Options) (*File, error) {
	f := textFile{r: r, size: size}
	f.encoding, _ = findEncoding(opts.Encoding)
	head, err := io.ReadAll(io.LimitReader(f.reader(), 4*blockSize))
	if err != nil {
		return nil, err
	}
	sample := string(head)
	if err := refuseMarkup(sample); err != nil {
		return nil, err
	}
	if i := strings.IndexAny(sample, "\x00\r\n"); i >= 0 && sample[i] == 0 {
		return nil, CodeUnsupported.With("format", "binary").Errorf(
			"this is neither a workbook nor UTF-8 text; save it as .xlsx or CSV, or if it is UTF-16, add %s",
			wording.Option("encoding", "utf-16le"))
	}
	if jsonObjectStart.MatchString(sample) {
		return openJSONLines(f)
	}
	return &File{Sheets: []*Sheet{newCSVSheet(f, sample, opts)}}, nil
}

func (f textFile) reader() io.Reader {
	raw := bufio.NewReaderSize(io.NewSectionReader(f.r, 0, f.size), blockSize)
	return transform.NewReader(raw, unicode.BOMOverride(f.encoding.NewDecoder()))
}

// checkText refuses a row that the file's encoding cannot account for.
func (f textFile) checkText(row string, line int) error {
	if f.encoding == encoding.Nop && utf8.ValidString(row) {
		return nil
	}
	for i, r := range row {
		if r != utf8.RuneError {
			continue
		}
		if f.encoding != encoding.Nop {
			name, _ := htmlindex.Name(f.encoding)
			message := "is not " + name + " text; correct " + wording.Option("encoding", "") + ", or save the file as UTF-8"
			return lineError(CodeWrongEncoding, line+lineBreaks(row[:i]), message, "encoding", name)
		}
		if !strings.HasPrefix(row[i:], string(utf8.RuneError)) {
			message := "is not UTF-8 text; save the file as CSV UTF-8, or name its encoding, such as with " +
				wording.Option("encoding", "windows-1252")
			return lineError(CodeWrongEncoding, line+lineBreaks(row[:i]), message, "encoding", "utf-8")
		}
	}
	return nil
}

func lineBreaks(text string) int {
	return strings.Count(text, "\n") + strings.Count(text, "\r") - strings.Count(text, "\r\n")
}

// A window is the part of a text that is being parsed.
type window struct {
	r    io.Reader
	buf  []byte
	text string // read and not yet parsed
	last bool   // nothing follows text
}

// extend at least doubles the window, so that a long row is parsed few times.
func (b *window) extend(line int) error {
	kept := len(b.text)
	if kept > MaxRowBytes {
		return lineTooLong(line)
	}
	size := kept + max(kept, blockSize)
	b.buf = slices.Grow(append(b.buf[:0], b.text...), size-kept)[:size]
	n, err := fill(b.r, b.buf[kept:])
	b.text = string(b.buf[:kept+n])
	b.last = errors.Is(err, io.EOF)
	if b.last {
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
