package sheet

import (
	"bytes"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// readSharedStrings reads the part of an xlsx file that has its texts.
func (s *sharedStrings) readSharedStrings(w *walker) {
	var text []byte
	w.each("si", func() {
		var struck bool
		text, struck = w.richText(text[:0])
		w.fail(s.add(text, struck))
	})
	w.fail(s.finish())
}

// richText appends a shared or inline string to dst: its text and that of its
// runs, without phonetic readings. It also reports whether a run is struck through.
func (w *walker) richText(dst []byte) (_ []byte, struck bool) {
	start := len(dst)
	for depth := 1; depth > 0 && w.err == nil; {
		switch {
		case !w.next():
			depth--
		case string(w.name) == "t":
			dst = w.text(dst)
			if len(dst)-start > MaxCellBytes {
				w.fail(textTooLong())
			}
		case string(w.name) == "r":
			depth++
		case string(w.name) == "rPr":
			struck = w.fontIsStruck() || struck
		default:
			w.skip()
		}
	}
	return w.finishText(dst, start), struck
}

// fontIsStruck goes through the properties of a font.
func (w *walker) fontIsStruck() (struck bool) {
	w.each("strike", func() {
		value := w.find("val")
		struck = value == nil || isTrue(value)
		w.skip()
	})
	return struck
}

// finishText checks the text in buf from start on and decodes its escapes.
func (w *walker) finishText(buf []byte, start int) []byte {
	text := buf[start:]
	w.checkUTF8(text)
	if bytes.IndexByte(text, '_') < 0 {
		return buf
	}
	// In place: a character is shorter than its escape.
	for buf = buf[:start]; len(text) > 0; {
		r, ok := escapedUnit(text)
		if !ok {
			buf = append(buf, text[0])
			text = text[1:]
			continue
		}
		text = text[escapeLength:]
		if low, ok := escapedUnit(text); ok && utf16.DecodeRune(r, low) != utf8.RuneError {
			r = utf16.DecodeRune(r, low)
			text = text[escapeLength:]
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
