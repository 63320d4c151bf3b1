package sheet

import (
	"bytes"
	"strings"
)

// urlMoniker is the class of a hyperlink to a URL, rather than to a file on the author's computer.
const urlMoniker = "\xe0\xc9\xea\x79\xf9\xba\xce\x11\x8c\x82\x00\xaa\x00\x4b\xa9\x0b"

// readHyperlink reads an HLink record. Its layout is the Hyperlink Object of [MS-OSHARED].
func (s *xlsSheet) readHyperlink() {
	const hasTarget, hasFragment, hasLabel, hasFrame, targetIsString = 0x01, 0x08, 0x10, 0x80, 0x100
	link := s.readArea()
	r := &biffReader{data: s.data} // its faults cost only the link
	r.skip(20)                     // a class and a version
	flags := r.uint32()
	for _, unused := range [...]uint32{hasLabel, hasFrame} {
		if flags&unused != 0 {
			r.terminatedString(2 * int64(r.uint32()))
		}
	}
	switch {
	case flags&hasTarget == 0:
	case flags&targetIsString != 0:
		link.target = r.terminatedString(2 * int64(r.uint32()))
	case string(r.take(len(urlMoniker))) == urlMoniker:
		link.target = r.terminatedString(int64(r.uint32()))
	}
	if link.target != "" && flags&hasFragment != 0 {
		link.target = withFragment(link.target, r.terminatedString(2*int64(r.uint32())))
	}
	if link.target != "" && r.err == nil {
		s.fail(s.areas.add(link))
	}
}

// terminatedString reads a field of that many bytes, which starts with UTF-16 text that ends in a zero.
func (r *biffReader) terminatedString(size int64) string {
	if size > int64(len(r.data)) {
		r.fail(errShortRecord)
		return ""
	}
	field := &biffReader{data: r.take(int(size))}
	count := 0
	for 2*count+1 < len(field.data) && field.data[2*count]|field.data[2*count+1] != 0 {
		count++
	}
	text := field.appendCharacters(nil, count, true)
	r.fail(field.err)
	return string(text)
}

// compiledFormulaLink is formulaLink for the form in which .xls stores a formula:
// the arguments, and then the function. The label may be a text or a cell.
func compiledFormulaLink(formula []byte) string {
	const text, hyperlinkFunction = 0x17, "\x67\x01"
	const cellReferences, calls = "\x24\x44\x64", "\x22\x42\x62"
	if !bytes.HasSuffix(formula, []byte(hyperlinkFunction)) {
		return ""
	}
	r := &biffReader{data: formula}
	if r.nextFormulaToken() != text {
		return ""
	}
	target := r.appendString(nil, r.uint8())
	token := r.nextFormulaToken()
	switch {
	case token == text:
		r.appendString(nil, r.uint8())
		token = r.nextFormulaToken()
	case strings.IndexByte(cellReferences, token) >= 0:
		r.skip(4)
		token = r.nextFormulaToken()
	}
	r.skip(1) // the number of arguments
	if r.err != nil || strings.IndexByte(calls, token) < 0 || string(r.data) != hyperlinkFunction {
		return ""
	}
	return string(target)
}

// nextFormulaToken passes over the tokens that record the formula's spacing.
func (r *biffReader) nextFormulaToken() byte {
	const attribute = 0x19
	token := r.uint8()
	for token == attribute {
		r.skip(3)
		token = r.uint8()
	}
	return byte(token)
}
