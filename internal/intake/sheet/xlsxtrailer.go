package sheet

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strings"
)

// A trailer is what an xlsx worksheet says after its cells. The rows cannot be
// read right without it, so it is fetched first.
type trailer struct {
	areas []area // by first row
	// The rows from filterFirst to filterLast are subject to a filter that has criteria.
	filterFirst, filterLast int
}

func (s *xlsxSheet) readTrailer() (trailer, error) {
	related, err := s.file.archive.relations(s.part)
	if err != nil {
		return trailer{}, err
	}
	var t trailer
	read := func(w *walker) { t = walkTrailer(w, related.byID()) }
	err = s.walkAfterCells(read)
	if err != nil && !errors.Is(err, ErrTooLarge) {
		// The slow way is not misled by a text that looks like markup, and names any damage.
		err = walkPart(s.file.archive, s.part, MaxInflatedBytes, read)
	}
	if err != nil {
		return t, err
	}
	for _, r := range related {
		if r.kind != "table" || !s.file.archive.has(r.target) {
			continue
		}
		err := walkIndex(s.file.archive, r.target, func(w *walker) { w.each("autoFilter", func() { t.readFilter(w) }) })
		if err != nil {
			return t, err
		}
	}
	return t, nil
}

var cellsEndTag = regexp.MustCompile(`</([\w.-]+:)?sheetData>$`)

// walkAfterCells searches the part's bytes for the end of its cells, which is
// several times as quick as parsing them, and walks what follows.
func (s *xlsxSheet) walkAfterCells(read func(*walker)) error {
	source, err := s.file.archive.open(s.part, MaxInflatedBytes)
	if err != nil {
		return err
	}
	const needle, longestTag = "Data>", 64 // the needle starts with a letter that is rare in a worksheet
	buf := make([]byte, 128<<10)
	for kept := 0; ; {
		n, err := fill(source, buf[kept:])
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		block := buf[:kept+n]
		for end := 0; ; {
			i := bytes.Index(block[end:], []byte(needle))
			if i < 0 {
				break
			}
			end += i + len(needle)
			if cellsEndTag.Match(block[max(end-longestTag, 0):end]) {
				root := strings.NewReader("<worksheet>")
				return walkToEnd(io.MultiReader(root, bytes.NewReader(block[end:]), source), read)
			}
		}
		if err != nil {
			return errCutOff
		}
		kept = copy(buf, block[len(block)-longestTag:])
	}
}

// walkToEnd is walk, but fails if more elements follow the root's end.
func walkToEnd(source io.Reader, read func(*walker)) error {
	return walk(source, func(w *walker) {
		read(w)
		if w.err != nil {
			return
		}
		if w.next() || w.err == nil {
			w.fail(errors.New("its XML goes on after its end"))
		} else if errors.Is(w.err, errCutOff) {
			w.err = nil
		}
	})
}

func walkTrailer(w *walker, related map[string]relation) trailer {
	var t trailer
	var list areaList
	for w.next() {
		switch string(w.name) {
		case "autoFilter":
			t.readFilter(w)
		case "mergeCells":
			w.each("mergeCell", func() {
				w.fail(list.add(parseArea(w.find("ref"))))
				w.skip()
			})
		case "hyperlinks":
			w.each("hyperlink", func() {
				link := parseArea(w.find("ref"))
				link.target = related[w.findText("id")].target
				if link.target != "" { // one without leads to a place in the workbook
					link.target = withFragment(link.target, w.findText("location"))
					w.fail(list.add(link))
				}
				w.skip()
			})
		default:
			w.skip()
		}
	}
	t.areas = list.byFirstRow()
	return t
}

func withFragment(target, fragment string) string {
	if fragment == "" {
		return target
	}
	return target + "#" + fragment
}

func (t *trailer) readFilter(w *walker) {
	rows := parseArea(w.find("ref"))
	w.each("filterColumn", func() {
		if t.filterLast == 0 || int(rows.firstRow) < t.filterFirst {
			t.filterFirst = int(rows.firstRow)
		}
		t.filterLast = max(t.filterLast, int(rows.lastRow))
		w.skip()
	})
}

// parseArea reads a reference such as A2:C4 or B7.
func parseArea(reference []byte) area {
	first, last, isRange := bytes.Cut(reference, []byte(":"))
	if !isRange {
		last = first
	}
	left, top := splitReference(first)
	right, bottom := splitReference(last)
	return newArea(parseIndex(top), parseIndex(bottom), left, right, "")
}
