package record

import (
	"regexp"
	"strings"
)

// misread matches the texts that are not read as they stand: a wrapped text, a
// spreadsheet's error, and a number that a spreadsheet has shortened.
var misread = regexp.MustCompile(`^(="(?s:.*)"|#[\p{Lu}/0¡]+[!?]?|\d([.,]\d*)?[eE]\+\d\d)$`)

// Protect returns the cell that is read as exactly that text. Most texts are
// their own cell; the others are wrapped, as ="8.71E+12".
func Protect(text string) string {
	if text == "" || !strings.ContainsAny(text[:1], "=#0123456789") || !misread.MatchString(text) {
		return text
	}
	return `="` + strings.ReplaceAll(text, `"`, `""`) + `"`
}

// Unprotect returns 00123 for the cell ="00123", which is how exports keep a
// spreadsheet from reading a code as a number. It reports whether the cell was wrapped so.
func Unprotect(cell string) (text string, wrapped bool) {
	if len(cell) < 3 || cell[0] != '=' || cell[1] != '"' || cell[len(cell)-1] != '"' {
		return cell, false
	}
	inner := cell[2 : len(cell)-1]
	if strings.Contains(strings.ReplaceAll(inner, `""`, ""), `"`) {
		return cell, false
	}
	return strings.ReplaceAll(inner, `""`, `"`), true
}
