package intake

import (
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/intake/spelling"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
)

// A wideList makes one list of the cells under many headers.
type wideList struct {
	column   int
	elements []*wideElement // in the order of their first headers
}

// A wideElement is the headers that agree in all groups but "field".
type wideElement struct {
	groups string   // the fields that the headers give, joined
	cells  []string // the values of the current row
}

// newWideLists gives each field of a wide list its slot.
func newWideLists(fields []*field) (lists []*wideList) {
	type name struct {
		column int
		groups string
	}
	elements := map[name]*wideElement{}
	for _, f := range fields {
		if f.Wide == nil {
			continue
		}
		i := slices.IndexFunc(lists, func(l *wideList) bool { return l.column == f.column })
		if i < 0 {
			i = len(lists)
			lists = append(lists, &wideList{column: f.column})
		}
		groups, cell, _ := f.Wide.Match(f.header)
		key := name{f.column, strings.Join(groups, record.FieldSeparator)}
		if elements[key] == nil {
			elements[key] = &wideElement{groups: key.groups, cells: make([]string, len(f.Wide.Cells))}
			lists[i].elements = append(lists[i].elements, elements[key])
		}
		f.slot = &elements[key].cells[cell]
	}
	return lists
}

// take returns the current row's list, which has the elements with a filled cell.
func (l *wideList) take() string {
	var list strings.Builder
	for _, e := range l.elements {
		if !slices.ContainsFunc(e.cells, func(value string) bool { return value != "" }) {
			continue
		}
		if list.Len() > 0 {
			list.WriteString(record.ElementSeparator)
		}
		list.WriteString(e.groups)
		for _, value := range e.cells {
			list.WriteString(record.FieldSeparator)
			list.WriteString(value)
		}
	}
	return list.String()
}

// A restObject makes a JSON object of the cells under unknown headers.
type restObject struct {
	column int
	keys   map[int]string // by cell
}

func newRestObject(t *table) *restObject {
	if !t.mapping.reads(t.mapping.rest) {
		return nil
	}
	r := &restObject{column: t.mapping.rest, keys: map[int]string{}}
	seen := map[string]int{}
	for cell, text := range t.texts {
		if t.columns[cell] != unknown || text == "" || text == overflowHeader {
			continue
		}
		seen[text]++
		r.keys[cell] = text
		if seen[text] > 1 {
			r.keys[cell] = RepeatedTitle(text, seen[text])
		}
	}
	return r
}

// of returns the object of a row's filled cells, or "" if there are none.
func (r *restObject) of(row *record.Row) string {
	object := map[string]string{}
	for cell, key := range r.keys {
		if text, _ := record.Unprotect(spelling.Trim(row.Cells[cell])); text != "" {
			object[key] = text
		}
	}
	if len(object) == 0 {
		return ""
	}
	return plan.EncodeJSON(object)
}
