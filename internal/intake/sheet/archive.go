package sheet

import (
	"archive/zip"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/klauspost/compress/flate"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// An archive has the parts of a workbook, by their names in lower case.
type archive map[string]*zip.File

func openArchive(r io.ReaderAt, size int64) (archive, error) {
	z, err := zip.NewReader(r, size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // nothing is unpacked to disk
		return nil, damaged(fmt.Errorf("it is cut short or is not a whole zip archive (%w)", err))
	}
	z.RegisterDecompressor(zip.Deflate, flate.NewReader)
	a := make(archive, len(z.File))
	for _, f := range z.File {
		a[partKey(f.Name)] = f
	}
	return a, nil
}

func partKey(name string) string {
	return strings.ToLower(path.Clean("/" + strings.ReplaceAll(name, `\`, "/"))[1:])
}

func (a archive) has(name string) bool { return a[partKey(name)] != nil }

// open returns a part as UTF-8. archive/zip holds it to the size it declares,
// and verifies its checksum at the end.
func (a archive) open(name string, limit int64) (io.Reader, error) {
	f := a[partKey(name)]
	switch {
	case f == nil:
		return nil, fmt.Errorf("its part %q is missing", name)
	case f.UncompressedSize64 > uint64(limit):
		return nil, tooLarge("the workbook's part %q inflates to more than the limit of %s; split the file or save it as CSV", name, byteSize(limit))
	}
	r, err := f.Open() // holds no resource, so it is not closed
	if err != nil {
		return nil, err
	}
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop)), nil
}

// decodePart reads one of the small parts whole.
func decodePart[T any](a archive, name string) (part T, err error) {
	r, err := a.open(name, maxIndexBytes)
	if err != nil {
		return part, err
	}
	d := xml.NewDecoder(r)
	d.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	if err = d.Decode(&part); err == nil {
		_, err = io.Copy(io.Discard, r)
	}
	if err != nil {
		return part, fmt.Errorf("part %q: %w", name, err)
	}
	return part, nil
}

// A relation leads from one part to another.
type relation struct {
	ID     string `xml:"Id,attr"`
	Type   string `xml:",attr"`
	Target string `xml:",attr"`
}

// relations returns those of a part, or of the package for "". Each Target is
// made a part name, and each Type cut to its last word, which Strict and
// Transitional OOXML have in common.
func (a archive) relations(part string) ([]relation, error) {
	dir, file := path.Split(part)
	name := dir + "_rels/" + file + ".rels"
	if !a.has(name) {
		return nil, nil
	}
	list, err := decodePart[struct{ Relationship []relation }](a, name)
	for i := range list.Relationship {
		r := &list.Relationship[i]
		r.Type = path.Base(r.Type)
		if !strings.HasPrefix(r.Target, "/") {
			r.Target = dir + r.Target
		}
		r.Target = partKey(r.Target)
	}
	return list.Relationship, err
}

// target returns the part that the first relation of a type leads to, or else usual.
func target(relations []relation, typ, usual string) string {
	for _, r := range relations {
		if strings.EqualFold(r.Type, typ) {
			return r.Target
		}
	}
	return usual
}

// damaged explains an error met inside a workbook, unless it is about a limit.
func damaged(err error) error {
	if err == nil || errors.Is(err, ErrTooLarge) {
		return err
	}
	return fmt.Errorf("the workbook is damaged: %w; get a new copy, or open it in a spreadsheet program and save it again", err)
}
