package workbook

import (
	"encoding/json"
	"errors"
	"io"
	"iter"

	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
)

// WriteResults writes the user's rows with what became of each.
func WriteResults(w io.Writer, f Format, layout *record.Layout, s Summary, rows iter.Seq2[Result, error]) error {
	return errors.ErrUnsupported
}

// WriteTemplate writes a sheet for the importer: blank if rows is nil.
func WriteTemplate(w io.Writer, f Format, p *plan.Plan, rows func(emit func(values []string) error) error) error {
	return errors.ErrUnsupported
}

// Values returns a row's values as JSON, by column name.
func Values(layout *record.Layout, row *record.Row) map[string]json.RawMessage { return nil }
