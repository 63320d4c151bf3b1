// Package intake reads a file against an importer. It finds the header, parses
// and validates every cell, forms records, and keeps them as pages.
//
// Rows pass through these stages, once each:
//
//	table         the rows under the header; marks those that are no data, broken or struck
//	parser        cells to values: blank, map, case, and each column's spelling
//	grouper       with group_by only: holds the rows back, then gives them by group
//	checker       formulas, exclude, and the columns' rules
//	recordReader  records: occurrences, receipts of results files, and the Validate hook
//	recorder      on a second goroutine: keys and references; writes the pages
package intake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/wording"
)

// A Sheet is a file that has been read and validated. It must be closed. Its
// other methods are safe for concurrent use.
type Sheet struct {
	Layout *record.Layout
	Source string   // the name of the importer's source whose options applied, or ""
	Sheets []string // the names of a workbook's visible sheets

	Rows, Records int
	Invalid       []Invalid // by rising Record
	// Excluded counts the rows that are in no record, and Repeated those of them
	// that are left out because they had succeeded before.
	Excluded, Repeated int

	Links []record.Link // by rising From
	// Depths has for each record the length of the longest chain of links from it. It is nil without links.
	Depths []int32
	// OutsideReferences counts, as Links does those to a record of the file, the
	// references to a key that is not in it.
	OutsideReferences int

	Warnings []string

	records, excluded *pageFile
	cycles            *cycles // nil if there are none

	compressingLarge sync.Mutex
}

// Invalid is a record that no step may see, and the number of its rows.
type Invalid struct{ Record, Rows int }

// Read reads and validates a whole file, and binds imp to its layout. It gives imp
// the tenant of the file's source, unless it has one. A file that is an
// [io.ReaderAt] and an [io.Seeker] is read in place, any other to its end.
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
	// The reader of a format takes these for damage.
	if failure, ok := errors.AsType[*readError](err); ok {
		err = failure
	} else if failure, ok := errors.AsType[*temporaryError](err); ok {
		err = failure
	}
	if _, ok := errors.AsType[*OptionError](err); ok || imp.File == "" {
		return nil, err
	}
	return nil, fmt.Errorf("%s: %w", imp.File, err)
}

func read(ctx context.Context, imp *plan.Import, file io.Reader, opts Options) (*Sheet, error) {
	if err := checkParams(imp); err != nil {
		return nil, err
	}
	source, err := imp.Plan.SourceFor(imp.File, opts.Source)
	if err != nil {
		return nil, &OptionError{"source", err}
	}
	m, err := newMapping(imp.Plan, opts)
	if err != nil {
		return nil, err
	}
	f, err := open(ctx, file)
	if err != nil {
		return nil, err
	}
	defer f.close()
	h, err := f.findHeaderFrom(ctx, m, source)
	if err != nil {
		return nil, err
	}
	t := newTable(h)
	if err := imp.Bind(t.layout); err != nil {
		return nil, err
	}
	if absent := imp.Idle(); absent != nil {
		return nil, f.refuseHeader(h, CodeNothingToDo.With("columns", strings.Join(absent, ", ")),
			"no step has anything to do without the %s %s: %s; add it, or use %s",
			wording.Plural(len(absent), "column", "columns"), quoted(absent), h.describe(), mapOption("HEADER", absent[0]))
	}
	s := &Sheet{
		Layout: t.layout, Sheets: f.visibleNames(),
		records: newPageFile(t.layout), excluded: newPageFile(t.layout),
	}
	if source != nil {
		s.Source = source.Name
		imp.Tenant = cmp.Or(imp.Tenant, source.Tenant)
	}
	if err := s.fill(ctx, imp, t); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// findHeader parses the file and returns a header under which its rows can be read.
func (f *openFile) findHeader(ctx context.Context, m *mapping) (*header, error) {
	if err := f.parse(ctx, m.opts); err != nil {
		return nil, err
	}
	h, err := locateHeader(ctx, f, m)
	if err != nil {
		return nil, err
	}
	return h, h.check(f)
}

// findHeaderFrom is findHeader with the options of the file's source, if it has one.
func (f *openFile) findHeaderFrom(ctx context.Context, m *mapping, source *plan.Source) (*header, error) {
	if source == nil {
		return f.findHeader(ctx, m)
	}
	// A results file may be named like the supplier's, but is not written in the supplier's way.
	if h, err := f.findHeader(ctx, m); err == nil && h.addedCell(sheet.RowHeader) >= 0 {
		return h, nil
	}
	m, err := newMapping(m.plan, m.opts.over(source.Read))
	if err != nil {
		return nil, err
	}
	return f.findHeader(ctx, m)
}

func (s *Sheet) fill(ctx context.Context, imp *plan.Import, t *table) error {
	reader, err := newRecordReader(ctx, imp, t)
	defer reader.close()
	if err != nil {
		return err
	}
	recorder := newRecorder(imp.Plan, reader.parser.byColumn, s)
	if err := reader.readAll(ctx, recorder.addAll); err != nil {
		return err
	}
	s.Warnings = reader.warnings()
	if err := cmp.Or(recorder.finish(), reader.excluded.writeTo(ctx, s), ctx.Err()); err != nil {
		return err
	}
	if s.Rows+s.Excluded == 0 {
		s.Warnings = append(s.Warnings, "there are no rows under the header")
	}
	return nil
}

// Bytes returns the size of the records' pages before compression.
func (s *Sheet) Bytes() int64 { return s.records.spool.size() }

// Page returns a page in its stored form. It does the work of compressing it, for several
// callers at once unless the pages are large.
func (s *Sheet) Page(n int) ([]byte, error) {
	if s.records.size(n) > largePage {
		s.compressingLarge.Lock()
		defer s.compressingLarge.Unlock()
	}
	page, err := s.plainPage(n)
	if err != nil {
		return nil, err
	}
	return record.CompressPage(page)
}

// Decode returns the records of a page.
func (s *Sheet) Decode(n int, detail record.Detail) ([]record.Record, error) {
	page, err := s.plainPage(n)
	if err != nil {
		return nil, err
	}
	return record.DecodePageInPlace(page, n, s.Layout, detail)
}

func (s *Sheet) plainPage(n int) ([]byte, error) {
	page, err := s.records.page(n)
	if err != nil {
		return nil, err
	}
	return s.cycles.mark(page, n, s.Layout)
}

// ExcludedPage is [Sheet.Page] for the excluded rows. They are in sheet order,
// each a record of its own whose one problem is the reason.
func (s *Sheet) ExcludedPage(n int) ([]byte, error) {
	page, err := s.excluded.page(n)
	if err != nil {
		return nil, err
	}
	return record.CompressPage(page)
}

// DecodeExcluded is [Sheet.Decode] for the excluded rows.
func (s *Sheet) DecodeExcluded(n int, detail record.Detail) ([]record.Record, error) {
	page, err := s.excluded.page(n)
	if err != nil {
		return nil, err
	}
	return record.DecodePageInPlace(page, n, s.Layout, detail)
}

// Close removes the sheet's temporary files.
func (s *Sheet) Close() error { return errors.Join(s.records.spool.Close(), s.excluded.spool.Close()) }
