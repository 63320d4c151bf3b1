package sheet

import "strings"

// An odsFormat is a number format of an .ods file, translated into the code that
// xlsx and xls would have, so that all three show a number alike.
type odsFormat struct {
	code     string
	branches []odsBranch
}

// An odsBranch gives the numbers that meet a condition another format.
type odsBranch struct{ condition, format string }

func (f odsFormat) size() int {
	size := len(f.code)
	for _, b := range f.branches {
		size += len(b.condition) + len(b.format)
	}
	return size
}

// fullCode returns the code with a section for each branch.
func (f odsFormat) fullCode(all map[string]odsFormat) string {
	var code string
	for _, b := range f.branches {
		code += "[" + b.condition + "]" + all[b.format].code + ";"
	}
	return code + f.code
}

var odsCodes = map[string]string{
	"year": "yyyy", "month": "mm", "day": "dd", "hours": "hh", "minutes": "mm", "seconds": "ss",
	"day-of-week": "ddd", "quarter": "mm", "week-of-year": "mm",
	"scientific-number": "0E+0", "fraction": "?/?", "currency-symbol": "[$$]", "text-content": "@", "boolean": "General",
}

var odsConditions = strings.NewReplacer("value()", "", "!=", "<>", " ", "")

// readODSFormat goes through a number-style, a date-style or the like.
func readODSFormat(w *walker) odsFormat {
	const mostBranches = 3
	var f odsFormat
	percent := string(w.name) == "percentage-style"
	if string(w.find("truncate-on-overflow")) == "false" {
		f.code = "[h]"
	}
	for w.next() {
		switch name := string(w.name); {
		case len(f.code) > maxCodeBytes:
			w.skip()
		case name == "number":
			f.code += readODSNumber(w)
		case name == "text" && percent:
			f.code += strings.ReplaceAll(quoteLiteral(w), `\%`, "%")
		case name == "text":
			f.code += quoteLiteral(w)
		case name == "map" && len(f.branches) < mostBranches:
			condition := odsConditions.Replace(w.findText("condition"))
			f.branches = append(f.branches, odsBranch{condition, string(w.find("apply-style-name"))})
			w.skip()
		default:
			f.code += odsCodes[name]
			if name == "seconds" {
				f.code += "." + strings.Repeat("0", digitCount(w.find("decimal-places")))
			}
			w.skip()
		}
	}
	return f
}

// quoteLiteral reads an element's text as a code that shows it.
func quoteLiteral(w *walker) string {
	var code strings.Builder
	for _, r := range string(w.text(nil)) {
		if code.Len() <= maxCodeBytes {
			code.WriteByte('\\')
			code.WriteRune(r)
		}
	}
	return code.String()
}

const mostDigits = 64

func digitCount(attribute []byte) int { return min(max(parseIndex(attribute), 0), mostDigits) }

// readODSNumber translates the element that says how the digits are shown.
func readODSNumber(w *walker) string {
	padded := digitCount(w.find("min-integer-digits"))
	places, leastPlaces := w.find("decimal-places"), w.find("min-decimal-places")
	general := places == nil
	decimals := digitCount(places)
	fixedDecimals := decimals
	if leastPlaces != nil || w.find("decimal-replacement") != nil {
		fixedDecimals = min(digitCount(leastPlaces), decimals)
	}
	grouped := isTrue(w.find("grouping")) || w.find("display-factor") != nil

	var embedded [mostDigits + 1]string // by the number of digits after it
	digits := max(padded, 1)
	w.each("embedded-text", func() {
		position := digitCount(w.find("position"))
		embedded[position] = quoteLiteral(w)
		digits = max(digits, position+1)
	})
	switch {
	case grouped:
		return "#,##0"
	case general && digits == 1:
		return "General"
	}
	var code string
	for position := digits - 1; position >= 0; position-- {
		placeholder := "#"
		if position < padded {
			placeholder = "0"
		}
		code += placeholder + embedded[position]
	}
	if decimals > 0 {
		code += "." + strings.Repeat("0", fixedDecimals) + strings.Repeat("#", decimals-fixedDecimals)
	}
	return code
}
