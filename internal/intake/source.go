package intake

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/wording/suggest"
)

// A Source is a file that can be read more than once. It must be closed.
type Source struct {
	sheets []*sheet.Sheet
	copy   spool
}

// Open opens a file, after copying it to a spool if it can only be read once.
func Open(ctx context.Context, file io.Reader, opts Options) (*Source, error) {
	s := &Source{}
	content, err := s.content(ctx, file)
	var opened *sheet.File
	if err == nil {
		opened, err = sheet.Open(cancelable{ctx, content}, content.Size(), sheet.Options{Delimiter: opts.Delimiter, Encoding: opts.Encoding})
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	s.sheets = opened.Sheets
	return s, nil
}

// Close removes the copy, if there is one.
func (s *Source) Close() { _ = s.copy.Close() }

func (s *Source) content(ctx context.Context, file io.Reader) (*io.SectionReader, error) {
	if content := inPlace(file); content != nil {
		return content, sheet.CheckSize(content.Size())
	}
	if _, ok := file.(*os.File); ok {
		// A read of standard input can block for good.
		from, to := io.Pipe()
		defer from.Close()
		defer context.AfterFunc(ctx, func() { to.CloseWithError(ctx.Err()) })()
		go func(file io.Reader) {
			_, err := io.Copy(to, file)
			to.CloseWithError(err)
		}(file)
		file = from
	}
	for {
		_, err := io.CopyN(&s.copy, file, spoolMemory)
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a failure of the source
			return io.NewSectionReader(&s.copy, 0, s.copy.size()), sheet.CheckSize(s.copy.size())
		}
		if err := errors.Join(err, ctx.Err(), sheet.CheckSize(s.copy.size())); err != nil {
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
	return io.NewSectionReader(random, start, max(end-start, 0))
}

// cancelable ends every pass over a file soon after its context.
type cancelable struct {
	ctx  context.Context //nolint:containedctx // ReadAt takes none
	from io.ReaderAt
}

func (c cancelable) ReadAt(p []byte, offset int64) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.from.ReadAt(p, offset)
}

// Sheets returns the sheet of that name, or for "" the visible ones. A CSV file
// is its one sheet under any name.
func (s *Source) Sheets(name string) ([]*sheet.Sheet, error) {
	if s.sheets[0].Name == "" {
		return s.sheets, nil
	}
	var found []*sheet.Sheet
	for _, sh := range s.sheets {
		if sh.Name == name {
			return []*sheet.Sheet{sh}, nil
		}
		if name == "" && !sh.Hidden || strings.EqualFold(strings.TrimSpace(sh.Name), strings.TrimSpace(name)) {
			found = append(found, sh)
		}
	}
	switch names := s.names(); {
	case len(found) > 0:
		return found, nil
	case name == "":
		return nil, s.refuse("every sheet is hidden; choose one of %s with --sheet", quoted(names))
	default:
		return nil, s.refuse("there is no sheet %q, only %s%s", name, quoted(names), suggest.Hint(name, names))
	}
}

func (s *Source) names() (names []string) {
	for _, sh := range s.sheets {
		if sh.Name != "" {
			names = append(names, sh.Name)
		}
	}
	return names
}
