package sheet

import (
	"cmp"
	"strings"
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
		table: newFormatTable(), indexes: map[string]int{},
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
