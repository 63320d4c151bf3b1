package sqlrun

import (
	"context"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan/scope"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

// showChanges notes for a dry run how an upsert changes a row. before is nil for a new row.
func (tg *target) showChanges(m *member, before, after []dialect.Value) {
	for i, f := range tg.fields {
		var old dialect.Value
		if before != nil {
			old = before[i]
		}
		if old != after[i] {
			change := outcome.Change{Field: tg.fieldName(f), Old: f.show(old), New: f.show(after[i])}
			m.call.Draft.Changes = append(m.call.Draft.Changes, change)
		}
	}
}

// fieldName names a column in a dry run's changes: as the importer does, if it can.
func (tg *target) fieldName(f *field) string {
	if len(f.cells) == 1 && f.cells[0].ref.Kind == scope.Column && !f.add {
		return f.cells[0].ref.Name
	}
	return tg.table.Name + "." + f.column
}

// show spells a stored value as the sheet would have it.
func (f *field) show(v dialect.Value) string {
	if f.finder != nil {
		return f.finder.names[v.Text]
	}
	s := f.source
	if text, err := v.As(s.ref.Type, s.separator); err == nil && v.Kind != dialect.Text {
		return dialect.FromSheet(s.ref.Type, text, s.separator).String()
	}
	return v.String()
}

// showChildren notes for a dry run how a sync changes a parent's rows.
func (tg *target) showChildren(m *member, before, after [][]dialect.Value) {
	name := tg.table.Name
	if list := tg.scope.List(); list >= 0 {
		name = m.call.Item.Import.Plan.Columns[list].Name
	}
	change := outcome.Change{Field: name, Old: tg.spellChildren(before), New: tg.spellChildren(after)}
	m.call.Draft.Changes = append(m.call.Draft.Changes, change)
}

func (tg *target) spellChildren(rows [][]dialect.Value) string {
	children := make([]string, len(rows))
	for n, row := range rows {
		var texts []string
		for i := tg.keyWidth; i < len(tg.fields); i++ {
			if f := tg.fields[i]; f.finder != nil {
				texts = append(texts, f.show(row[i]))
			} else {
				texts = append(texts, row[i].String())
			}
		}
		children[n] = strings.Join(texts, " ")
	}
	slices.Sort(children)
	return strings.Join(children, ", ")
}

func spell(values []dialect.Value, separator string) string {
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = v.String()
	}
	return strings.Join(texts, separator)
}

// loadNames has a dry run learn the names of the rows whose IDs are in rows, which begin with
// the values of the fields and may be nil.
func (c *chunk) loadNames(ctx context.Context, fields []*field, rows [][]dialect.Value) error {
	for i, field := range fields {
		f := field.finder
		if f == nil {
			continue
		}
		named := slices.DeleteFunc(slices.Clone(f.fields), isNoCell)
		var ids [][]dialect.Value
		if f.names == nil {
			f.names = map[string]string{}
		}
		for _, row := range rows {
			if row != nil && row[i].Text != "" && f.names[row[i].Text] == "" {
				f.names[row[i].Text] = row[i].Text
				ids = append(ids, row[i:i+1])
			}
		}
		if len(named) == 0 || len(ids) == 0 {
			continue
		}
		search := dialect.Search{Table: f.table, Key: dialect.Key{Columns: []*dialect.Column{f.gives}}}
		search.Columns = columnsOf(named)
		found, err := c.find(ctx, search, ids)
		if err != nil {
			return err
		}
		for n, matches := range found {
			if len(matches) > 0 {
				f.names[ids[n][0].Text] = spell(matches[0], " ")
			}
		}
	}
	return nil
}
