package sheet

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/orisano/gosax"
)

var errCutOff = errors.New("its XML is cut off")

// A walker descends through the elements of an XML part. gosax checks nothing
// and reports a cut-off file as a clean end; the walker requires every element
// to be closed. After its first error it finds no more elements.
type walker struct {
	sax *gosax.Reader
	err error

	// The element that next found, valid until the walker moves on.
	name       []byte // without its prefix
	attributes []byte
	empty      bool // it closes itself
}

// walkPart calls read inside the root element of a part, then reads the part to
// its end, where the checksum is.
func walkPart(a archive, name string, limit int64, read func(*walker)) error {
	source, err := a.open(name, limit)
	if err != nil {
		return err
	}
	ahead := newReadAhead(source)
	defer ahead.close()
	return walk(ahead, read)
}

func walk(source io.Reader, read func(*walker)) error {
	w := &walker{sax: gosax.NewReaderSize(boundedTokens{source}, 32<<10)}
	if w.next() {
		read(w)
	} else {
		w.fail(errCutOff)
	}
	if w.err == nil {
		_, w.err = io.Copy(io.Discard, source)
	}
	return w.err
}

// walkIndex walks one of the small parts, and names it in an error.
func walkIndex(a archive, name string, read func(*walker)) error {
	if err := walkPart(a, name, maxIndexBytes, read); err != nil {
		return fmt.Errorf("part %q: %w", name, err)
	}
	return nil
}

// boundedTokens stops gosax from growing its buffer without end for one token.
type boundedTokens struct{ io.Reader }

func (b boundedTokens) Read(p []byte) (int, error) {
	if len(p) > 8*MaxCellBytes {
		return 0, textTooLong()
	}
	return b.Reader.Read(p)
}

func (w *walker) fail(err error) {
	if err != nil && w.err == nil {
		w.err = err
	}
}

// ended notes that the input stopped inside an element.
func (w *walker) ended(err error) {
	if err == nil || errors.Is(err, io.EOF) {
		err = errCutOff
	}
	w.fail(err)
}

// next moves to the next child of the current element, or past that element's
// end. The caller must go through the child: with next, text or skip.
func (w *walker) next() bool {
	if w.empty {
		w.empty = false
		return false
	}
	for w.err == nil {
		event, err := w.sax.Event()
		switch typ := event.Type(); {
		case typ == gosax.EventStart:
			w.enter(event.Bytes)
			return true
		case typ == gosax.EventEnd:
			return false
		case err != nil || typ == gosax.EventEOF:
			w.ended(err)
		}
	}
	return false
}

func (w *walker) enter(tag []byte) {
	tag = tag[1 : len(tag)-1]
	w.empty = len(tag) > 0 && tag[len(tag)-1] == '/'
	if w.empty {
		tag = tag[:len(tag)-1]
	}
	start, end := 0, 0
	for ; end < len(tag) && tag[end] > ' '; end++ {
		if tag[end] == ':' {
			start = end + 1
		}
	}
	w.name = tag[start:end]
	w.attributes = tag[end:]
}

// attribute returns the element's next attribute, or a nil key after the last.
func (w *walker) attribute() (key, value []byte) {
	rest := w.attributes
	if len(rest) == 0 {
		return nil, nil
	}
	// Nearly all of a worksheet's attributes are like r="C14", for which this is twice as quick.
	const valueStart = len(` r="`)
	if len(rest) > valueStart && rest[0] == ' ' && rest[1] >= 'a' && rest[2] == '=' && rest[3] == '"' {
		for i := valueStart; i < len(rest); i++ {
			if rest[i] == '"' {
				w.attributes = rest[i+1:]
				return rest[1:2], rest[valueStart:i]
			}
		}
	}
	a, rest, err := gosax.NextAttribute(rest)
	if err != nil || a.Key != nil && len(a.Value) < 2 {
		w.fail(fmt.Errorf("an element %.20q has a malformed attribute", w.name))
		return nil, nil
	}
	w.attributes = rest
	if a.Key == nil {
		return nil, nil
	}
	return a.Key, a.Value[1 : len(a.Value)-1]
}

// find returns the stored value of the attribute with that name, under any prefix, or nil.
func (w *walker) find(name string) []byte {
	all := w.attributes
	key, value := w.attribute()
	for key != nil && string(localName(key)) != name {
		key, value = w.attribute()
	}
	w.attributes = all
	return value
}

// findText returns the text of an attribute, or "".
func (w *walker) findText(name string) string { return w.decode(w.find(name)) }

// decode returns the text of an attribute's stored value.
func (w *walker) decode(value []byte) string {
	text, err := gosax.Unescape(bytes.Clone(value))
	w.fail(err)
	w.checkUTF8(text)
	return string(text)
}

func (w *walker) checkUTF8(text []byte) {
	if !utf8.Valid(text) {
		w.fail(errors.New("it holds text that is not UTF-8"))
	}
}

func localName(name []byte) []byte { return name[bytes.IndexByte(name, ':')+1:] }

func isTrue(value []byte) bool { return string(value) == "1" || string(value) == "true" }

// each calls read for every child with that name, and skips the others. read
// must go through the child.
func (w *walker) each(name string, read func()) {
	for w.next() {
		if string(w.name) == name {
			read()
		} else {
			w.skip()
		}
	}
}

// skip moves past the end of the current element.
func (w *walker) skip() {
	for depth := 1; depth > 0 && w.err == nil; {
		if w.next() {
			depth++
		} else {
			depth--
		}
	}
}

// text appends the current element's text to dst and moves past its end.
func (w *walker) text(dst []byte) []byte {
	dst, isChild := w.textUntilChild(dst)
	if isChild {
		w.fail(errors.New("a value holds markup"))
	}
	return dst
}

// textUntilChild is next, but appends the text on the way to dst.
func (w *walker) textUntilChild(dst []byte) (_ []byte, isChild bool) {
	if w.empty {
		w.empty = false
		return dst, false
	}
	for start := len(dst); w.err == nil; {
		event, err := w.sax.Event()
		switch typ := event.Type(); {
		case typ == gosax.EventText:
			text, err := gosax.Unescape(event.Bytes)
			w.fail(err)
			dst = append(dst, text...)
		case typ == gosax.EventEnd:
			return dst, false
		case typ == gosax.EventCData:
			text := bytes.TrimSuffix(bytes.TrimPrefix(event.Bytes, []byte("<![CDATA[")), []byte("]]>"))
			dst = append(dst, bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))...)
		case typ == gosax.EventStart:
			w.enter(event.Bytes)
			return dst, true
		case err != nil || typ == gosax.EventEOF:
			w.ended(err)
		}
		if len(dst)-start > MaxCellBytes {
			w.fail(textTooLong())
		}
	}
	return dst, false
}
