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

// IsResultHeader reports whether a header is one that a results file adds. Such
// a column is ignored without a warning when the file is imported again.
func IsResultHeader(header string) bool {
	return slices.Contains(resultHeaders, strings.TrimSpace(header))
}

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
