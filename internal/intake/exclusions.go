package intake

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/wording"
)

// exclusions collects the rows that are left out of an import. In a file with
// groups they come in any order. It must be closed.
type exclusions struct {
	rows    rowSpool
	entries []excludedRow
}

type excludedRow struct {
	number int
	offset int64
}

func (e *exclusions) add(row *record.Row) error {
	offset, err := e.rows.add(row, 0)
	e.entries = append(roomFor(e.entries, 1), excludedRow{row.Number, offset})
	return err
}

// writeTo writes the rows to the sheet's pages of excluded rows, and names them in its warnings.
func (e *exclusions) writeTo(ctx context.Context, s *Sheet) error {
	slices.SortFunc(e.entries, func(a, b excludedRow) int { return cmp.Compare(a.number, b.number) })
	byCode := map[wording.Code]*rowList{}
	rows := make([]record.Row, 1)
	for _, entry := range e.entries {
		if _, _, err := e.rows.get(entry.offset, &rows[0]); err != nil {
			return err
		}
		if err := cmp.Or(s.excluded.add(rows), ctx.Err()); err != nil {
			return err
		}
		code := rows[0].Problems[0].Facts.Code
		if byCode[code] == nil {
			byCode[code] = &rowList{}
		}
		byCode[code].add(entry.number)
	}
	s.Excluded = len(e.entries)
	if repeated := byCode[CodeSucceededBefore]; repeated != nil {
		s.Repeated = repeated.count
	}
	s.Warnings = append(s.Warnings, describeExclusions(byCode)...)
	return s.excluded.flush()
}

// describeExclusions names the excluded rows, other than those of the importer's own conditions.
func describeExclusions(byCode map[wording.Code]*rowList) (warnings []string) {
	for _, code := range exclusionCodes {
		rows := byCode[code]
		if rows == nil {
			continue
		}
		say := func(one, many string) {
			warnings = append(warnings, fmt.Sprintf("excluded %s: %s", rows, wording.Plural(rows.count, one, many)))
		}
		switch code {
		case CodeExcludedTotal:
			say("a total", "totals")
		case CodeExcludedNote:
			say("a note", "notes")
		case CodeExcludedTable:
			say("another table", "another table")
		case CodeExcludedHidden:
			say("hidden", "hidden")
		case CodeExcludedStruck:
			say("struck through", "struck through")
		case CodeExcludedBefore:
			say("excluded before; clear its state to import it", "excluded before; clear a row's state to import it")
		case CodeSucceededBefore:
			warnings = append(warnings, fmt.Sprintf(
				"left out %s that succeeded before and %s not been edited; %s imports %s again",
				wording.Count(rows.count, "row"), wording.Plural(rows.count, "has", "have"),
				wording.Option("again", ""), wording.Plural(rows.count, "it", "them")))
		}
	}
	return warnings
}
