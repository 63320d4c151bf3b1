package sheet

import (
	"cmp"
	"errors"
	"io"
	"strings"

	"github.com/richardlehane/mscfb"
)

// compoundSignature starts the container of .xls files, and of encrypted .xlsx files.
const compoundSignature = "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"

// A workbookStream is the stream of a compound file that holds an .xls workbook.
// It is not safe for concurrent use.
type workbookStream struct {
	stream *mscfb.File
	source *errorKeeper
}

// openWorkbookStream names a compound file that has none for what it is.
func openWorkbookStream(r io.ReaderAt, size int64) (*workbookStream, error) {
	limited := limitIndex(r, maxCompoundIndex)
	source := &errorKeeper{ReaderAt: limited}
	container, err := mscfb.New(source)
	if err != nil {
		return nil, cmp.Or(source.err, err)
	}
	limited.lift()
	streams := map[string]*mscfb.File{}
	for _, f := range container.File {
		if len(f.Path) == 0 {
			streams[strings.ToLower(f.Name)] = f
		}
	}
	switch workbook := streams["workbook"]; {
	case streams["encryptedpackage"] != nil:
		return nil, encrypted()
	case workbook != nil && workbook.Size > size:
		return nil, errCutShort
	case workbook != nil:
		return &workbookStream{workbook, source}, nil
	case streams["book"] != nil:
		return nil, oldXLS()
	case streams["worddocument"] != nil:
		return nil, foreign("word", "a Word document")
	default:
		return nil, foreign("office", "an Office file other than a workbook")
	}
}

var errCutShort = errors.New("it is cut short")

func (s *workbookStream) Read(p []byte) (int, error) {
	n, err := s.stream.Read(p)
	return n, cmp.Or(s.source.err, err)
}

func (s *workbookStream) seek(offset int64) error {
	_, err := s.stream.Seek(offset, io.SeekStart)
	return cmp.Or(s.source.err, err)
}

// An errorKeeper keeps its reader's first error, of which mscfb passes on only the text.
type errorKeeper struct {
	io.ReaderAt
	err error
}

func (k *errorKeeper) ReadAt(p []byte, offset int64) (int, error) {
	n, err := k.ReaderAt.ReadAt(p, offset)
	if n == len(p) {
		return n, nil
	}
	if err == io.EOF { // a wrapped EOF is a failure of the source
		err = errCutShort
	}
	k.err = cmp.Or(k.err, err)
	return n, err
}
