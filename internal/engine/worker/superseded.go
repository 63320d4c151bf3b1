package worker

import (
	"cmp"
	"context"
	"fmt"
	"hash/maphash"
	"slices"

	"github.com/rowstep/rowstep/internal/engine/tracker"
	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/record"
)

// turnKey names one stay of an import at the head of its line. No other import of the
// line writes during it, so what the later ones have written is read once.
type turnKey struct {
	id           string
	pass, ticket int
}

// laterWrites are the keys that imports uploaded after this one have written.
type laterWrites struct {
	seed    maphash.Seed
	columns []int                    // of this import's key, in its layout
	writers map[uint64]*tracker.Spec // by a hash of the key

	// retirer is the latest of them that has retired the rows which its file lacks, or nil.
	retirer *tracker.Spec
	named   map[uint64]bool // by that file
}

// failSuperseded rejects the records of a portion that would overwrite a later import.
func (li *leasedItem) failSuperseded(ctx context.Context, p portion) error {
	if !li.imp.Plan.OneAtATime || li.spec.DryRun {
		return nil
	}
	if removed := li.lease.OutdatedBy; removed != "" && !li.undo() {
		p.fill(superseded(&tracker.Spec{ID: removed}, "may have written this key, and is no longer kept"))
		return nil
	}
	turn := turnKey{li.spec.ID, li.envelope.Body.Pass, li.lease.Ticket}
	later, err := li.worker.laterWrites.get(turn, func() (*laterWrites, int, error) {
		later, err := li.readLaterWrites(ctx)
		return later, 1024 + 32*(len(later.writers)+len(later.named)), err
	})
	if err != nil || len(later.writers) == 0 && later.retirer == nil {
		return err
	}
	written := "has written this key"
	if li.undo() {
		written += "; revert that one first"
	}
	for i, call := range p.calls {
		changed := call.Applied && p.tracks[i].Forward[li.stepIndex].Effect != outcome.Unchanged
		if p.outcomes[i].State != outcome.None || li.undo() && !changed {
			continue
		}
		if writer := later.writerOf(li.spec.Layout, call.Record); writer != nil {
			p.outcomes[i] = superseded(writer, written)
		} else if later.retires(li.spec.Layout, call.Record) {
			p.outcomes[i] = superseded(later.retirer, "retires this key, which its file lacks")
		}
	}
	return nil
}

// superseded is the outcome of a record that must give way to what a later import did.
func superseded(later *tracker.Spec, did string) outcome.Outcome {
	name := later.ID
	if later.File != "" {
		name += " (" + later.File + ")"
	}
	return outcome.Outcome{
		State: outcome.Rejected, Message: "superseded: the later import " + name + " " + did,
		Cause: "superseded by the later import " + name,
		Facts: outcome.CodeSuperseded.With("import", later.ID, "file", later.File),
	}
}

func (li *leasedItem) readLaterWrites(ctx context.Context) (*laterWrites, error) {
	names := li.keyColumns()
	later := &laterWrites{
		seed: maphash.MakeSeed(), columns: columnsNamed(li.spec.Layout, names),
		writers: map[uint64]*tracker.Spec{}, named: map[uint64]bool{},
	}
	if len(later.columns) == 0 {
		return later, nil
	}
	imports, err := li.worker.store.Later(ctx, li.spec)
	if err != nil {
		return later, err
	}
	for _, other := range imports {
		columns := columnsNamed(other.Spec.Layout, names)
		if columns == nil {
			continue
		}
		err := li.readWrites(ctx, later, other, columns)
		if err == nil && later.retirer == nil && !li.undo() {
			err = li.readRetirer(ctx, later, other, columns)
		}
		if err != nil {
			return later, fmt.Errorf("the later import %s: %w", other.Spec.ID, err)
		}
	}
	return later, nil
}

// readWrites notes the keys that another import has written, unless one after it has too.
func (li *leasedItem) readWrites(
	ctx context.Context, later *laterWrites, other *tracker.Snapshot, columns []int,
) error {
	// A later import that found a row as it wanted it keeps an older one from changing
	// that row. It does not keep a revert from taking back what only the older one did.
	wrote := func(track outcome.Track) bool {
		mayHave := other.CutOff > 0 && other.State != tracker.Reverted && track.Due(other.CutOff-1)
		return mayHave || track.Stays(li.undo())
	}
	for r, err := range recordsWhere(ctx, li.tracker(), other.Spec, wrote) {
		if err != nil {
			return err
		}
		for i := range r.Rows {
			key := later.hash(other.Spec.Layout, columns, &r.Rows[i])
			later.writers[key] = cmp.Or(later.writers[key], other.Spec)
		}
	}
	return nil
}

// readRetirer makes another import the retirer, if it has retired what its file lacks among
// the same stored rows as this one's. Parameters may choose those.
func (li *leasedItem) readRetirer(
	ctx context.Context, later *laterWrites, other *tracker.Snapshot, columns []int,
) error {
	spec := other.Spec
	if other.Undo {
		return nil
	}
	pages, err := li.tracker().OutcomesOf(ctx, spec, spec.StandIn()/record.PageSize)
	if err != nil {
		return err
	}
	differs := func(param string) bool { return spec.Params[param] != li.spec.Params[param] }
	hasRetired := func(e *outcome.Event) bool {
		step := li.imp.Plan.Step(spec.Steps[e.Step].Name)
		return step != nil && step.Retires && e.State == outcome.Succeeded &&
			!slices.ContainsFunc(step.RetiresWithin, differs)
	}
	if !slices.ContainsFunc(pages[0].History(spec.StandIn()), hasRetired) {
		return nil
	}
	later.retirer = spec
	for call, err := range li.allRows(ctx, nil, spec) {
		if err != nil {
			return err
		}
		for i := range call.Record.Rows {
			later.named[later.hash(spec.Layout, columns, &call.Record.Rows[i])] = true
		}
	}
	return nil
}

// keyColumns names the columns that tell which stored row a record writes.
func (li *leasedItem) keyColumns() []string {
	var names []string
	for _, column := range li.spec.Layout.Key {
		names = append(names, li.spec.Layout.Columns[column].Name)
	}
	for _, step := range li.imp.Plan.Steps {
		if len(names) > 0 {
			break
		}
		for _, column := range step.Key {
			names = append(names, li.imp.Plan.Columns[column].Name)
		}
	}
	return names
}

// columnsNamed returns the columns' indexes in a layout, or nil if it lacks one.
func columnsNamed(layout *record.Layout, names []string) []int {
	var columns []int
	for _, name := range names {
		at := slices.IndexFunc(layout.Columns, func(c record.Column) bool { return c.Name == name })
		if at < 0 {
			return nil
		}
		columns = append(columns, at)
	}
	return columns
}

func (w *laterWrites) hash(layout *record.Layout, columns []int, row *record.Row) uint64 {
	var h maphash.Hash
	h.SetSeed(w.seed)
	for _, column := range columns {
		_, _ = h.WriteString(cmp.Or(row.Values[column], layout.Columns[column].Default)) // it never fails
		_ = h.WriteByte(0)
	}
	return h.Sum64()
}

// writerOf returns the latest import that has written a key of the record, or nil.
func (w *laterWrites) writerOf(layout *record.Layout, r *record.Record) *tracker.Spec {
	for i := range r.Rows {
		if writer := w.writers[w.hash(layout, w.columns, &r.Rows[i])]; writer != nil {
			return writer
		}
	}
	return nil
}

// retires reports whether the record's key is one that the retirer's file lacks.
func (w *laterWrites) retires(layout *record.Layout, r *record.Record) bool {
	return w.retirer != nil && !w.named[w.hash(layout, w.columns, &r.Rows[0])]
}

// outdateEarlier keeps older imports from overwriting one that has expired.
func (li *leasedItem) outdateEarlier(ctx context.Context) error {
	standing, err := li.tracker().Standing(ctx, li.spec.ID)
	if err != nil || !standing.Outdates {
		return err
	}
	return li.worker.store.OutdateEarlier(ctx, li.spec)
}
