package sqlrun

import (
	"context"
	"slices"

	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
	"github.com/rowstep/rowstep/internal/sqlrun/ledger"
	"github.com/rowstep/rowstep/internal/wording"
)

// write retires some of the rows that the scan found, after locking them and reading them again.
func (r *retirer) write(ctx context.Context, scanned [][]dialect.Value) error {
	tg, deletes := r.tg, r.tg.missing.delete
	l := layout{tg.table, slices.Clone(tg.read)}
	image := l.image(r.again.Columns, tg.read[tg.keyWidth:], deletes || !hasSurePrimary(tg.table))
	guard := r.guardFor(&l, tg.cascade)
	keys := projectAll(scanned, r.againIndexes)
	search := dialect.Search{Table: tg.table, Key: r.again, Columns: l.read, Lock: dialect.ForDelete}
	before, err := r.find(ctx, search, keys)
	if err != nil {
		return err
	}
	w := &write{verb: deleteVerb, Write: dialect.Write{Table: tg.table, Key: tg.table.Locator}}
	if !deletes {
		w.verb, w.Columns = updateVerb, tg.read[tg.keyWidth:]
	}
	var writes []rowWrite
	var doomed []doomedRow
	for i, rows := range before {
		if len(rows) > 1 {
			message := tg.table.Name + " has several rows for " + wording.Quote(r.spellKey(scanned[i])) +
				" that no unique column tells apart; none was retired"
			r.member.reject(rejection(codeSeveralStored, message, "table", tg.table.Name))
			return nil
		}
		if len(rows) == 0 || r.isSet(rows[0]) || !slices.Equal(rows[0][:tg.keyWidth], scanned[i][:tg.keyWidth]) {
			keys[i] = nil // someone has come between
			continue
		}
		writes = append(writes, rowWrite{place: r.place, write: w, key: project(rows[0], guard.locator), values: r.set})
		if deletes {
			doomed = append(doomed, doomedRow{r.member, rows[0]})
		}
	}
	if err := r.protect(ctx, guard, doomed, "`cascade: true` in the step"); err != nil || !r.member.live() {
		return err
	}
	r.send(ctx, tg.action, writes)
	search.Lock = dialect.NoLock
	after, err := r.find(ctx, search, keys)
	if err == nil && r.Import.DryRun != nil {
		err = r.loadNames(ctx, tg.fields[:tg.keyWidth], scanned)
	}
	for i := 0; i < len(keys) && err == nil; i++ {
		if keys[i] != nil {
			r.report(&image, keys[i], before[i], after[i])
		}
	}
	return err
}

func (r *retirer) report(image *imageLayout, key []dialect.Value, before, after [][]dialect.Value) {
	tg, draft := r.tg, &r.member.call.Draft
	if len(after) > 0 && !r.isSet(after[0]) {
		r.member.reject(suppressed(tg.table, "retired"))
	}
	draft.Count(outcome.Missing, 1)
	r.keep(r.member, ledger.Change{
		Action: tg.number, Table: tg.tableName, Key: key, Columns: image.names, Watched: image.watched,
		Before: projectAll(before, image.indexes), After: projectAll(after, image.indexes),
	})
	if r.Import.DryRun == nil || len(draft.Changes) == listedMissing {
		return
	}
	change := outcome.Change{Field: r.spellKey(before[0]), Old: "stored", New: "deleted"}
	if len(after) > 0 {
		change.Old, change.New = r.spellSet(before[0]), r.spellSet(after[0])
	}
	draft.Changes = append(draft.Changes, change)
}

func (r *retirer) spellSet(row []dialect.Value) string {
	var parts []dialect.Value
	for i := r.tg.keyWidth; i < len(r.tg.fields); i++ {
		parts = append(parts, dialect.String(r.tg.fields[i].column+": "+row[i].String()))
	}
	return spell(parts, ", ")
}

// spellKey gives the parts of a row's key that come from the file.
func (r *retirer) spellKey(row []dialect.Value) string {
	var parts []dialect.Value
	for i, f := range r.tg.fields[:r.tg.keyWidth] {
		if name := f.show(row[i]); name != "" && !f.isFixed() {
			parts = append(parts, dialect.String(name))
		} else if !f.isFixed() {
			parts = append(parts, row[i])
		}
	}
	return spell(parts, ", ")
}
