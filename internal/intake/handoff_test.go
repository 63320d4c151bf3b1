package intake

import (
	"errors"
	"strings"
	"testing"

	"github.com/rowstep/rowstep/internal/record"
)

func TestHandoffStopsAtAnError(t *testing.T) {
	full, cell := errors.New("the disk is full"), strings.Repeat("x", parcelBytes/3)
	const records = 100
	for _, failing := range []int{0, 40, records - 1} {
		taken := 0
		r := newHandoff(func(records []record.Record) error {
			for _, rec := range records {
				if taken++; rec.Rows[0].Number == failing {
					return full
				}
			}
			return nil
		})
		passed := 0
		for err := error(nil); err == nil && passed < records; passed++ {
			rows := r.room(1)
			rows[0] = record.Row{Number: passed, Cells: []string{cell}}
			err = r.pass(record.Record{Rows: rows})
		}
		if err := r.close(); !errors.Is(err, full) || taken != failing+1 || passed > taken+3*parcels {
			t.Errorf("failing at %d: %d records were passed and %d taken; error %v", failing, passed, taken, err)
		}
	}
}
