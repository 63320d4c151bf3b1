package report

import (
	"fmt"
	"iter"
	"slices"
	"sort"

	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/record"
)

// An Entry is one row of a source.
type Entry struct {
	Row   *record.Row // with its cells
	State State
	// Record is the index of the row's record, and RecordRows its number of rows.
	// An excluded row has neither.
	Record, RecordRows int

	outcomes *outcome.Page // nil for an excluded row
	receipt  string        // of a record that succeeded, if the selection asked for it
}

// Selection picks rows. Zero fields pick all.
type Selection struct {
	States []State
	After  int    // a row number: only later rows
	Query  string // only rows in which a cell has this text, in any letter case
	Warned bool   // only rows that a step has warned of

	receipts bool
}

func (sel *Selection) takes(state State) bool {
	return len(sel.States) == 0 || slices.Contains(sel.States, state)
}

// Entries yields the selected rows in sheet order.
func (s *Source) Entries(sel Selection) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		w := &walk{source: s, Selection: sel, search: newSearch(sel.Query), yield: yield}
		if err := w.run(); err != nil && !w.stopped {
			yield(Entry{}, err)
		}
	}
}

// NoRowError says that an import has no row with a number.
type NoRowError struct {
	Import string
	Row    int
}

func (e *NoRowError) Error() string { return fmt.Sprintf("import %s has no row %d", e.Import, e.Row) }

// Row returns the row with that number.
func (s *Source) Row(number int) (Entry, error) {
	for entry, err := range s.Entries(Selection{After: number - 1}) {
		if err != nil || entry.Row.Number == number {
			return entry, err
		}
		break
	}
	return Entry{}, &NoRowError{s.Spec.ID, number}
}

// A walk goes through a source for one selection. Its After rises with each row that it yields.
type walk struct {
	Selection
	source  *Source
	search  *search
	yield   func(Entry, error) bool
	stopped bool // yield has returned false

	// The excluded rows that have been read but not yet yielded, and their next page.
	excluded     []record.Record
	excludedPage int
}

func (w *walk) run() (err error) {
	s := w.source
	w.excludedPage = record.Pages(s.Counts[Excluded])
	if w.takes(Excluded) && !w.Warned {
		w.excludedPage, err = firstPageAfter(w.After, w.excludedPage, s.excluded)
	}
	for again := true; again && err == nil && !w.stopped; {
		again, err = w.records()
	}
	if err != nil {
		return err
	}
	return w.excludedBefore(noRow)
}

// firstPageAfter returns a page before which there is no row past that number.
// The pages must have their rows in order.
func firstPageAfter(number, pages int, read pageReader) (page int, err error) {
	if number <= 0 {
		return 0, nil
	}
	page = sort.Search(max(0, pages-1), func(n int) bool {
		records, readErr := read(n, record.ValuesOnly)
		if readErr != nil {
			err = readErr
			return true
		}
		return records[len(records)-1].Rows[0].Number > number
	})
	return page, err
}

// records yields the rows of the records. These are in order of their first rows,
// so the later rows of a group wait until the records have passed them. If too
// many had to wait, it stops early and reports that it must be called again.
func (w *walk) records() (again bool, err error) {
	s := w.source
	first, pages := 0, record.Pages(s.Spec.Records)
	if s.Spec.Rows == s.Spec.Records { // otherwise a group's rows may be anywhere
		first, err = firstPageAfter(w.After, pages, s.records)
		if err != nil {
			return false, err
		}
	}
	waiting := newBacklog()
	for n := first; n < pages && !w.stopped; n++ {
		entries, lastStart, err := w.page(n)
		if err != nil {
			return false, err
		}
		if s.Spec.Rows != s.Spec.Records {
			entries = waiting.exchange(entries, lastStart)
		}
		if err := w.emit(entries); err != nil {
			return false, err
		}
		if lastStart >= waiting.limit {
			break
		}
	}
	return waiting.limit != noRow, w.emit(waiting.exchange(nil, noRow))
}

// page returns the selected rows of a page, by record, and the number of the row
// at which its last record starts. That is 0 if the page did not have to be read.
func (w *walk) page(n int) (entries []Entry, lastStart int, err error) {
	s := w.source
	outcomes, err := s.outcomes(n)
	if err != nil {
		return nil, 0, err
	}
	var records []record.Record
	first, end := s.indexes(n)
	for index := first; index < end; index++ {
		track := outcomes.Track(index)
		state, _ := s.state(track)
		if !w.takes(state) || w.Warned && len(warnings(track)) == 0 {
			continue
		}
		if records == nil {
			records, err = s.records(n, record.WithCells)
			if err != nil {
				return nil, 0, err
			}
			lastStart = records[len(records)-1].Rows[0].Number
		}
		rows := records[index-first].Rows
		entry := Entry{State: state, Record: index, RecordRows: len(rows), outcomes: outcomes}
		if w.receipts && !s.Spec.DryRun && stands(track) {
			entry.receipt = record.Receipt(s.Spec.Importer, s.Spec.Tenant, s.Spec.Layout, rows)
		}
		for i := range rows {
			if w.wants(&rows[i]) {
				entry.Row = &rows[i]
				entries = append(entries, entry)
			}
		}
	}
	return entries, lastStart, nil
}

func (w *walk) wants(row *record.Row) bool {
	return row.Number > w.After && w.search.finds(w.source.Spec.Layout, row)
}

// emit yields entries that are in sheet order, with the excluded rows that come before each.
func (w *walk) emit(entries []Entry) error {
	for _, entry := range entries {
		if err := w.excludedBefore(entry.Row.Number); err != nil {
			return err
		}
		w.emitOne(entry)
	}
	return nil
}

func (w *walk) emitOne(entry Entry) {
	w.After = entry.Row.Number
	w.stopped = w.stopped || !w.yield(entry, nil)
}

func (w *walk) excludedBefore(number int) (err error) {
	for !w.stopped {
		if len(w.excluded) == 0 {
			if w.excludedPage >= record.Pages(w.source.Counts[Excluded]) {
				return nil
			}
			w.excluded, err = w.source.excluded(w.excludedPage, record.WithCells)
			if err != nil {
				return err
			}
			w.excludedPage++
		}
		row := &w.excluded[0].Rows[0]
		if row.Number >= number {
			return nil
		}
		w.excluded = w.excluded[1:]
		if w.wants(row) {
			w.emitOne(Entry{Row: row, State: Excluded})
		}
	}
	return nil
}
