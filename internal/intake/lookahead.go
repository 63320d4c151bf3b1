package intake

import (
	"context"
	"iter"

	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/intake/spelling"
)

// A lookahead reads on for a value that settles how a column is written. It
// starts only when a cell is ambiguous, and makes at most one pass for all columns.
type lookahead struct {
	ctx    context.Context
	table  *table
	fields []*field

	next func() (line, error, bool)
	stop func()
	err  error // that ended the pass
}

func (l *lookahead) close() {
	if l.stop != nil {
		l.stop()
	}
}

// settle reads a cell that is ambiguous so far. It stays so if no other value decides.
func (l *lookahead) settle(f *field, c sheet.Cell, row int) (string, spelling.Fault) {
	if l.next == nil {
		l.next, l.stop = iter.Pull2(l.table.lines(&rowList{}))
	}
	for {
		found := l.findWitness(f)
		if !found && l.table.sheet.Delimiter == ',' {
			f.spelling.SettleWhole()
		}
		if value, fault := Value(&c, row, f.typ, f.spelling); fault != spelling.Ambiguous || !found {
			return value, fault
		}
	}
}

// findWitness goes on until a value rules out one of the field's readings.
func (l *lookahead) findWitness(of *field) bool {
	for before := of.spelling.Witness; of.spelling.Witness == before; {
		next, err, ok := l.next()
		if err == nil {
			err = l.ctx.Err()
		}
		if err != nil {
			l.err = err
		}
		if !ok || err != nil {
			return false
		}
		if next.problem == nil {
			l.see(next)
		}
	}
	return true
}

func (l *lookahead) see(next line) {
	for _, f := range l.fields {
		if f.spelling == nil || f.spelling.Settled() || f.Convert != nil {
			continue
		}
		c := next.Cells[f.cell]
		if _, replaced := replace(f.Column, c.Text); !replaced {
			Value(&c, next.Number, f.typ, f.spelling)
		}
	}
}
