// Package intake reads a file against an importer. It finds the header, parses
// and validates every cell, forms records, and keeps them as pages.
//
// Rows pass through these stages, once each:
//
//	table      the rows under the header, without blank ones and repeated headers
//	grouper    with group_by only: holds the rows back, then gives them by group
//	former     records: the values and problems of a rowParser, and the Validate hook
//	recorder   on a second goroutine: keys and references; writes the pages
package intake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
)

// A Sheet is a file that has been read and validated. It must be closed.
type Sheet struct {
	Layout        *record.Layout
	Rows, Records int
	Invalid       []Invalid     // by rising Record
	Links         []record.Link // by rising From
	// OutsideReferences counts, as Links does those to a record of the file, the
	// references to a key that is not in it.
	OutsideReferences  int
	Warnings           []string
	Excluded, Repeated int
	Depths             []int32
	Sheets             []string
	Source             string

	pages  *spool
	ends   []int64 // of each page in the spool
	cycles *cycles // nil if there are none
}

// Invalid is a record that no step may see, and the number of its rows.
type Invalid struct{ Record, Rows int }

// Read reads and validates a whole file, and binds imp to its layout. A file
// that is an [io.ReaderAt] and an [io.Seeker] is read in place, any other to its end.
//
// A fault of one row is a problem in its page. An error refuses the file and
// starts with its name, unless it is an [*OptionError] or the cause of ctx.
func Read(ctx context.Context, imp *plan.Import, file io.Reader, opts Options) (*Sheet, error) {
	s, err := read(ctx, imp, file, opts)
	if err == nil {
		return s, nil
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if _, ok := errors.AsType[*OptionError](err); ok || imp.File == "" {
		return nil, err
	}
	return nil, fmt.Errorf("%s: %w", imp.File, err)
}

func read(ctx context.Context, imp *plan.Import, file io.Reader, opts Options) (*Sheet, error) {
	m, err := newMapping(imp.Plan, opts)
	if err != nil {
		return nil, err
	}
	source, err := Open(ctx, file, opts)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	t, err := findTable(ctx, source, m)
	if err != nil {
		return nil, err
	}
	if err := imp.Bind(t.layout); err != nil {
		return nil, err
	}
	parser := newRowParser(ctx, t, m)
	defer parser.close()
	r := newRecorder(imp.Plan, parser)
	f := newFormer(imp, parser, newRelay(r.addAll))
	if err = f.readAll(ctx, t); err == nil {
		err = cmp.Or(r.finish(f.groups), ctx.Err())
	}
	if err != nil {
		return nil, errors.Join(err, r.sheet.Close())
	}
	r.sheet.Warnings = append(t.warnings(imp.Plan), parser.warnings()...)
	if r.sheet.Rows == 0 {
		r.sheet.Warnings = append(r.sheet.Warnings, "there are no rows under the header")
	}
	return r.sheet, nil
}

// Page returns a page in its stored form. It does the work of compressing it,
// and is safe for concurrent use.
func (s *Sheet) Page(n int) ([]byte, error) {
	page, err := s.plainPage(n)
	if err != nil {
		return nil, err
	}
	return record.CompressPage(page)
}

// Decode returns the records of a page. It is safe for concurrent use.
func (s *Sheet) Decode(n int, detail record.Detail) ([]record.Record, error) {
	page, err := s.plainPage(n)
	if err != nil {
		return nil, err
	}
	return record.DecodePage(page, n, s.Layout, detail)
}

func (s *Sheet) plainPage(n int) ([]byte, error) {
	if n < 0 || n >= len(s.ends) {
		return nil, fmt.Errorf("there is no page %d", n)
	}
	var start int64
	if n > 0 {
		start = s.ends[n-1]
	}
	page := make([]byte, s.ends[n]-start)
	if _, err := s.pages.ReadAt(page, start); err != nil {
		return nil, err
	}
	return s.cycles.mark(page, n, s.Layout)
}

// Close removes the sheet's temporary file.
func (s *Sheet) Close() error { return s.pages.Close() }

// ExcludedPage returns a page of the excluded rows in its stored form.
func (s *Sheet) ExcludedPage(n int) ([]byte, error) { return nil, fmt.Errorf("there is no page %d", n) }

// DecodeExcluded returns a page of the excluded rows.
func (s *Sheet) DecodeExcluded(n int, _ record.Detail) ([]record.Record, error) {
	return nil, fmt.Errorf("there is no page %d", n)
}

// IsNoFaultOfFile reports whether an error of [Read] says nothing about the file.
func IsNoFaultOfFile(err error) bool { return errors.Is(err, ErrTemporaryFile) }
