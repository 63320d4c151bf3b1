package report

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/rowstep/rowstep/internal/record"
)

// A search looks for a text in rows, in any letter case. A nil search finds every row.
type search struct {
	folded []byte
	buffer []byte
}

func newSearch(query string) *search {
	query = strings.TrimSpace(query)
	if query == "" {
		return nil
	}
	return &search{folded: appendFolded(nil, query)}
}

// finds looks in the cells as they were typed, and in the values that they gave.
func (s *search) finds(layout *record.Layout, row *record.Row) bool {
	if s == nil {
		return true
	}
	for _, text := range row.Cells {
		if s.isIn(text) {
			return true
		}
	}
	for i, value := range row.Values {
		cell := layout.Columns[i].Cell
		if (cell < 0 || value != row.Cells[cell]) && s.isIn(value) {
			return true
		}
	}
	return false
}

func (s *search) isIn(text string) bool {
	s.buffer = appendFolded(s.buffer[:0], text)
	return bytes.Contains(s.buffer, s.folded)
}

// appendFolded appends the text in lower case, with accents composed and with
// plain spaces for all others.
func appendFolded(dst []byte, text string) []byte {
	start := len(dst)
	for i := range len(text) {
		b := text[i]
		switch {
		case b >= utf8.RuneSelf:
			return appendFoldedRunes(dst[:start], text)
		case 'A' <= b && b <= 'Z':
			b += 'a' - 'A'
		case b < ' ':
			b = ' '
		}
		dst = append(dst, b)
	}
	return dst
}

func appendFoldedRunes(dst []byte, text string) []byte {
	for _, r := range norm.NFC.String(text) {
		if r < ' ' || unicode.IsSpace(r) {
			r = ' '
		}
		dst = utf8.AppendRune(dst, unicode.ToLower(unicode.ToUpper(r))) // by way of upper case, ς is σ
	}
	return dst
}
