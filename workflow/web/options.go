package web

import (
	"slices"

	"github.com/rowstep/rowstep/internal/wording"
)

// An option is a field of an upload that the page offers, and that messages may name.
type option struct {
	Name, Label string
	Input       string   // text, number, checkbox, select or textarea
	Unset       string   // what holds if it is left alone
	Choices     []choice // of a select
}

type choice struct {
	Value, Label string
	Selected     bool
}

// choices takes values and labels in turn.
func choices(valuesAndLabels ...string) (all []choice) {
	for pair := range slices.Chunk(valuesAndLabels, 2) {
		all = append(all, choice{Value: pair[0], Label: pair[1]})
	}
	return all
}

const (
	fromFile   = "Found from the file"
	fromValues = "Found from the values"
)

var fileOptions = []option{
	{Name: "source", Label: "Source", Input: "select", Unset: "By the file’s name"},
	{Name: "sheet", Label: "Sheet", Input: "select", Unset: "The one that matches"},
	{Name: "header_row", Label: "Header row", Input: "number", Unset: "Found by its names"},
	{Name: "encoding", Label: "Encoding", Input: "select", Unset: "Unicode", Choices: choices(
		"windows-1252", "Western European (windows-1252)", "iso-8859-15", "Western European (iso-8859-15)",
		"macintosh", "Western European (Mac)", "windows-1250", "Central European (windows-1250)",
		"iso-8859-2", "Central European (iso-8859-2)", "windows-1257", "Baltic (windows-1257)",
		"windows-1251", "Cyrillic (windows-1251)", "koi8-r", "Cyrillic (koi8-r)", "windows-1253", "Greek (windows-1253)",
		"windows-1254", "Turkish (windows-1254)", "windows-1255", "Hebrew (windows-1255)",
		"windows-1256", "Arabic (windows-1256)", "windows-874", "Thai (windows-874)",
		"windows-1258", "Vietnamese (windows-1258)", "shift_jis", "Japanese (Shift JIS)", "euc-jp", "Japanese (EUC-JP)",
		"gb18030", "Simplified Chinese (GB 18030)", "big5", "Traditional Chinese (Big5)", "euc-kr", "Korean (EUC-KR)",
		"utf-16le", "UTF-16, little-endian", "utf-16be", "UTF-16, big-endian", "utf-8", "UTF-8")},
	{Name: "delimiter", Label: "Delimiter", Input: "text", Unset: fromFile},
	{Name: "quote", Label: "Quotes around fields", Input: "select", Unset: fromFile,
		Choices: choices("double", `Double: "…"`, "single", "Single: '…'", "none", "None")},
	{Name: "escape", Label: "Quotes inside fields", Input: "select", Unset: fromFile,
		Choices: choices("backslash", `After a backslash: \"`, "none", `Doubled: ""`)},
	{Name: "decimal", Label: "Decimal mark", Input: "select", Unset: fromValues,
		Choices: choices("point", "Point: 1,234.50", "comma", "Comma: 1.234,50")},
	{Name: "date_order", Label: "Dates", Input: "select", Unset: fromValues,
		Choices: choices("dmy", "Day, month, year", "mdy", "Month, day, year", "ymd", "Year, month, day")},
	{Name: "century", Label: "Two-digit years start at", Input: "number", Unset: fromValues},
	{Name: "timezone", Label: "Time zone", Input: "text", Unset: "UTC"},
	{Name: "hidden_rows", Label: "Hidden rows", Input: "select", Unset: "Imported, with a warning",
		Choices: choices("include", "Import them", "exclude", "Leave them out")},
	{Name: "struck_rows", Label: "Struck-through rows", Input: "select", Unset: "They fail",
		Choices: choices("include", "Import them", "exclude", "Leave them out", "fail", "Fail them")},
	{Name: "only", Label: "Only these columns", Input: "text", Unset: "All; or price, stock"},
	{Name: "set", Label: "Same in every row", Input: "textarea", Unset: "column=value, one a line"},
	{Name: "no_header", Label: "The file has no header row", Input: "checkbox"},
	{Name: "ragged_lines", Label: "Lines may differ in length", Input: "checkbox"},
	{Name: "all_rows", Label: "Totals and notes are data", Input: "checkbox"},
	{Name: "again", Label: "Import again what was imported before", Input: "checkbox"},
	{Name: "allow_missing", Label: "Missing rows allowed", Input: "number", Unset: "The importer’s limit"},
}

var importOptions = []option{
	{Name: "max_errors", Label: "Failed rows allowed", Input: "text", Unset: "Any; or 10, or 5%"},
	{Name: "tenant", Label: "Tenant", Input: "text"},
	{Name: "param", Label: "Parameters", Input: "textarea", Unset: "name=value, one a line"},
}

// otherOptions are what messages may name that stands elsewhere on the pages.
var otherOptions = []option{
	{Name: "map", Label: "Columns"},
	{Name: "cascade", Label: "Also remove what refers to them", Input: "checkbox"},
	{Name: "force", Label: "Leave in place what has no undo", Input: "checkbox"},
}

func optionNames() (names []string) {
	for _, o := range slices.Concat(fileOptions, importOptions) {
		names = append(names, o.Name)
	}
	return names
}

// respell names the options in a message as the pages label them.
func respell(message string) string { return wording.Respell(message, spellOption) }

func spellOption(name, value string) string {
	all := slices.Concat(fileOptions, importOptions, otherOptions)
	named := option{Label: name}
	if i := slices.IndexFunc(all, func(o option) bool { return o.Name == name }); i >= 0 {
		named = all[i]
	}
	if i := slices.IndexFunc(named.Choices, func(c choice) bool { return c.Value == value }); i >= 0 {
		value = named.Choices[i].Label
	}
	switch {
	case name == "map":
		return "the choices under “" + named.Label + "”"
	case value == "", named.Input == "checkbox":
		return "the option “" + named.Label + "”"
	}
	return "the option “" + named.Label + "” set to “" + value + "”"
}
