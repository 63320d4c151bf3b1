package sheet

import (
	"slices"
	"strings"
	"time"
)

// A meaning is what a number format makes of a number.
type meaning uint8

const (
	asNumber   meaning = iota
	asDate             // with or without a time
	asClock            // h:mm
	asDuration         // [h]:mm
)

// A numberFormat is how a workbook shows the numbers of some of its cells.
type numberFormat struct {
	meaning     meaning
	partialDate bool      // it shows a date without the year, or without the day
	subseconds  int       // the decimals of a second that it shows
	sections    []section // of one that shows a number
}

// showsTime reports whether the format makes a date or a time of a number.
func (f *numberFormat) showsTime() bool { return f != nil && f.meaning != asNumber }

// resolution returns the unit to which a time is rounded: what a cell does not
// show of a second is noise. A time with no format keeps its milliseconds.
func (f *numberFormat) resolution() time.Duration {
	switch {
	case !f.showsTime():
		return time.Millisecond
	case f.subseconds == 0:
		return time.Second
	case f.subseconds <= 3:
		return time.Millisecond
	default:
		return time.Microsecond
	}
}

// parseFormat returns nil for a code that shows a number as it is.
func parseFormat(code string) *numberFormat {
	tokens := splitCode(code)
	if f := timeFormat(tokens[0]); f != nil {
		return f
	}
	sections := numberSections(tokens)
	if !slices.ContainsFunc(sections, func(s section) bool { return s.displayed || s.grouped || s.percent }) {
		return nil
	}
	return &numberFormat{sections: sections}
}

// timeFormat returns nil unless the tokens show a date or a time.
func timeFormat(tokens []token) *numberFormat {
	var f numberFormat
	var letters string
	for _, t := range tokens {
		switch {
		case t.kind == elapsedToken:
			f.meaning = asDuration
			letters += strings.ToLower(t.text)
		case t.kind == dateToken:
			letters += t.text
		case t.kind == digitToken && strings.HasSuffix(letters, "s"):
			f.subseconds++
		case t.kind == digitToken || t.kind == generalToken:
			return nil // in 0.00 DM the letters are no date
		}
	}
	switch {
	case f.meaning == asDuration:
	case strings.ContainsAny(letters, "hs") && !strings.ContainsAny(letters, "yd"):
		f.meaning = asClock
	case strings.ContainsAny(letters, "ymd"):
		f.meaning = asDate
		f.partialDate = !strings.ContainsAny(letters, "yeb") || !strings.Contains(letters, "d")
	default:
		return nil
	}
	return &f
}

// builtInCodes has a code like that of each format which xlsx and xls name by
// number alone, with the East Asian and Thai ones.
var builtInCodes = func() map[int]string {
	codes := map[int]string{}
	for code, ids := range map[string][]int{
		"0.00":       {2},
		"#,##0":      {3, 4, 5, 6, 7, 8, 37, 38, 39, 40, 41, 42, 43, 44},
		"0%":         {9},
		"0.00%":      {10},
		"yyyy-mm-dd": {14, 15, 22, 27, 28, 29, 30, 31, 34, 35, 36, 50, 51, 52, 53, 54, 57, 58, 71, 72, 77, 81},
		"d-mmm":      {16, 56, 73},
		"mmm-yy":     {17, 55, 74},
		"h:mm:ss":    {18, 19, 20, 21, 32, 33, 45, 75, 76, 78},
		"[h]:mm:ss":  {46, 79},
		"mm:ss.0":    {47, 80},
	} {
		for _, id := range ids {
			codes[id] = code
		}
	}
	return codes
}()

// A style is what matters of a cell's looks.
type style struct {
	format *numberFormat
	struck bool
}

// A formatTable parses the number formats of a workbook, each once.
type formatTable struct {
	codes  map[int]string // those that the workbook defines, by their numbers
	parsed map[string]*numberFormat
}

func newFormatTable() *formatTable {
	return &formatTable{codes: map[int]string{}, parsed: map[string]*numberFormat{}}
}

func (t *formatTable) define(id int, code string) error {
	if len(t.codes) >= maxStyles {
		return tooMany("styles", maxStyles)
	}
	if len(code) > maxCodeBytes {
		code = ""
	}
	t.codes[id] = code
	return nil
}

// A styleReference is a style as xlsx and xls store it: by the numbers of its format and font.
type styleReference struct{ format, font int }

func (t *formatTable) styles(references []styleReference, struckFonts []bool) ([]style, error) {
	styles := make([]style, len(references))
	for i, r := range references {
		code, defined := t.codes[r.format]
		if !defined {
			code = builtInCodes[r.format]
		}
		format, err := t.byCode(code)
		if err != nil {
			return nil, err
		}
		styles[i] = style{format: format, struck: elementOrZero(struckFonts, r.font)}
	}
	return styles, nil
}

// elementOrZero forgives an index that a file gets wrong, as spreadsheet programs do with looks.
func elementOrZero[T any](list []T, index int) (element T) {
	if 0 <= index && index < len(list) {
		return list[index]
	}
	return element
}

func (t *formatTable) byCode(code string) (*numberFormat, error) {
	if len(code) > maxCodeBytes {
		return nil, nil
	}
	f, ok := t.parsed[code]
	if ok {
		return f, nil
	}
	if len(t.parsed) >= maxFormats {
		return nil, tooMany("number formats", maxFormats)
	}
	f = parseFormat(code)
	t.parsed[code] = f
	return f, nil
}
