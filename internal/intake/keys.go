package intake

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rowstep/rowstep/internal/intake/spelling"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/wording"
)

// keys finds repeated keys, and the records that references name.
type keys struct {
	plan      *plan.Plan
	fields    []*field // by column
	columns   []int    // of the key
	referring []int    // the columns with references

	index  keyIndex
	owners []owner       // by key number
	links  []record.Link // To is a key's number until resolve
}

// An owner is the first record with a key. Its row is 0 while the key has only been named.
type owner struct{ record, row int32 }

func newKeys(p *plan.Plan, fields []*field, layout *record.Layout) *keys {
	k := &keys{plan: p, fields: fields, columns: layout.Key}
	for i := range p.Columns {
		if p.Columns[i].References && (layout.Columns[i].Present || p.Columns[i].Default != "") {
			k.referring = append(k.referring, i)
		}
	}
	// Groups differ in their group column by their nature. And a key of which a
	// part is absent tells nothing: rows may differ in just that part.
	isAbsent := func(i int) bool { return !layout.Columns[i].Present && p.Columns[i].Default == "" }
	whole := !slices.ContainsFunc(k.columns, isAbsent)
	if len(k.referring) == 0 && (len(p.Key) == 0 || !whole) {
		return nil
	}
	return k
}

// identity returns the form in which a value is compared with others.
func identity(c *plan.Column, value string) string {
	value = cmp.Or(value, c.Default)
	if c.Type == record.Datetime {
		if t, err := c.Type.Time(value); err == nil {
			return t.UTC().Format(time.RFC3339Nano)
		}
	}
	return value
}

// given returns a row's value or, if that is invalid, its cell: a record that
// names an invalid one has to find it.
func (k *keys) given(row *record.Row, column int) string {
	if f := k.fields[column]; f.cell >= 0 && row.Values[column] == "" && len(row.Problems) > 0 {
		return spelling.Trim(row.Cells[f.cell])
	}
	return row.Values[column]
}

func (k *keys) keyOf(row *record.Row) string {
	if len(k.columns) == 1 {
		return identity(&k.plan.Columns[k.columns[0]], k.given(row, k.columns[0]))
	}
	parts := make([]string, 0, 8)
	for _, column := range k.columns {
		c, value := &k.plan.Columns[column], k.given(row, column)
		if c.Occurrence && value == "" {
			return "" // the row has a problem that keeps it from being numbered
		}
		parts = append(parts, identity(c, value))
	}
	if key := strings.Join(parts, "\x00"); len(key) >= len(parts) {
		return key
	}
	return ""
}

func (k *keys) number(key string) (int32, error) {
	n, added, err := k.index.number(compactKey(key))
	if added {
		k.owners = append(roomFor(k.owners, 1), owner{})
	}
	return n, err
}

func (k *keys) addAll(records []record.Record) error {
	all := make([]string, len(records))
	for i := range records {
		all[i] = k.keyOf(&records[i].Rows[0])
	}
	k.index.prefetch(all)
	for i, key := range all {
		if err := k.add(&records[i], key); err != nil {
			return err
		}
	}
	return nil
}

func (k *keys) add(r *record.Record, key string) error {
	first := &r.Rows[0]
	if key != "" {
		n, err := k.number(key)
		if err != nil {
			return err
		}
		if o := &k.owners[n]; o.row == 0 {
			*o = owner{int32(r.Index), int32(first.Number)}
		} else {
			k.repeated(first, int(o.row))
		}
	}
	if len(k.referring) == 0 || r.Index == leftOut {
		return nil
	}
	from := len(k.links)
	for i := range r.Rows {
		for _, column := range k.referring {
			if err := k.addLinks(int32(r.Index), int32(column), r.Rows[i].Values[column]); err != nil {
				return err
			}
		}
	}
	if added := k.links[from:]; len(added) > 1 {
		slices.SortFunc(added, func(a, b record.Link) int {
			return cmp.Or(cmp.Compare(a.Column, b.Column), cmp.Compare(a.To, b.To))
		})
		k.links = k.links[:from+len(slices.Compact(added))]
	}
	return nil
}

func (k *keys) repeated(row *record.Row, firstRow int) {
	if isUnparsed(row) {
		return
	}
	var labels, titles, names, values []string
	cell := -1
	for _, column := range k.columns {
		f := k.fields[column]
		if problemAt(row, f.cell) >= 0 {
			return // that it is invalid says enough
		}
		if cell < 0 {
			cell = f.cell
		}
		labels = append(labels, f.label)
		titles = append(titles, f.Title)
		names = append(names, f.Name)
		values = append(values, wording.Quote(cmp.Or(k.given(row, column), f.Default)))
	}
	verb, value := wording.Plural(len(values), "is", "are"), strings.Join(values, " and ")
	row.Problems = append(row.Problems, record.Problem{
		Cell:    cell,
		Message: fmt.Sprintf("%s: %s %s already in row %d", strings.Join(labels, " and "), value, verb, firstRow),
		Cause:   strings.Join(titles, " and ") + " " + verb + " repeated",
		Facts: CodeRepeatedKey.With("column", strings.Join(names, ", "), "other_row", strconv.Itoa(firstRow),
			"value", wording.Shorten(strings.ReplaceAll(k.keyOf(row), "\x00", ", "))),
	})
}

func (k *keys) addLinks(from, column int32, value string) error {
	c, key := &k.plan.Columns[column], &k.plan.Columns[k.columns[0]]
	for rest := cmp.Or(value, c.Default); rest != ""; {
		name := rest
		rest = ""
		if c.Type == record.List {
			name, rest, _ = strings.Cut(name, record.ElementSeparator)
		}
		if c.ReferenceField != "" {
			name = c.Field(name, c.ReferenceField)
		}
		if name == "" {
			continue
		}
		n, err := k.number(asKey(key, name))
		if err != nil {
			return err
		}
		k.links = append(roomFor(k.links, 1), record.Link{From: from, To: n, Column: column})
	}
	return nil
}

// asKey spells a reference as the key column would have it: 007 names the integer 7.
func asKey(key *plan.Column, name string) string {
	if key.Recase != nil {
		name = key.Recase(name)
	}
	if key.Type != record.Text {
		if value, err := key.Type.Literal(name); err == nil {
			name = value
		}
	}
	if key.Allowed != nil || key.Fit != nil {
		if value, violation := key.Check(name); violation == nil {
			name = value
		}
	}
	return identity(key, name)
}

// resolve returns the links between records, and counts those that lead out of
// the file. A record that names itself, as the top of a tree may, needs no link.
func (k *keys) resolve() (links []record.Link, outside int) {
	links = k.links[:0]
	for _, l := range k.links {
		switch o := k.owners[l.To]; {
		case o.row == 0 || o.record == leftOut:
			outside++
		case o.record != l.From:
			l.To = o.record
			links = append(links, l)
		}
	}
	return links, outside
}
