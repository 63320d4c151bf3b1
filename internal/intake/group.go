package intake

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/wording"
)

// maxGroupRows bounds a record, which a step gets in one piece.
const maxGroupRows = 100_000

// A grouper holds back a table's rows and then gives them group by group, in
// order of first appearance. The rows wait in a spool, each pointing to the one
// before it in its group, so memory grows with the number of groups only.
type grouper struct {
	checker *checker
	field   *field // of the group column

	names   keyIndex
	groups  []group
	rows    rowSpool
	scratch record.Row
}

type group struct {
	last int64 // the offset of its last row
	rows int32
	// named is set by the first row whose group is certain. Without one, the rows may belong to any group.
	named bool
}

func (g *grouper) add(from *line, row *record.Row) error {
	name := g.nameOf(from, row)
	n := g.names.count()
	var err error
	if name == "" {
		g.names.skip()
	} else {
		n, _, err = g.names.number(compactKey(name))
	}
	if err != nil {
		return err
	}
	if int(n) == len(g.groups) {
		g.groups = append(roomFor(g.groups, 1), group{})
	}
	to := &g.groups[n]
	// The field that a short line lacks may be the group's.
	to.named = to.named || name != "" && !firstCodeIn(row, []wording.Code{CodeTooFewCells})
	to.rows++
	if to.rows > maxGroupRows {
		limit := wording.Number(maxGroupRows)
		return tooLarge("group", limit, "row %d: the group %s has more than %s rows", row.Number, wording.Quote(name), limit)
	}
	to.last, err = g.rows.add(row, to.last)
	return err
}

// nameOf returns the value that names a row's group, or "" if it has none that can be trusted.
func (g *grouper) nameOf(from *line, row *record.Row) string {
	f := g.field
	broken := firstCodeIn(row, []wording.Code{CodeTooManyCells, CodeTooFewCells})
	// A line's values are in place up to its fault, which for a cut-off line is in its last field.
	if broken && f.cell > 0 && (!from.Unterminated || f.cell >= from.Fields-1) || problemAt(row, f.cell) >= 0 {
		return ""
	}
	name := row.Values[f.column]
	if f.Formula != nil {
		g.scratch = record.Row{
			Number: row.Number, Cells: row.Cells,
			Values: append(g.scratch.Values[:0], row.Values...), Problems: append(g.scratch.Problems[:0], row.Problems...),
		}
		g.checker.compute(&g.scratch)
		name = g.scratch.Values[f.column]
	}
	if name != "" && f.HasRules() {
		name, _ = f.Check(name)
		if name == "" {
			return ""
		}
	}
	return identity(f.Column, name)
}

// each calls fn with the rows of every group, which it reads into the rows that room returns.
func (g *grouper) each(
	ctx context.Context, room func(int) []record.Row, fn func(rows []record.Row, nameless bool) error,
) error {
	g.names = keyIndex{}
	for _, group := range g.groups {
		if err := ctx.Err(); err != nil {
			return err
		}
		rows := room(int(group.rows))
		at, total := group.last, 0
		for i := range slices.Backward(rows) {
			previous, size, err := g.rows.get(at, &rows[i])
			if err != nil {
				return err
			}
			at = previous
			total += size
			if total > record.MaxPageBytes {
				return errLargePage(rows[i].Number)
			}
		}
		if err := fn(rows, !group.named); err != nil {
			return err
		}
	}
	return nil
}

// refuseNameless is the refusal of a file in which a row has lost its group. Any
// group may then be incomplete, and a step would take the rest for the whole.
func refuseNameless(f *field, row *record.Row) error {
	fault := f.label + " is blank"
	if at := problemAt(row, f.cell); isUnparsed(row) {
		fault = row.Problems[0].Message
	} else if at >= 0 && row.Problems[at].Facts.Code != CodeRequired {
		fault = row.Problems[at].Message
	}
	return CodeRowWithoutGroup.With("row", strconv.Itoa(row.Number), "column", f.Name).Errorf(
		"row %d belongs to no %s, so any of them may be incomplete: %s; correct or delete the row",
		row.Number, wording.Quote(f.Title), fault)
}

// checkAgreement fails a group whose filled cells differ in a column that a step reads once for the whole record.
func checkAgreement(f *field, groupTitle string, rows []record.Row) {
	var first *record.Row
	for i := range rows {
		row := &rows[i]
		switch value := row.Values[f.column]; {
		case value == "" || problemAt(row, f.cell) >= 0:
		case first == nil:
			first = row
		case identity(f.Column, value) != identity(f.Column, first.Values[f.column]):
			other := f.Spell(first.Values[f.column])
			facts := CodeGroupDisagrees.With("other_row", strconv.Itoa(first.Number), "other_value", wording.Shorten(other))
			p := f.problem(f.Spell(value), fmt.Sprintf("in row %d differs from %s in row %d, which has the same %s",
				row.Number, wording.Quote(other), first.Number, groupTitle), facts)
			p.Cause = f.Title + " differs within one " + groupTitle
			row.Problems = append(row.Problems, p)
		}
	}
}
