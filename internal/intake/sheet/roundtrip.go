package sheet

import (
	"slices"
	"strings"
)

// The headers that a results file adds to the user's own.
const (
	RowHeader      = "Import row"
	StateHeader    = "Import state"
	MessageHeader  = "Import message"
	StepHeader     = "Import step"
	AppliedHeader  = "Import steps applied"
	RecordIDHeader = "Import record ID"
	EffectHeader   = "Import effect"
	ChangesHeader  = "Import changes"
	ReceiptHeader  = "Import receipt"
)

var resultHeaders = []string{
	RowHeader, StateHeader, MessageHeader, StepHeader, AppliedHeader, RecordIDHeader, EffectHeader, ChangesHeader,
	ReceiptHeader,
}

// IgnoredSuffix ends the header, in a results file, of a column that an option
// kept out of the import.
const IgnoredSuffix = " (ignored)"

// IsAddedHeader reports whether a header is one that a results file adds.
func IsAddedHeader(header string) bool {
	return slices.Contains(resultHeaders, strings.TrimSuffix(header, IgnoredSuffix))
}

// IsResultHeader reports whether a results file added the header or marked it as
// ignored. Such a column gives no warning when the file is imported again.
func IsResultHeader(header string) bool {
	return IsAddedHeader(header) || strings.HasSuffix(header, IgnoredSuffix)
}

// SummarySheet is the name of the sheet, two columns wide, that stands beside
// the rows of a results file.
const SummarySheet = "Summary"

// GuideHeaders head the table that explains a template's columns. They are
// among the first five rows of their sheet.
var GuideHeaders = []string{"Column", "Required", "Type", "Description", "Rules", "Example"}

// Escape returns text as a CSV field that no spreadsheet program takes for a
// formula, by putting an apostrophe before it if need be. The CSV reader takes
// that apostrophe off again. A negative number is no formula, and stays a number.
func Escape(text string) string {
	digits, negative := strings.CutPrefix(strings.TrimLeft(text, " "), "-")
	if negative && strings.Trim(digits, "0123456789., ") == "" || !startsLikeFormula(text) {
		return text
	}
	return "'" + text
}

// unescape undoes Escape, and the escaping of programs that do it to negative numbers too.
func unescape(field string) string {
	if field != "" && field[0] == '\'' && startsLikeFormula(field[1:]) {
		return field[1:]
	}
	return field
}

// startsLikeFormula looks past apostrophes, so that text which already looks
// escaped gets one more and survives.
func startsLikeFormula(text string) bool {
	text = strings.TrimLeft(text, "' ")
	return text != "" && strings.IndexByte("=+-@\t\r\n", text[0]) >= 0
}
