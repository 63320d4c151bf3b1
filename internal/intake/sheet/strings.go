package sheet

import (
	"bytes"
	"errors"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

const stringsPerPage = 1024

// sharedStrings is a workbook's table of texts, packed so that each costs four
// bytes beyond its own and nothing to the garbage collector.
type sharedStrings struct {
	pages []stringPage
	count int
}

type stringPage struct {
	text   string
	bounds []uint32 // string i lies between bounds i and i+1
}

func (s *sharedStrings) get(index int) string {
	page, i := &s.pages[index/stringsPerPage], index%stringsPerPage
	return page.text[page.bounds[i]:page.bounds[i+1]]
}

func (s *sharedStrings) read(w *walker) {
	var text []byte
	for more := true; more; {
		text = text[:0]
		bounds := make([]uint32, 1, stringsPerPage+1)
		for len(bounds) <= stringsPerPage {
			if more = w.next(); !more {
				break
			}
			if string(w.name) != "si" {
				w.skip()
				continue
			}
			text = w.richText(text)
			bounds = append(bounds, uint32(len(text)))
		}
		s.pages = append(s.pages, stringPage{string(text), bounds})
		if s.count += len(bounds) - 1; s.count > maxStrings {
			w.fail(tooLarge("the workbook holds more than %d different texts; split it or save it as CSV", maxStrings))
		}
	}
}

// richText appends a shared or inline string to dst: its text and that of its
// runs, without phonetic readings.
func (w *walker) richText(dst []byte) []byte {
	start := len(dst)
	for depth := 1; depth > 0 && w.err == nil; {
		switch {
		case !w.next():
			depth--
		case string(w.name) == "t":
			if dst = w.text(dst); len(dst)-start > MaxCellBytes {
				w.fail(textTooLong())
			}
		case string(w.name) == "r":
			depth++
		default:
			w.skip()
		}
	}
	return w.finishText(dst, start)
}

// finishText checks the text in buf from start on and decodes its escapes.
func (w *walker) finishText(buf []byte, start int) []byte {
	text := buf[start:]
	if !utf8.Valid(text) {
		w.fail(errors.New("it holds text that is not UTF-8"))
	}
	if bytes.IndexByte(text, '_') < 0 {
		return buf
	}
	// In place: a character is shorter than its escape.
	for buf = buf[:start]; len(text) > 0; {
		r, ok := escapedUnit(text)
		if !ok {
			buf, text = append(buf, text[0]), text[1:]
			continue
		}
		text = text[escapeLength:]
		if low, ok := escapedUnit(text); ok && utf16.DecodeRune(r, low) != utf8.RuneError {
			r, text = utf16.DecodeRune(r, low), text[escapeLength:]
		}
		buf = utf8.AppendRune(buf, r)
	}
	return buf
}

const escapeLength = len("_x000D_")

// escapedUnit reads the escape by which a workbook holds what XML cannot.
func escapedUnit(text []byte) (rune, bool) {
	if len(text) < escapeLength || text[0] != '_' || text[1] != 'x' || text[6] != '_' {
		return 0, false
	}
	unit, err := strconv.ParseUint(string(text[2:6]), 16, 16)
	return rune(unit), err == nil
}
