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
)

var resultHeaders = []string{
	RowHeader, StateHeader, MessageHeader, StepHeader, AppliedHeader, RecordIDHeader, EffectHeader, ChangesHeader,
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
// that apostrophe off again.
func Escape(text string) string {
	if needsEscape(text) {
		return "'" + text
	}
	return text
}

// unescape undoes Escape.
func unescape(field string) string {
	if field != "" && field[0] == '\'' && needsEscape(field[1:]) {
		return field[1:]
	}
	return field
}

// needsEscape looks past apostrophes, so that text which already looks escaped
// gets one more and survives. A negative number is no formula and stays a number.
func needsEscape(text string) bool {
	text = strings.TrimLeft(text, "' ")
	if text == "" {
		return false
	}
	switch text[0] {
	case '=', '+', '@', '\t', '\r', '\n':
		return true
	case '-':
		return strings.Trim(text[1:], "0123456789., ") != ""
	default:
		return false
	}
}
