package intake

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/wording"
	"github.com/rowstep/rowstep/internal/wording/suggest"
)

// An openFile is a file that can be read more than once. It must be closed.
type openFile struct {
	content *io.SectionReader
	sheets  []*sheet.Sheet
	wanted  string // the name of the sheet that the options ask for, or ""

	// spools hold the file if it can only be read once, what it holds if it is
	// an archive, and what the reader of its format cannot keep in memory.
	spools []*spool
}

// open makes a file readable more than once. Its sheets come from [openFile.parse].
func open(ctx context.Context, file io.Reader) (*openFile, error) {
	f := &openFile{}
	var err error
	f.content, err = f.randomAccess(ctx, file)
	if err != nil {
		f.close()
		return nil, err
	}
	return f, nil
}

// parse finds the file's sheets under those options, in place of any found before.
func (f *openFile) parse(ctx context.Context, opts Options) error {
	content := f.content
	packed, err := sheet.Unpack(cancelable{ctx, content}, content.Size(), opts.Sheet)
	if choice, ok := errors.AsType[*sheet.ChoiceError](err); ok {
		return &HeaderError{Message: err.Error(), Sheets: choice.Names, facts: wording.FactsOf(err)}
	}
	if err != nil {
		return err
	}
	f.wanted = opts.Sheet
	if packed != nil {
		f.wanted = packed.Sheet
		content, err = f.newSpool().fill(ctx, packed)
		if err != nil {
			return err
		}
	}
	format := opts.ofFile()
	format.Scratch = f.newSpool()
	opened, err := sheet.Open(cancelable{ctx, content}, content.Size(), format)
	if err == nil {
		f.sheets = opened.Sheets
	}
	return err
}

func (f *openFile) newSpool() *spool {
	f.spools = append(f.spools, &spool{})
	return f.spools[len(f.spools)-1]
}

func (f *openFile) close() {
	for _, s := range f.spools {
		_ = s.Close() // nothing in it is needed any more
	}
}

func (f *openFile) randomAccess(ctx context.Context, file io.Reader) (*io.SectionReader, error) {
	if content := inPlace(file); content != nil {
		return content, sheet.CheckSize(content.Size())
	}
	if _, ok := file.(*os.File); !ok {
		return f.newSpool().fill(ctx, callerReader{file})
	}
	// A read of standard input can block for good.
	from, to := io.Pipe()
	defer from.Close()
	defer context.AfterFunc(ctx, func() { to.CloseWithError(ctx.Err()) })()
	go func() {
		_, err := io.Copy(to, file)
		to.CloseWithError(err)
	}()
	return f.newSpool().fill(ctx, callerReader{from})
}

// fill copies a whole file to the spool.
func (s *spool) fill(ctx context.Context, file io.Reader) (*io.SectionReader, error) {
	for {
		_, err := io.CopyN(s, file, spoolMemory)
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a failure of the source
			return io.NewSectionReader(s, 0, s.size()), sheet.CheckSize(s.size())
		}
		if err := errors.Join(err, ctx.Err(), sheet.CheckSize(s.size())); err != nil {
			return nil, err
		}
	}
}

// inPlace returns what is left of a file that allows random access, or nil.
func inPlace(file io.Reader) *io.SectionReader {
	random, ok := file.(interface {
		io.ReaderAt
		io.Seeker
	})
	if !ok {
		return nil
	}
	if f, ok := file.(*os.File); ok {
		if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
			return nil
		}
	}
	start, err := random.Seek(0, io.SeekCurrent)
	if err != nil {
		return nil
	}
	end, err := random.Seek(0, io.SeekEnd)
	if err != nil {
		return nil
	}
	return io.NewSectionReader(callerReaderAt{random}, start, max(end-start, 0))
}

// callerReader and callerReaderAt mark the errors of the caller's reader as such.
type (
	callerReader   struct{ from io.Reader }
	callerReaderAt struct{ from io.ReaderAt }
)

func (r callerReader) Read(p []byte) (int, error) { return markReadError(r.from.Read(p)) }

func (r callerReaderAt) ReadAt(p []byte, offset int64) (int, error) {
	return markReadError(r.from.ReadAt(p, offset))
}

func markReadError(n int, err error) (int, error) {
	if err != nil && err != io.EOF { //nolint:errorlint // a wrapped EOF is a failure of the source
		return n, &readError{err}
	}
	return n, err
}

// cancelable ends every pass over a file soon after its context.
type cancelable struct {
	ctx  context.Context
	from io.ReaderAt
}

func (c cancelable) ReadAt(p []byte, offset int64) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.from.ReadAt(p, offset)
}

// candidates returns the sheet that the options ask for, or else the visible
// ones. A text file is its one sheet under any name.
func (f *openFile) candidates() ([]*sheet.Sheet, error) {
	if f.sheets[0].Name == "" {
		return f.sheets, nil
	}
	var found []*sheet.Sheet
	for _, s := range f.sheets {
		if s.Name == f.wanted {
			return []*sheet.Sheet{s}, nil
		}
		if f.wanted == "" && !s.Hidden || strings.EqualFold(strings.TrimSpace(s.Name), strings.TrimSpace(f.wanted)) {
			found = append(found, s)
		}
	}
	switch names := f.names(); {
	case len(found) > 0:
		return found, nil
	case f.wanted == "":
		return nil, f.refuse(CodeHiddenSheet.With("sheets", quoted(names)),
			"every sheet is hidden; choose one of %s with %s", quoted(names), wording.Option("sheet", ""))
	default:
		return nil, f.refuse(CodeNoSuchSheet.With("sheet", f.wanted),
			"there is no sheet %q, only %s%s", f.wanted, quoted(names), suggest.Hint(f.wanted, names))
	}
}

func (f *openFile) names() (names []string) {
	for _, s := range f.sheets {
		if s.Name != "" {
			names = append(names, s.Name)
		}
	}
	return names
}

func (f *openFile) visibleNames() (names []string) {
	for _, s := range f.sheets {
		if s.Name != "" && !s.Hidden {
			names = append(names, s.Name)
		}
	}
	return names
}
