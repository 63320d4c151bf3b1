package sheet

import (
	"regexp"
	"strings"
)

// foreign refuses a file that people take for a spreadsheet, naming it for what it is.
func foreign(format, description string) error {
	return CodeUnsupported.With("format", format).Errorf(
		"this is %s, which cannot be imported; save it as .xlsx or CSV", description)
}

func encrypted() error {
	return CodeEncrypted.With().Errorf("this is an encrypted workbook; remove its password and save it as .xlsx or CSV")
}

func nestedArchive() error {
	return CodeUnsupported.With("format", "archive").Errorf("this is an archive inside an archive; unpack it first")
}

// refuseArchive names a zip archive that holds no workbook which can be read.
func refuseArchive(a archive) error {
	switch {
	case a.has("xl/workbook.bin"):
		return foreign("xlsb", "an Excel binary workbook (.xlsb)")
	case a.has("index/document.iwa"):
		return foreign("numbers", "an Apple Numbers file")
	case a.has("word/document.xml"):
		return foreign("word", "a Word document")
	case a.has("xl/workbook.xml"):
		return noWorksheet()
	case a.isDocument():
		return foreign("office", "an Office file other than a workbook")
	default:
		return nestedArchive()
	}
}

var htmlStart = regexp.MustCompile(
	`(?i)^\s*(<\?xml[^>]*>\s*)?(<!--|<!doctype html|mime-version:|<(html|head|body|meta|table|style|div)[\s>])`)

// refuseMarkup looks at the start of a text file. Many systems export a web
// page or XML under the name .xls.
func refuseMarkup(text string) error {
	switch {
	case htmlStart.MatchString(text):
		return foreign("html", "a web page (HTML), whatever its name says")
	case strings.HasPrefix(strings.TrimSpace(text), "<?xml"):
		return foreign("xml", "an XML document, such as an Excel 2003 XML spreadsheet")
	case jsonArrayStart.MatchString(text):
		return CodeUnsupported.With("format", "json").Errorf("this is a JSON array, which cannot be imported; " +
			"write one object on each line (JSON Lines), as jq -c '.[]' does")
	default:
		return nil
	}
}
