package sheet

import (
	"cmp"
	"strings"
	"unicode/utf8"
)

// odsStyles has the styles of an .ods file. They refer to each other by name.
type odsStyles struct {
	cells        map[string]odsCellStyle
	formats      map[string]odsFormat
	struckSpans  map[string]bool
	hiddenTables map[string]bool
	bytes        int // that those take, roughly

	table    *formatTable
	resolved []style
	indexes  map[string]int // into resolved, by a cell style's name
	derived  map[style]int  // the same, of the styles that padded made
}

// The styles that every file has.
const (
	plainStyle = iota
	percentStyle
)

type odsCellStyle struct {
	parent, format string
	lineThrough    string // "" leaves it to the parent
}

func newODSStyles() *odsStyles {
	return &odsStyles{
		cells: map[string]odsCellStyle{}, formats: map[string]odsFormat{},
		struckSpans: map[string]bool{}, hiddenTables: map[string]bool{},
		table: newFormatTable(), indexes: map[string]int{}, derived: map[style]int{},
		resolved: []style{plainStyle: {}, percentStyle: {format: parseFormat("0.############%")}},
	}
}

// read goes through an element that lists styles.
func (s *odsStyles) read(w *walker) {
	for w.next() {
		name := string(w.find("name"))
		switch {
		case string(w.name) == "style":
			s.readStyle(w, name)
		case strings.HasSuffix(string(w.name), "-style"):
			format := readODSFormat(w)
			s.formats[name] = format
			s.bytes += format.size()
		default:
			w.skip()
		}
		s.bytes += len(name)
		if len(s.cells)+len(s.formats)+len(s.struckSpans)+len(s.hiddenTables) > maxStyles {
			w.fail(tooMany("styles", maxStyles))
		}
		if s.bytes > maxStyleBytes {
			w.fail(tooMany("bytes of styles", maxStyleBytes))
		}
	}
}

func (s *odsStyles) readStyle(w *walker, name string) {
	family := string(w.find("family"))
	cell := odsCellStyle{parent: string(w.find("parent-style-name")), format: string(w.find("data-style-name"))}
	for w.next() {
		switch string(w.name) {
		case "text-properties":
			cell.lineThrough = string(w.find("text-line-through-style"))
			cell.lineThrough = cmp.Or(cell.lineThrough, string(w.find("text-line-through-type")))
		case "table-properties":
			s.hiddenTables[name] = string(w.find("display")) == "false"
		}
		w.skip()
	}
	switch {
	case family == "table-cell":
		s.cells[name] = cell
		s.bytes += len(cell.parent) + len(cell.format) + len(cell.lineThrough)
	case family == "text" && cell.isStruck():
		s.struckSpans[name] = true
	}
}

// padded returns the index of a style under which a whole number is displayed as
// shown, with leading zeros, or else index. LibreOffice saves the format 0# as #,
// so only the text that it saves beside the value has the zero.
func (s *odsStyles) padded(index int, number, shown []byte) (int, error) {
	var code []byte
	for _, r := range string(shown) {
		if '0' <= r && r <= '9' {
			code = append(code, '0')
		} else {
			code = utf8.AppendRune(append(code, '\\'), r)
		}
	}
	format, err := s.table.byCode(string(code))
	if format == nil || format.sectionFor(string(number)).display(string(number)) != string(shown) {
		return index, err
	}
	derived := style{format: format, struck: s.resolved[index].struck}
	if _, ok := s.derived[derived]; !ok {
		s.derived[derived] = len(s.resolved)
		s.resolved = append(s.resolved, derived)
	}
	return s.derived[derived], nil
}

func (c odsCellStyle) isStruck() bool { return c.lineThrough != "" && c.lineThrough != "none" }

// resolve returns the index in s.resolved of the cell style with that name.
func (s *odsStyles) resolve(name []byte) (int, error) {
	if index, ok := s.indexes[string(name)]; ok {
		return index, nil
	}
	cell, ok := s.cells[string(name)]
	if !ok {
		return plainStyle, nil
	}
	const deepest = 32 // of parents, which may form a circle
	for range deepest {
		parent := s.cells[cell.parent]
		cell = odsCellStyle{parent.parent, cmp.Or(cell.format, parent.format), cmp.Or(cell.lineThrough, parent.lineThrough)}
	}
	format, err := s.table.byCode(s.formats[cell.format].fullCode(s.formats))
	index := plainStyle
	if format != nil || cell.isStruck() {
		index = len(s.resolved)
		s.resolved = append(s.resolved, style{format: format, struck: cell.isStruck()})
	}
	s.indexes[string(name)] = index
	return index, err
}
