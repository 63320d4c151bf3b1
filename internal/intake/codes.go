package intake

import (
	"slices"

	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/wording"
)

// The codes of refused files. Packages sheet, spelling and plan have more.
const (
	CodeNoSuchSheet      wording.Code = "no_such_sheet"     // sheet
	CodeSeveralSheets    wording.Code = "several_sheets"    // sheets
	CodeHiddenSheet      wording.Code = "hidden_sheet"      // sheets
	CodeBlankHeader      wording.Code = "blank_header_row"  // row
	CodeNoSuchHeader     wording.Code = "no_such_header"    // header
	CodeMissingColumns   wording.Code = "missing_columns"   // columns
	CodeDuplicateHeader  wording.Code = "duplicate_header"  // column, header, other_header
	CodeUnknownColumns   wording.Code = "unknown_columns"   // headers
	CodeMisspelledHeader wording.Code = "misspelled_header" // header, column
	CodeSeveralHeaders   wording.Code = "several_headers"   // row, other_row
	CodeDataAboveHeader  wording.Code = "data_above_header" // row, header_row
	CodeNothingToDo      wording.Code = "nothing_to_do"     // columns
	CodeRowWithoutGroup  wording.Code = "row_without_group" // row, column
	CodeUnknownParameter wording.Code = "unknown_parameter" // parameter
)

// The codes of invalid rows. A problem of one cell also has the values column, header, cell and value.
const (
	CodeRequired          wording.Code = "required"
	CodeNUL               wording.Code = "nul_character"
	CodeNotURL            wording.Code = "not_a_url"
	CodeDateInText        wording.Code = "date_in_text"
	CodeNumberInList      wording.Code = "number_in_list"
	CodeListInScalar      wording.Code = "unexpected_list"
	CodeMergedAcross      wording.Code = "merged_across_columns"
	CodeFormulaFailed     wording.Code = "value_failed"       // reason
	CodeConditionFailed   wording.Code = "exclude_failed"     // condition
	CodeTooManyCells      wording.Code = "too_many_cells"     // cells, expected
	CodeTooFewCells       wording.Code = "too_few_cells"      // cells, expected
	CodeStruck            wording.Code = "struck_row"         //
	CodeLooksLikeTotal    wording.Code = "looks_like_total"   //
	CodeLooksLikeNote     wording.Code = "looks_like_note"    //
	CodeLooksLikeTable    wording.Code = "looks_like_table"   //
	CodeRepeatedKey       wording.Code = "repeated_key"       // other_row
	CodeCycle             wording.Code = "reference_cycle"    // path
	CodeGroupDisagrees    wording.Code = "group_disagrees"    // other_row, other_value
	CodeGroupInvalid      wording.Code = "group_invalid"      // other_row
	CodeRejected          wording.Code = "validation_failed"  // reason
	CodeValidationCrashed wording.Code = "validation_crashed" // reason
	CodeStillFaulty       wording.Code = "not_corrected"      // reason
	CodeMayHaveSucceeded  wording.Code = "may_have_succeeded"
	CodeUnknownOccurrence wording.Code = "unknown_occurrence"
)

// The codes of the reasons for which rows are excluded.
const (
	CodeExcludedByCondition wording.Code = "excluded_by_condition" // condition
	CodeExcludedTotal       wording.Code = "excluded_total"
	CodeExcludedNote        wording.Code = "excluded_note"
	CodeExcludedTable       wording.Code = "excluded_table"
	CodeExcludedHidden      wording.Code = "excluded_hidden"
	CodeExcludedStruck      wording.Code = "excluded_struck"
	CodeExcludedBefore      wording.Code = "excluded_before"
	CodeSucceededBefore     wording.Code = "succeeded_before"
)

var (
	exclusionCodes = []wording.Code{
		CodeExcludedByCondition, CodeExcludedTotal, CodeExcludedNote, CodeExcludedTable, CodeExcludedHidden,
		CodeExcludedStruck, CodeExcludedBefore, CodeSucceededBefore,
	}
	// The cells of these rows may stand under the wrong headers, or be no values at all.
	unparsedCodes = []wording.Code{
		CodeTooManyCells, CodeTooFewCells, CodeLooksLikeTotal, CodeLooksLikeNote, CodeLooksLikeTable,
		CodeExcludedTotal, CodeExcludedNote, CodeExcludedTable, CodeExcludedBefore,
	}
)

// A problem of the whole row is its first, and decides how the row is treated.

func firstCodeIn(row *record.Row, codes []wording.Code) bool {
	return len(row.Problems) > 0 && slices.Contains(codes, row.Problems[0].Facts.Code)
}

func isExcluded(row *record.Row) bool { return firstCodeIn(row, exclusionCodes) }

func isUnparsed(row *record.Row) bool { return firstCodeIn(row, unparsedCodes) }

// rowProblem returns a problem that no one cell is at fault for.
func rowProblem(facts wording.Facts, cause, message string) record.Problem {
	return record.Problem{Cell: -1, Cause: cause, Message: message, Facts: facts}
}
