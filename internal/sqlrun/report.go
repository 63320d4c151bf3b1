package sqlrun

import (
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/plan/scope"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

// upserted notes what became of one row.
func (c *chunk) upserted(tg *target, u *upserted, key []dialect.Value, before, after [][]dialect.Value) error {
	t, n := u.task, len(tg.mapped)
	if len(after) != 1 {
		return &refusal{t, &plan.Rejection{Message: tg.table.Name + " does not keep the row under the key that it was given"}}
	}
	effect, width := outcome.Updated, n
	switch {
	case u.repeat, len(before) > 0 && slices.Equal(before[0][:n], after[0][:n]):
		effect = outcome.Unchanged
	case len(before) == 0:
		effect, width = outcome.Created, tg.watched
	}
	t.report(tg.action, effect)
	if effect != outcome.Unchanged && c.keepImages {
		t.changes = append(t.changes, tg.change(key, width, before, after))
	}
	for i, m := range tg.mapped {
		var old dialect.Value
		if len(before) > 0 {
			old = before[0][i]
		}
		if i >= len(tg.by) && !u.row[i].firm && old.Text != "" && m.ref.Column >= 0 && !m.absent(c.Import) {
			t.note("blank " + m.title + " kept the stored value")
		}
		if c.Import.DryRun != nil && !u.repeat && old != after[0][i] {
			t.call.Draft.Changes = append(t.call.Draft.Changes, outcome.Change{Field: tg.field(m), Old: shown(old, m), New: shown(after[0][i], m)})
		}
	}
	tg.identify(t.call, after[0][len(after[0])-len(tg.returning):])
	return nil
}

// identify sets the outputs and the record ID.
func (tg *target) identify(call *plan.Call, returned []dialect.Value) {
	for i, name := range tg.returning {
		call.SetOutput(output(name, returned[i]))
	}
	if tg.leads && len(returned) > 0 {
		call.Draft.RecordID = returned[0].String()
	}
}

// field names a column in a dry run's changes: as the importer does, if it can.
func (tg *target) field(m *mapping) string {
	if m.constant == nil && m.ref.Kind == scope.Column {
		return m.ref.Name
	}
	return tg.table.Name + "." + m.column
}

// shown spells a stored value as the sheet would have it.
func shown(v dialect.Value, m *mapping) string {
	if text, err := v.As(m.ref.Type, m.separator); err == nil && v.Kind != dialect.Text {
		return dialect.FromSheet(m.ref.Type, text, m.separator).String()
	}
	return v.String()
}

func spell(values []dialect.Value, separator string) string {
	if len(values) == 1 {
		return values[0].String()
	}
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = v.String()
	}
	return strings.Join(texts, separator)
}

// listName names a sync in a dry run's changes.
func (c *chunk) listName(tg *target) string {
	if list := tg.scope.List(); list >= 0 {
		return c.Import.Plan.Columns[list].Name
	}
	return tg.table.Name
}

// list spells children for a dry run's changes.
func (tg *target) list(rows [][]dialect.Value) string {
	texts := make([]string, len(rows))
	for i, row := range rows {
		texts[i] = spell(row[len(tg.by):len(tg.mapped)], " ")
	}
	slices.Sort(texts)
	return strings.Join(texts, ", ")
}
