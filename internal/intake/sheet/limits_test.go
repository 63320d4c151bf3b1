package sheet

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"
)

// declaring returns a workbook with a part that claims to inflate to size bytes.
func declaring(t *testing.T, name string, size int64) []byte {
	t.Helper()
	var buf bytes.Buffer
	z := zip.NewWriter(&buf)
	for part, text := range book("") {
		if part != name {
			w, err := z.Create(part)
			must(t, err)
			_, err = w.Write([]byte(text))
			must(t, err)
		}
	}
	_, err := z.CreateRaw(&zip.FileHeader{Name: name, Method: zip.Deflate, UncompressedSize64: uint64(size)})
	must(t, err)
	must(t, z.Close())
	return buf.Bytes()
}

func TestPastALimit(t *testing.T) {
	long := strings.Repeat("x", MaxCellBytes)
	shared := func(rows string) []byte {
		return book(rows).with(stringsPart, "<sst><si><t>"+long+"</t></si></sst>").zip(t)
	}
	styled := func(styles string) []byte {
		return book("").with(stylesName, "<styleSheet>"+styles+"</styleSheet>").zip(t)
	}
	var formats, styles strings.Builder
	for id := range maxFormats + 1 {
		fmt.Fprintf(&formats, `<numFmt numFmtId="%d" formatCode="%[1]d"/>`, id)
		fmt.Fprintf(&styles, `<xf numFmtId="%d"/>`, id)
	}
	const use = `<c t="s"><v>0</v></c>`
	for name, c := range map[string]struct {
		data []byte
		word string
	}{
		"CSV cell":         {[]byte("a\nb," + long + "x\n"), "line 2, column B"},
		"CSV open quote":   {[]byte("a\n\"" + strings.Repeat("b,c\n", MaxCellBytes)), "line 2 opens a quote"},
		"CSV row":          {[]byte(strings.Repeat(long+",", 17)), "16 MiB"},
		"CSV columns":      {[]byte(strings.Repeat(",", MaxColumns)), "16,384 columns"},
		"CSV rows":         {bytes.Repeat([]byte("\n"), MaxRows+1), "20,000,000 rows"},
		"worksheet":        {declaring(t, sheetPart, MaxInflatedBytes+1), "4 GiB"},
		"shared strings":   {declaring(t, stringsPart, MaxStringsBytes+1), "1 GiB"},
		"styles":           {declaring(t, stylesName, maxIndexBytes+1), "64 MiB"},
		"xlsx cell":        {book(`<row><c t="str"><v>` + long + `x</v></c></row>`).zip(t), "1 MiB"},
		"xlsx token":       {book(strings.Repeat(long, 20)).zip(t), "1 MiB"},
		"xlsx row":         {shared("<row>" + strings.Repeat(use, 17) + "</row>"), "16 MiB"},
		"repeated strings": {shared(strings.Repeat("<row>"+use+"</row>", 4097)), "4 GiB"},
		"count of styles":  {styled("<cellXfs>" + strings.Repeat("<xf/>", maxStyles+1) + "</cellXfs>"), "262,144 styles"},
		"number formats": {
			styled("<numFmts>" + formats.String() + "</numFmts><cellXfs>" + styles.String() + "</cellXfs>"), "number formats",
		},
		"ods rows":    {ods(t, odsTable(`<row number-rows-repeated="1048577"><c n="1"/></row>`)), "1,048,576 rows"},
		"ods columns": {ods(t, odsTable(`<row><c n="1" number-columns-repeated="16385"/></row>`)), "16,384 columns"},
		"ods cells": {
			ods(t, odsTable(`<row number-rows-repeated="1000000"><c n="1" number-columns-repeated="16000"/></row>`)), "cells",
		},
		"ods spaces":   {ods(t, odsTable(`<row><c><p><s c="99999999"/></p></c></row>`)), "1 MiB"},
		"JSON cell":    {[]byte(`{"a":"` + long + `x"}`), "line 1, column A"},
		"JSON line":    {[]byte("{\"a\":1}\n" + strings.Repeat(long, 17)), "line 2 is longer"},
		"xlsx columns": {book(`<row><c r="XFE1"/></row>`).zip(t), "16,384 columns"},
		"xlsx rows":    {book(`<row r="1048577"/>`).zip(t), "1,048,576 rows"},
	} {
		t.Run(name, func(t *testing.T) {
			if err := wantRefusal(t, c.data, Options{}, c.word); !errors.Is(err, ErrTooLarge) {
				t.Errorf("%v is not ErrTooLarge", err)
			}
		})
	}
	if _, err := Open(strings.NewReader(""), MaxFileBytes+1, Options{}); !errors.Is(err, ErrTooLarge) {
		t.Errorf("a file past the limit: %v", err)
	}
}

func TestUpToTheLimits(t *testing.T) {
	for name, c := range map[string]struct {
		data        []byte
		rows, width int
	}{
		"full worksheet": {book(strings.Repeat(`<row><c><v>1</v></c></row>`, MaxWorksheetRows)).zip(t),
			MaxWorksheetRows, 1},
		"ten million rows":  {bytes.Repeat([]byte("1\n"), 10_000_000), 10_000_000, 1},
		"last column":       {book(`<row><c r="XFD1"><v>1</v></c></row>`).zip(t), 1, MaxColumns},
		"last CSV column":   {[]byte(strings.Repeat(",", MaxColumns-1) + "1"), 1, MaxColumns},
		"longest CSV field": {[]byte(`a,"` + strings.Repeat(`""`, MaxCellBytes) + "\"\n"), 1, 2},
	} {
		f, err := open(c.data, Options{})
		must(t, err)
		var last Row
		for row, err := range f.Sheets[0].Rows() {
			if err != nil {
				t.Fatal(name, err)
			}
			last = row
		}
		if last.Number != c.rows || len(last.Cells) != c.width {
			t.Errorf("%s: ends with row %d of %d cells", name, last.Number, len(last.Cells))
		}
	}
}
