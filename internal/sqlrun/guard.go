package sqlrun

import (
	"context"
	"fmt"
	"slices"

	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

// doomedRow is a stored row that is about to be deleted for a member.
type doomedRow struct {
	member *member
	values []dialect.Value
}

// referenceGuard finds the rows that refer to rows that are about to be deleted.
type referenceGuard struct {
	table      *dialect.Table
	references []dialect.Reference
	// keys has, for each reference, where its columns are in a row of the table.
	keys    [][]int
	locator []int
}

// cascading reports whether a delete would reach through the foreign key.
func cascading(r dialect.Reference) bool { return r.OnDelete != "" }

// newReferenceGuard adds to the layout what the guard needs of a row.
func newReferenceGuard(l *layout, references []dialect.Reference) *referenceGuard {
	g := &referenceGuard{table: l.table, locator: l.add(l.table.Locator.Columns...)}
	for _, reference := range references {
		if columns := l.table.Named(reference.ToColumns); !slices.Contains(columns, nil) {
			g.references = append(g.references, reference)
			g.keys = append(g.keys, l.add(columns...))
		}
	}
	return g
}

// guardFor returns the guard of a delete. Foreign keys that refuse a delete by themselves are
// looked at only once one has, so as to find all such rows at once and name the table.
func (c *chunk) guardFor(l *layout, mayCascade bool) *referenceGuard {
	return newReferenceGuard(l, slices.DeleteFunc(slices.Clone(l.table.ReferencedBy), func(r dialect.Reference) bool {
		if cascading(r) {
			return mayCascade
		}
		return c.violations == 0
	}))
}

// holders returns, for each of the rows, a reference that keeps it from going with the
// others, or nil. A row that stays keeps all those of its group, if groups are given.
func (g *referenceGuard) holders(
	ctx context.Context, tx *dialect.Tx, rows [][]dialect.Value, groups []*member,
) ([]*dialect.Reference, error) {
	holders := make([]*dialect.Reference, len(rows))
	if len(rows) == 0 || len(g.references) == 0 {
		return holders, nil
	}
	found, err := g.findReferrers(ctx, tx, rows)
	if err != nil {
		return nil, err
	}
	byGroup := map[*member][]int{}
	for i, group := range groups {
		byGroup[group] = append(byGroup[group], i)
	}
	held, ifItStays := g.holds(rows, found)
	for next := 0; next < len(held); next++ {
		h := held[next]
		if holders[h.row] != nil {
			continue
		}
		holders[h.row] = h.by
		held = append(held, ifItStays[h.row]...)
		if groups != nil {
			for _, sibling := range byGroup[groups[h.row]] {
				held = append(held, hold{sibling, h.by})
			}
			delete(byGroup, groups[h.row])
		}
	}
	return holders, nil
}

// A hold is a reference to one of the doomed rows.
type hold struct {
	row int
	by  *dialect.Reference
}

// holds sorts the references that were found: those from rows that stay and, for each
// doomed row, those that count only if it stays.
func (g *referenceGuard) holds(rows [][]dialect.Value, found []*dialect.Result) (held []hold, ifItStays [][]hold) {
	doomed := make(map[string]int, len(rows))
	for i, row := range rows {
		doomed[dialect.Fingerprint(project(row, g.locator))] = i
	}
	ifItStays = make([][]hold, len(rows))
	for n := range g.references {
		reference := &g.references[n]
		for i, referrers := range found[n].Rows {
			for _, referrer := range referrers {
				if other, goes := doomed[dialect.Fingerprint(referrer)]; goes && reference.From == reference.To {
					ifItStays[other] = append(ifItStays[other], hold{i, reference})
				} else {
					held = append(held, hold{i, reference})
				}
			}
		}
	}
	return held, ifItStays
}

func (g *referenceGuard) findReferrers(
	ctx context.Context, tx *dialect.Tx, rows [][]dialect.Value,
) ([]*dialect.Result, error) {
	found := make([]*dialect.Result, len(g.references))
	b := &binder{tx: tx}
	for n, reference := range g.references {
		from := b.table(ctx, reference.From)
		if from == nil {
			return nil, b.firstError()
		}
		search := dialect.Search{Table: from, Key: dialect.Key{Columns: b.columns(from, reference.FromColumns)}}
		search.Columns, search.Any = search.Key.Columns, true
		if reference.From == reference.To {
			search.Columns, search.Any = from.Locator.Columns, false
		}
		keys := projectAll(rows, g.keys[n])
		for i, key := range keys {
			if slices.ContainsFunc(key, dialect.IsNull) { // a null is referred to by nothing
				keys[i] = nil
			}
		}
		found[n] = tx.Find(ctx, search, keys)
	}
	if err := b.firstError(); err != nil {
		return nil, err
	}
	return found, tx.Flush(ctx)
}

// protect fails the members whose rows are referred to. allow names the setting that lets a delete cascade.
func (c *chunk) protect(ctx context.Context, g *referenceGuard, doomed []doomedRow, allow string) error {
	if len(g.references) == 0 {
		return nil
	}
	var rows [][]dialect.Value
	var members []*member
	for _, d := range doomed {
		if d.member.live() {
			rows = append(rows, d.values)
			members = append(members, d.member)
		}
	}
	holders, err := g.holders(ctx, c.tx, rows, members)
	for i, holder := range holders {
		if holder != nil {
			members[i].fail(stillReferredTo(g.table, holder, allow), c.certaintyOfStored())
		}
	}
	return err
}

func stillReferredTo(table *dialect.Table, by *dialect.Reference, allow string) *plan.Rejection {
	other := by.FromName()
	if !cascading(*by) {
		return referenced(other)
	}
	fate := "change"
	if by.OnDelete == "CASCADE" {
		fate = "delete"
	}
	message := fmt.Sprintf("a row of %s is not removed, because that would %s rows of %s that refer to it; %s allows that",
		table.Name, fate, other, allow)
	return rejection(codeWouldCascade, message, "table", table.Name, "other_table", other)
}
