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
	"github.com/rowstep/rowstep/internal/wording"
)

// CodeSuperseded is the code of a row whose key a later import has written.
const CodeSuperseded wording.Code = "superseded"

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
}

// failSuperseded rejects the records of a portion that would overwrite a later import.
func (li *leasedItem) failSuperseded(ctx context.Context, p portion) error {
	if !li.imp.Plan.OneAtATime || li.spec.DryRun {
		return nil
	}
	turn := turnKey{li.spec.ID, li.envelope.Body.Pass, li.lease.Ticket}
	later, err := li.worker.laterWrites.get(turn, func() (*laterWrites, int, error) {
		later, err := li.readLaterWrites(ctx)
		return later, 1024 + 32*len(later.writers), err
	})
	if err != nil || len(later.writers) == 0 {
		return err
	}
	for i := range p.calls {
		changed := p.calls[i].Applied && p.tracks[i].Forward[li.stepIndex].Effect != outcome.Unchanged
		if p.outcomes[i].State != outcome.None || li.undo() && !changed {
			continue
		}
		if writer := later.writerOf(li.spec.Layout, p.calls[i].Record); writer != nil {
			p.outcomes[i] = superseded(writer, li.undo())
		}
	}
	return nil
}

func superseded(writer *tracker.Spec, undo bool) outcome.Outcome {
	name := writer.ID
	if writer.File != "" {
		name += " (" + writer.File + ")"
	}
	message := "superseded: the later import " + name + " has written this key"
	if undo {
		message += "; revert that one first"
	}
	return outcome.Outcome{
		State: outcome.Rejected, Message: message, Cause: "superseded by the later import " + name,
		Facts: CodeSuperseded.With("import", writer.ID, "file", writer.File),
	}
}

func (li *leasedItem) readLaterWrites(ctx context.Context) (*laterWrites, error) {
	names := li.keyColumns()
	later := &laterWrites{
		seed: maphash.MakeSeed(), columns: columnsNamed(li.spec.Layout, names), writers: map[uint64]*tracker.Spec{},
	}
	if len(later.columns) == 0 {
		return later, nil
	}
	imports, err := li.worker.store.Later(ctx, li.spec)
	if err != nil {
		return later, err
	}
	// A later import that found a row as it wanted it keeps an older one from changing
	// that row. It does not keep a revert from taking back what only the older one did.
	wrote := func(track outcome.Track) bool { return track.Stays(li.undo()) }
	for _, other := range slices.Backward(imports) {
		columns := columnsNamed(other.Spec.Layout, names)
		if columns == nil {
			continue
		}
		for r, err := range recordsWhere(ctx, li.tracker(), other.Spec, wrote) {
			if err != nil {
				return later, fmt.Errorf("the later import %s: %w", other.Spec.ID, err)
			}
			for i := range r.Rows {
				later.writers[later.hash(other.Spec.Layout, columns, &r.Rows[i])] = other.Spec
			}
		}
	}
	return later, nil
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
