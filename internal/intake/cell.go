package intake

import (
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/intake/spelling"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/wording"
)

// The faults of a cell, beside those of package spelling.
const (
	spreadsheetError spelling.Fault = "is a spreadsheet error"
	holdsNUL         spelling.Fault = "contains a NUL character"
	notURL           spelling.Fault = "is not a URL such as https://example.com/a.jpg, and the cell has no link"
	listInScalar     spelling.Fault = "is a list, but the column holds one value"
	dateNotNumber    spelling.Fault = "is a date, not a number; check the cell's format"
	numberNotDate    spelling.Fault = "is a number, not a date; check the cell's format"
	mergedAcross     spelling.Fault = "is merged over several columns; unmerge the cell, and give each column its value"

	retype                      = "; format the column as text and enter the value again"
	rounded      spelling.Fault = "has lost digits: a spreadsheet keeps only 15 of a number" + retype
	dateInText   spelling.Fault = "is a date that a spreadsheet seems to have made of a text such as 3-4" + retype
	numberInList spelling.Fault = "is a number that a spreadsheet may have made of a list such as 3,4" + retype
)

var faultCodes = map[spelling.Fault]wording.Code{
	spreadsheetError: sheet.CodeSpreadsheetError, holdsNUL: CodeNUL, notURL: CodeNotURL, listInScalar: CodeListInScalar,
	dateNotNumber: spelling.CodeNotNumber, numberNotDate: spelling.CodeNotDate, mergedAcross: CodeMergedAcross,
	rounded: spelling.CodeLostDigits, dateInText: CodeDateInText, numberInList: CodeNumberInList,
}

// Value returns the canonical form of a cell in a column of that type, or ""
// for a blank. The column's spelling is nil for a text.
func Value(c *sheet.Cell, row int, typ record.Type, s *spelling.Column) (string, spelling.Fault) {
	if c.Kind != sheet.Text {
		return typedValue(c, row, typ, s)
	}
	text, protected := record.Unprotect(spelling.Trim(c.Text))
	if protected {
		text = spelling.Trim(text)
	}
	switch {
	case text == "":
		return "", ""
	case !protected && spelling.IsError(text):
		return "", spreadsheetError
	case s != nil:
		return s.Read(text, row)
	case !protected && spelling.IsShortened(text):
		return "", spelling.Shortened
	case strings.IndexByte(text, 0) >= 0: // which databases refuse
		return "", holdsNUL
	default:
		return text, ""
	}
}

// typedValue reads a cell that the file stores as something other than text.
func typedValue(c *sheet.Cell, row int, typ record.Type, s *spelling.Column) (string, spelling.Fault) {
	switch {
	case c.Kind == sheet.Blank:
		return "", ""
	case c.Kind >= sheet.Error:
		return "", spelling.Fault(c.Fault())
	case c.Kind == sheet.List && s != nil:
		return "", listInScalar
	case typ != record.Decimal && c.Rounded():
		return "", rounded
	}
	switch typ {
	case record.Integer, record.Decimal:
		if c.Kind == sheet.Number {
			return s.ReadNumber(c.Text, c.Percent(), row)
		}
		if c.Kind == sheet.Date || c.Kind == sheet.Datetime {
			return "", dateNotNumber
		}
		return "", spelling.NotNumber
	case record.Date, record.Datetime:
		if c.Kind == sheet.Number && len(c.Text) != len("20260325") {
			return "", numberNotDate
		}
		return s.Read(c.Text, row)
	case record.Boolean:
		return s.Read(c.Text, row)
	default:
		return c.Shown(), ""
	}
}

// listValue returns the canonical form of a cell in a list column.
func listValue(c *sheet.Cell, separator string) (string, spelling.Fault) {
	switch {
	case c.Kind == sheet.List:
		list := record.ListOf(c.Items())
		if strings.IndexByte(list, 0) >= 0 {
			return "", holdsNUL
		}
		return list, ""
	case c.Kind == sheet.Number && !c.Rounded() && mayHaveBeenList(c, separator):
		return "", numberInList
	}
	text, fault := Value(c, 0, record.List, nil)
	if text == "" {
		return "", fault
	}
	return record.SplitList(text, separator), ""
}

// mayHaveBeenList reports whether a spreadsheet may have taken a list's separator for a mark in a number.
func mayHaveBeenList(c *sheet.Cell, separator string) bool {
	return strings.ContainsAny(separator, ",.") && strings.Contains(c.Text, ".") ||
		strings.ContainsAny(separator, ",. ") && c.Grouped()
}

func isURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && len(u.Scheme) > 1 && (u.Host != "" || u.Scheme == "mailto" && u.Opaque != "")
}

// replace applies a column's blank and map to a whole cell, or to one element of a list.
func replace(c *plan.Column, text string) (replacement string, replaced bool) {
	if c.Blank == nil && c.Map == nil {
		return "", false
	}
	folded := plan.FoldText(text)
	if c.Blank[folded] {
		return "", true
	}
	replacement, replaced = c.Map[folded]
	return replacement, replaced
}

// tidy finishes the value of a text or a list: the elements' blank and map, the letter case, and look-alikes.
func tidy(c *plan.Column, value string) string {
	if c.Type == record.List && c.Wide == nil && (c.Blank != nil || c.Map != nil) {
		var elements []string
		for _, element := range record.Elements(value) {
			if replacement, replaced := replace(c, element); replaced {
				element = record.SplitList(replacement, c.Separator)
			}
			elements = append(elements, record.Elements(element)...)
		}
		value = record.ListOf(elements)
	}
	if c.Recase != nil {
		value = c.Recase(value)
	}
	if c.Identifies {
		value = unifyLookalikes(value)
	}
	return value
}

// unifyLookalikes gives texts that look the same one spelling: composed accents,
// plain spaces, and no invisible characters.
func unifyLookalikes(text string) string {
	if isASCII(text) {
		return text
	}
	var previous rune
	text = strings.Map(func(r rune) rune {
		joins := r == '\u200c' || r == '\u200d' // these shape emoji and some scripts, but not Latin
		switch {
		case unicode.Is(unicode.Zs, r):
			r = ' '
		case joins && previous < utf8.RuneSelf, !joins && unicode.In(r, invisible):
			return -1
		}
		previous = r
		return r
	}, text)
	return strings.TrimSpace(norm.NFC.String(text))
}

// invisible has the soft hyphen, zero-width spaces and marks of direction.
var invisible = &unicode.RangeTable{R16: []unicode.Range16{
	{Lo: 0x00ad, Hi: 0x00ad, Stride: 1}, {Lo: 0x200b, Hi: 0x200f, Stride: 1}, {Lo: 0x202a, Hi: 0x202e, Stride: 1},
	{Lo: 0x2060, Hi: 0x2069, Stride: 1}, {Lo: 0xfeff, Hi: 0xfeff, Stride: 1},
}}

func isASCII(text string) bool {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}
