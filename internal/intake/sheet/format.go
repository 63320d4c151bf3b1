package sheet

import (
	"strconv"
	"strings"
	"sync"

	"github.com/xuri/excelize/v2"
	"github.com/xuri/nfp"
)

// A meaning is what a number format makes of a number.
type meaning uint8

const (
	asCode     meaning = iota + 1 // an identifier: 00000, 000-00-0000, "SKU-"0
	asDate                        // with or without a time
	asClock                       // h:mm
	asDuration                    // [h]:mm
)

// A numberFormat is one that changes what a number means. Those that only
// round, group or scale it are not kept: the value counts, not its looks.
type numberFormat struct {
	meaning meaning
	code    string
	padded  bool // the code is all zeros
	printer *printer
}

type stylesPart struct {
	Formats []struct {
		ID   string `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
	} `xml:"numFmts>numFmt"`
	Styles []struct {
		Format string `xml:"numFmtId,attr"`
	} `xml:"cellXfs>xf"`
}

// formats returns the format of each cell style.
func (s stylesPart) formats() []*numberFormat {
	byID := builtInFormats()
	shared := &printer{}
	for _, f := range s.Formats {
		byID[f.ID] = nil
		if m := meaningOf(f.Code); m != 0 {
			byID[f.ID] = &numberFormat{m, f.Code, strings.Trim(f.Code, "0") == "", shared}
		}
	}
	formats := make([]*numberFormat, len(s.Styles))
	for i, style := range s.Styles {
		formats[i] = byID[style.Format]
	}
	return formats
}

// builtInFormats returns the formats that a file names by number alone, with
// the East Asian and Thai ones.
func builtInFormats() map[string]*numberFormat {
	byID := map[string]*numberFormat{}
	for m, ids := range map[meaning]string{
		asDate:     "14 15 16 17 22 27 28 29 30 31 34 35 36 50 51 52 53 54 55 56 57 58 71 72 73 74 77 81",
		asClock:    "18 19 20 21 32 33 45 47 75 76 78 80",
		asDuration: "46 79",
	} {
		for id := range strings.FieldsSeq(ids) {
			byID[id] = &numberFormat{meaning: m}
		}
	}
	return byID
}

// meaningOf returns 0 for the format of a plain number.
func meaningOf(code string) meaning {
	const longest = 1024 // Excel stops at 255 characters
	if len(code) > longest {
		return 0
	}
	parser := nfp.NumberFormatParser()
	sections := parser.Parse(code)
	if len(sections) == 0 {
		return 0
	}
	if m := timeMeaning(sections[0].Items); m != 0 {
		return m
	}
	if makesCode(sections[0].Items) {
		return asCode
	}
	return 0
}

func timeMeaning(tokens []nfp.Token) meaning {
	var letters string
	for _, t := range tokens {
		switch value := strings.ToLower(t.TValue); {
		case t.TType == nfp.TokenTypeElapsedDateTimes:
			return asDuration
		case t.TType == nfp.TokenTypeGeneral, t.TType == nfp.TokenTypeHashPlaceHolder,
			t.TType == nfp.TokenTypeZeroPlaceHolder && !strings.HasSuffix(letters, "s"):
			return 0 // in 0.00 USD the letters are no date; only seconds take digits, as in ss.00
		case t.TType == nfp.TokenTypeDateTimes && !strings.Contains(value, "/"): // not AM/PM
			letters += value
		}
	}
	switch {
	case strings.ContainsAny(letters, "yd"):
		return asDate
	case strings.ContainsAny(letters, "hs"):
		return asClock
	case strings.Contains(letters, "m"):
		return asDate
	default:
		return 0
	}
}

// makesCode reports whether a format pads a whole number with zeros or sets
// text before or among its digits. A unit after them or a currency does not count.
func makesCode(tokens []nfp.Token) bool {
	var zeros int
	var lettered, pending bool
	for _, t := range tokens {
		switch t.TType {
		case nfp.TokenTypeZeroPlaceHolder, nfp.TokenTypeHashPlaceHolder:
			zeros += strings.Count(t.TValue, "0")
			lettered = lettered || pending
		case nfp.TokenTypeLiteral:
			pending = pending || strings.Trim(t.TValue, " $€£¥") != ""
		case nfp.TokenTypeColor, nfp.TokenTypeCondition, nfp.TokenTypeAlignment, nfp.TokenTypeCurrencyLanguage:
		default:
			return false
		}
	}
	return zeros > 1 || lettered
}

// render returns a whole number as a format that makes codes shows it.
func (f *numberFormat) render(digits string) string {
	if f.padded { // by far the commonest, and a hundred times quicker
		return f.code[min(len(digits), len(f.code)):] + digits
	}
	if shown, err := f.printer.print(f.code, digits); err == nil && shown != "" {
		return shown
	}
	return digits
}

// A printer renders number formats. excelize does that for a cell of a
// workbook only, so it keeps a workbook of one cell.
type printer struct {
	mu     sync.Mutex
	book   *excelize.File
	styles map[string]int
}

func (p *printer) print(code, digits string) (string, error) {
	const sheet, cell = "Sheet1", "A1"
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.book == nil {
		p.book, p.styles = excelize.NewFile(), map[string]int{}
	}
	n, err := strconv.ParseInt(digits, 10, 64)
	if err != nil {
		return "", err
	}
	style, ok := p.styles[code]
	if !ok {
		if style, err = p.book.NewStyle(&excelize.Style{CustomNumFmt: &code}); err != nil {
			return "", err
		}
		p.styles[code] = style
	}
	if err := p.book.SetCellInt(sheet, cell, n); err != nil {
		return "", err
	}
	if err := p.book.SetCellStyle(sheet, cell, cell, style); err != nil {
		return "", err
	}
	shown, err := p.book.GetCellValue(sheet, cell)
	return strings.TrimSpace(shown), err
}
