package sqlrun

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/plan/scope"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
	"github.com/rowstep/rowstep/internal/wording"
)

func blameMisfit(sources []*source, at scope.At, misfit *dialect.Misfit) *plan.Rejection {
	return blame(misfit.Facts, sources, at, misfit.Predicate)
}

// blame returns a rejection that names the sources with their values.
func blame(facts wording.Facts, sources []*source, at scope.At, predicate string) *plan.Rejection {
	var titles, named []string
	for _, s := range sources {
		if one := s.title + " " + quote(s.value(at)); !slices.Contains(named, one) {
			titles = append(titles, s.title)
			named = append(named, one)
		}
	}
	last := sources[len(sources)-1]
	particulars := map[string]string{"column": last.title, "value": last.value(at).String()}
	maps.Copy(particulars, facts.Values)
	return inRow(at, &plan.Rejection{
		Message: strings.Join(named, " with ") + " " + predicate,
		Cause:   strings.Join(titles, " with ") + " " + predicate,
		Column:  last.cell,
		Facts:   wording.Facts{Code: facts.Code, Values: particulars},
	})
}

// inRow names the row, if it is not the first of its record.
func inRow(at scope.At, r *plan.Rejection) *plan.Rejection {
	if at.Row != &at.Call.Record.Rows[0] {
		r.Message = fmt.Sprintf("row %d: %s", at.Row.Number, r.Message)
	}
	return r
}

func rejection(code wording.Code, message string, facts ...string) *plan.Rejection {
	return &plan.Rejection{Message: message, Facts: code.With(facts...)}
}

// storedColumn returns one of the plan's columns as it was found in the file, or nil.
func storedColumn(imp *plan.Import, column int) *record.Column {
	name := imp.Plan.Columns[column].Name
	if at := slices.IndexFunc(imp.Layout.Columns, func(c record.Column) bool { return c.Name == name }); at >= 0 {
		return &imp.Layout.Columns[at]
	}
	return nil
}

// label names a source as the sheet's author finds it: column C (Category).
func label(imp *plan.Import, s *source) string {
	if s.ref.Column >= 0 {
		if stored := storedColumn(imp, s.ref.Column); stored != nil && stored.Cell >= 0 {
			return fmt.Sprintf("column %s (%s)", columnLetters(stored.Cell), s.title)
		}
	}
	return s.title
}

func quote(v dialect.Value) string {
	if v.Kind == dialect.Null {
		return "(blank)"
	}
	return wording.Quote(v.String())
}

// columnLetters gives A for 0 and AA for 26.
func columnLetters(cell int) string {
	letter := string(rune('A' + cell%26))
	if cell < 26 {
		return letter
	}
	return columnLetters(cell/26-1) + letter
}
