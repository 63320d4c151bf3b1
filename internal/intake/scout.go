package intake

import (
	"context"
	"fmt"
	"iter"

	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/intake/spelling"
	"github.com/rowstep/rowstep/internal/record"
)

// A scout reads ahead for a value that settles how a column is written. It
// starts only when a cell is ambiguous, and makes at most one pass for all columns.
type scout struct {
	ctx    context.Context //nolint:containedctx // lives within one Read
	table  *table
	fields []*field

	next func() (sheet.Row, error, bool)
	stop func()
}

func (s *scout) close() {
	if s.stop != nil {
		s.stop()
	}
}

// settle reads a cell that is ambiguous or contrary, or refuses the file.
func (s *scout) settle(f *field, c sheet.Cell, row int) (string, spelling.Fault, error) {
	if s.next == nil {
		s.next, s.stop = iter.Pull2(s.table.rows(false))
	}
	for more := true; ; {
		value, fault := Value(c, row, f.Type, f.spelling)
		switch {
		case fault == spelling.Contrary || fault == spelling.Ambiguous && !more:
			return "", "", f.undecided(spelling.Trim(c.Text), row, fault)
		case fault != spelling.Ambiguous:
			return value, fault, nil
		}
		var err error
		if more, err = s.findWitness(f); err != nil {
			return "", "", err
		}
		if !more && s.table.sheet.Delimiter == ',' {
			f.spelling.SettleWhole()
		}
	}
}

// findWitness goes on until a value rules out one of the field's readings.
func (s *scout) findWitness(of *field) (found bool, err error) {
	for before := of.spelling.Witness; of.spelling.Witness == before; {
		row, err, ok := s.next()
		if !ok || err != nil {
			return false, err
		}
		if s.table.overflows(row) {
			continue
		}
		for _, f := range s.fields {
			if f.spelling != nil && !f.spelling.Settled() {
				Value(row.Cells[f.cell], row.Number, f.Type, f.spelling)
			}
		}
	}
	return true, s.ctx.Err()
}

func (f *field) undecided(text string, row int, fault spelling.Fault) error {
	what, flags := "whether its mark sets off decimals or thousands", "--decimal point or --decimal comma"
	if f.Type == record.Date || f.Type == record.Datetime {
		what, flags = "which number is the day", "--date-order dmy, mdy or ymd"
	}
	if w := f.spelling.Witness; fault == spelling.Contrary {
		like := "the rest of the column"
		if w.Text != "" {
			like = fmt.Sprintf("%s in row %d", quote(w.Text), w.Row)
		}
		return fmt.Errorf("row %d, %s: %s is not written the same way as %s; correct one, or say which is right with %s",
			row, f.label, quote(text), like, flags)
	}
	return fmt.Errorf("row %d, %s: %s is ambiguous, and no other value in the column shows %s; add %s", row, f.label, quote(text), what, flags)
}
