package workbook

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/klauspost/compress/flate"
	"github.com/xuri/excelize/v2"
)

// A book is a workbook being written. It keeps its first error.
type book struct {
	file   *excelize.File
	styles map[look]int
	sheets int
	err    error
}

// writeBook writes nothing to w unless build succeeds. Until then excelize
// holds long sheets in temporary files.
func writeBook(w io.Writer, name string, build func(*book) error) (err error) {
	b := &book{file: excelize.NewFile(), styles: map[look]int{}}
	defer func() { err = errors.Join(err, b.file.Close()) }()
	now := time.Now().UTC().Format(time.RFC3339)
	b.check(b.file.SetDocProps(&excelize.DocProperties{Title: name, Creator: "rowstep", Created: now, Modified: now}))
	if b.check(build(b)); b.err != nil {
		return b.err
	}
	// Left alone, excelize would gather the whole archive in memory.
	b.file.SetZipWriter(func(io.Writer) excelize.ZipWriter { return newArchive(w) })
	return b.file.Write(io.Discard)
}

func (b *book) check(err error) {
	if b.err == nil {
		b.err = err
	}
}

func (b *book) style(l look) int {
	id, ok := b.styles[l]
	if !ok {
		var err error
		id, err = b.file.NewStyle(l.style())
		b.check(err)
		b.styles[l] = id
	}
	return id
}

// fits reports whether a cell can hold the text. excelize would cut it unasked.
func fits(text string) bool {
	return len(text) <= excelize.TotalCellChars || len(utf16.Encode([]rune(text))) <= excelize.TotalCellChars
}

// A workbook spells what XML cannot hold as _x001D_. excelize neither does that
// nor lets such an escape through, so escapes pass it with a stand-in for their
// underscores, which the archive puts back.
const standIn = "\x7f"

var unsafeText = regexp.MustCompile(`[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\x{fffe}\x{ffff}]|_x[[:xdigit:]]{4}`)

func protect(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r == '_' || r == 0x7f || r >= 0xfffe }) {
		return text
	}
	return unsafeText.ReplaceAllStringFunc(text, func(match string) string {
		runes := []rune(match)
		return fmt.Sprintf("%sx%04X%[1]s%[3]s", standIn, runes[0], string(runes[1:]))
	})
}

type archive struct{ *zip.Writer }

func newArchive(w io.Writer) archive {
	z := zip.NewWriter(w)
	z.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, flate.DefaultCompression) })
	return archive{z}
}

func (a archive) Create(name string) (io.Writer, error) {
	w, err := a.Writer.Create(name)
	return restorer{w}, err
}

type restorer struct{ w io.Writer }

func (r restorer) Write(p []byte) (int, error) {
	return r.w.Write(bytes.ReplaceAll(p, []byte(standIn), []byte("_")))
}
