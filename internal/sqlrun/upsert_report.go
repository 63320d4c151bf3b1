package sqlrun

import (
	"context"
	"slices"

	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
	"github.com/rowstep/rowstep/internal/sqlrun/ledger"
)

// report notes what became of each row, once the writes have run.
func (r *upsertRound) report(ctx context.Context) error {
	for i := range r.writes {
		w := &r.writes[i]
		returned := r.returned[w.write.verb]
		if w.refused || returned == nil {
			continue
		}
		if len(w.returned) != 1 {
			w.member.fail(rejection(codeNotKept, r.table.Name+" does not keep the row under the key that it was given",
				"table", r.table.Name), contingent)
			continue
		}
		for n, at := range returned {
			r.steps[w.tag].after[at] = w.returned[0][n]
		}
	}
	if err := r.loadNames(ctx); err != nil {
		return err
	}
	newKeys, allNew := 0, true
	for i := range r.steps {
		step := &r.steps[i]
		if step.member.live() {
			r.reportStep(step)
		}
		newKeys++
		if step.before != nil {
			newKeys, allNew = 0, false
		}
	}
	if allNew {
		r.tg.newKeys.Add(int64(newKeys))
	} else {
		r.tg.newKeys.Store(int64(newKeys))
	}
	return nil
}

func (r *upsertRound) loadNames(ctx context.Context) error {
	if r.Import.DryRun == nil || r.tg.finders == nil {
		return nil
	}
	var rows [][]dialect.Value
	for _, step := range r.steps {
		if step.after != nil {
			rows = append(rows, step.before, step.after)
		}
	}
	return r.chunk.loadNames(ctx, r.tg.fields, rows)
}

func (r *upsertRound) reportStep(step *upsertStep) {
	m, width := step.member, len(r.tg.fields)
	now := step.after
	switch {
	case step.before == nil:
		m.report(r.tg.action, outcome.Created)
		r.keepImage(step, &r.createdImage)
	case step.after == nil:
		now = step.before
		r.unchanged++
		m.report(r.tg.action, outcome.Unchanged)
	case slices.Equal(step.before[:width], step.after[:width]):
		// The old values came back. If a trigger may have done that, it is no fault only
		// where they differ from the sheet's in their spelling.
		if !r.table.Plain && !r.keptSpelling(step) {
			m.fail(suppressed(r.table, "changed"), contingent)
		}
		m.report(r.tg.action, outcome.Unchanged)
	default:
		m.report(r.tg.action, outcome.Updated)
		r.keepImage(step, &r.updatedImage)
	}
	if step.before != nil && !step.secondPass && !r.tg.upsert.NoUpdate {
		r.noteBlanks(step)
	}
	if r.Import.DryRun != nil && step.after != nil {
		r.tg.showChanges(m, step.before, step.after)
	}
	for n, at := range r.outputs {
		r.tg.setOutput(step.place, output(r.tg.upsert.Returning[n].Output, now[at]))
	}
	if r.tg.leads && r.outputs != nil {
		m.call.Draft.RecordID = now[r.outputs[0]].String()
	}
}

func (r *upsertRound) keptSpelling(step *upsertStep) bool {
	for i := r.tg.keyWidth; i < len(step.cells); i++ {
		c, f, stored := step.cells[i], r.tg.fields[i], step.before[i]
		isTyped := f.dbColumn.Family != dialect.OtherFamily
		if c.firm && isTyped && !stored.Holds(c.Value) && (f.add || looseText(stored.Text) != looseText(c.Text)) {
			return false
		}
	}
	return true
}

// noteBlanks counts the blank cells that left a stored value, and rejects those that would
// clear one although the whole column seems to have been left out.
func (r *upsertRound) noteBlanks(step *upsertStep) {
	for i := r.tg.keyWidth; i < len(step.cells); i++ {
		f := r.tg.fields[i]
		switch {
		case step.before[i].Text == "", f.cells == nil, f.add:
		case !step.cells[i].firm && !f.absent(r.Import):
			step.member.note("blank " + f.title() + " kept the stored value")
		case f.clear && step.after != nil && step.before[i] != step.after[i]:
			r.guardBlankColumn(step.member, f.cells, "would clear "+r.table.Name+"."+f.column)
		}
	}
}

func (r *upsertRound) keepImage(step *upsertStep, image *imageLayout) {
	if !r.keepImages {
		return
	}
	after := project(step.after, image.indexes)
	change := ledger.Change{
		Action: r.tg.number, Table: r.tg.tableName, Columns: image.names, Watched: image.watched, Added: r.added,
		Key: after[:image.keyWidth], After: [][]dialect.Value{after},
	}
	if step.before != nil {
		change.Before = [][]dialect.Value{project(step.before, image.indexes)}
	}
	r.keep(step.member, change)
}
