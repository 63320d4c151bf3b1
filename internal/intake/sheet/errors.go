package sheet

import (
	"fmt"
	"strconv"

	"github.com/rowstep/rowstep/internal/wording"
)

// The codes of the errors that refuse a file, each with the values that it has.
const (
	CodeEmptyFile      wording.Code = "empty_file"
	CodeTooLarge       wording.Code = "too_large"          // what, limit
	CodeDamaged        wording.Code = "damaged_file"       // cause
	CodeUnsupported    wording.Code = "unsupported_format" // format
	CodeEncrypted      wording.Code = "encrypted_file"
	CodeSeveralFiles   wording.Code = "several_files"   // files
	CodeWrongEncoding  wording.Code = "wrong_encoding"  // line, encoding
	CodeUnclosedQuote  wording.Code = "unclosed_quote"  // line
	CodeStrayQuote     wording.Code = "stray_quote"     // line, last_line
	CodeBackslashQuote wording.Code = "backslash_quote" // line
	CodeInvalidJSON    wording.Code = "invalid_json"    // line, cause
	CodeInvalidOption  wording.Code = "invalid_option"  // option, value
)

// The codes of cells that have no usable value.
const (
	CodeSpreadsheetError wording.Code = "spreadsheet_error"
	CodeUncalculated     wording.Code = "uncalculated_formula"
	CodeNoSuchDate       wording.Code = "no_such_date"
)

// damaged explains an error met inside a workbook, unless it has been explained.
func damaged(err error) error {
	if err == nil || wording.FactsOf(err).Code != "" {
		return err
	}
	return CodeDamaged.With("cause", err.Error()).Errorf(
		"the workbook is damaged: %w; get a new copy, or open it in a spreadsheet program and save it again", err)
}

// lineError refuses a text file. The message reads on from "line 7 ".
func lineError(code wording.Code, line int, message string, namesAndValues ...string) error {
	facts := code.With(append(namesAndValues, "line", strconv.Itoa(line))...)
	return facts.Errorf("line %d %s", line, message)
}

func invalidOption(name, value, reason string) error {
	facts := CodeInvalidOption.With("option", name, "value", value)
	return facts.Errorf("%s %s", wording.Option(name, value), reason)
}

// inSheet says where in a workbook an error arose.
func inSheet(err error, name string, row int) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("sheet %q, near row %d: %w", name, max(row, 1), err)
}
