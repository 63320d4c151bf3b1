package intake

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/intake/spelling"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/wording"
)

// resultCells are the places of the cells that a results file adds to a row; -1 where the file has none.
type resultCells struct{ state, message, receipt int }

func findResultCells(h *header) resultCells {
	return resultCells{h.addedCell(sheet.StateHeader), h.addedCell(sheet.MessageHeader), h.addedCell(sheet.ReceiptHeader)}
}

func cellText(cells []sheet.Cell, i int) string {
	if i < 0 {
		return ""
	}
	return spelling.Trim(cells[i].Text)
}

func typedText(row *record.Row, i int) string {
	if i < 0 {
		return ""
	}
	return spelling.Trim(row.Cells[i])
}

// wasExcluded reports whether a row was excluded for another reason than its earlier success.
func (r resultCells) wasExcluded(cells []sheet.Cell) bool {
	return cellText(cells, r.state) == "excluded" && !record.IsReceipt(cellText(cells, r.receipt))
}

func (r resultCells) exclusion(cells []sheet.Cell) *record.Problem {
	const cause = "excluded before"
	return new(rowProblem(CodeExcludedBefore.With(), cause, cmp.Or(cellText(cells, r.message), "the row was "+cause)))
}

// failUncorrected fails a row that is as it was when it failed for its form.
func (r resultCells) failUncorrected(layout *record.Layout, row *record.Row) {
	if r.receipt < 0 || len(row.Problems) > 0 || !record.HasFaultReceipt(layout, row, typedText(row, r.receipt)) {
		return
	}
	const cause = "the row has not been corrected"
	advice := "; if it is right, clear its " + wording.Quote(sheet.ReceiptHeader) + " cell"
	reason := strings.TrimSuffix(strings.TrimPrefix(typedText(row, r.message), cause+": "), advice)
	reason, _, _ = strings.Cut(reason, "; ") // the advice was for the original file
	message := cause + ": " + cmp.Or(reason, "it failed before") + advice
	row.Problems = append(row.Problems, *formProblem(CodeStillFaulty.With("reason", reason), cause, message))
}

// succeededBefore reports whether a record is one that succeeded, and has not
// been edited since. Where that cannot be told, it fails the record.
func (r resultCells) succeededBefore(imp *plan.Import, layout *record.Layout, rows []record.Row) bool {
	if r.receipt < 0 {
		if slices.ContainsFunc(rows, func(row record.Row) bool { return typedText(&row, r.state) == "succeeded" }) {
			failPossibleRepeat(&rows[0], "the file has no "+wording.Quote(sheet.ReceiptHeader)+" column", sheet.StateHeader)
		}
		return false
	}
	given := typedText(&rows[0], r.receipt)
	if !record.IsReceipt(given) {
		return false
	}
	receipt := record.Receipt(imp.Plan.Name, imp.Tenant, layout, rows)
	if record.OtherColumns(given, receipt) {
		failPossibleRepeat(&rows[0], "the file now has other columns", sheet.ReceiptHeader)
	}
	return !slices.ContainsFunc(rows, func(row record.Row) bool { return typedText(&row, r.receipt) != receipt })
}

func failPossibleRepeat(row *record.Row, reason, header string) {
	const cause = "the row has succeeded before"
	message := cause + ", and since " + reason + " it may not have been edited; to import it again, clear its " +
		wording.Quote(header) + " cell or add " + wording.Option("again", "")
	row.Problems = append(row.Problems, *formProblem(CodeMayHaveSucceeded.With(), cause, message))
}
