package sheet

import (
	"archive/zip"
	"bufio"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/klauspost/compress/flate"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/rowstep/rowstep/internal/wording"
)

// An archive has the files of a zip archive, by their names in lower case.
type archive map[string]*zip.File

func isZip(head []byte) bool {
	return strings.HasPrefix(string(head), "PK\x03\x04") || strings.HasPrefix(string(head), "PK\x05\x06")
}

func openArchive(r io.ReaderAt, size int64) (archive, error) {
	limited := limitIndex(r, maxArchiveIndex)
	z, err := zip.NewReader(limited, size)
	switch {
	case errors.Is(err, ErrTooLarge):
		return nil, err
	case err != nil && !errors.Is(err, zip.ErrInsecurePath): // nothing is unpacked under its name
		return nil, fmt.Errorf("it is cut short or is not a whole zip archive (%w)", err)
	}
	limited.lift()
	z.RegisterDecompressor(zip.Deflate, func(r io.Reader) io.ReadCloser {
		return flate.NewReader(bufio.NewReaderSize(r, 32<<10))
	})
	a := make(archive, len(z.File))
	for _, f := range z.File {
		a[partKey(f.Name)] = f
	}
	return a, nil
}

func partKey(name string) string {
	return strings.ToLower(path.Clean("/" + strings.ReplaceAll(name, `\`, "/"))[1:])
}

func (a archive) has(name string) bool { return a[partKey(name)] != nil }

// open returns a part as UTF-8. archive/zip holds it to the size it declares,
// and verifies its checksum at the end.
func (a archive) open(name string, limit int64) (io.Reader, error) {
	f := a[partKey(name)]
	switch {
	case f == nil:
		return nil, fmt.Errorf("its part %q is missing", name)
	case f.UncompressedSize64 > uint64(limit):
		return nil, tooLarge("part", limit,
			"the workbook's part %q inflates to more than the limit of %s; split the file or save it as CSV",
			name, wording.Bytes(limit))
	}
	r, err := f.Open() // holds no resource, so it is not closed
	if err != nil {
		return nil, err
	}
	buffered := bufio.NewReader(r)
	if first, err := buffered.Peek(1); err == nil && first[0] == '<' { // spares most parts a copy
		return buffered, nil
	}
	return transform.NewReader(buffered, unicode.BOMOverride(transform.Nop)), nil
}
