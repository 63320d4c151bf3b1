package report

import (
	"slices"
	"time"

	"github.com/rowstep/rowstep/internal/engine/barrier"
	"github.com/rowstep/rowstep/internal/engine/tracker"
	"github.com/rowstep/rowstep/internal/intake"
	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
)

// OfSheet returns the rows of a sheet that has been read but not submitted, with
// the outcomes that an import of it would have before its first step runs.
func OfSheet(imp *plan.Import, sheet *intake.Sheet) (*Source, error) {
	s := &Source{
		Spec: &tracker.Spec{
			Importer: imp.Plan.Name, File: imp.File, Tenant: imp.Tenant, Layout: sheet.Layout,
			Rows: sheet.Rows, Records: sheet.Records, Steps: []tracker.StepSpec{{Name: firstStep(imp.Plan)}},
		},
		Counts:  map[State]int{Excluded: sheet.Excluded},
		checked: true, records: sheet.Decode, excluded: sheet.DecodeExcluded,
	}
	origin := outcome.Origin{Pass: 1, At: time.Now()}
	invalid, blocked := outcome.Writer{Origin: origin}, outcome.Writer{Origin: origin}
	var stopped []int32
	for _, r := range sheet.Invalid {
		invalid.Add(r.Record, r.Rows, &outcome.Outcome{State: outcome.Invalid})
		s.Counts[Failed] += r.Rows
		stopped = append(stopped, int32(r.Record))
	}
	if len(stopped) > 0 && len(sheet.Links) > 0 {
		values := func(page int) ([]record.Record, error) { return sheet.Decode(page, record.ValuesOnly) }
		entries, err := barrier.Blocked(sheet.Links, sheet.Records, stopped, sheet.Layout, values)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			blocked.Add(entry.Record, entry.Rows, &entry.Outcome)
			s.Counts[Blocked] += entry.Rows
		}
	}
	s.Counts[Valid] = sheet.Rows - s.Counts[Failed] - s.Counts[Blocked]

	logs := map[int][]string{}
	for _, segment := range slices.Concat(invalid.Segments(), blocked.Segments()) {
		logs[segment.Page] = append(logs[segment.Page], string(segment.Data))
	}
	s.outcomes = func(page int) (*outcome.Page, error) { return outcome.Fold(page, len(s.Spec.Steps), logs[page]) }
	return s, nil
}

// firstStep returns "" for an importer that only checks.
func firstStep(p *plan.Plan) string {
	if len(p.Steps) == 0 {
		return ""
	}
	return p.Steps[0].Name
}

// ColumnsByHeader returns, for each of a file's headers, the name of the column that takes its cells, or "".
func ColumnsByHeader(p *plan.Plan, layout *record.Layout) []string {
	names := make([]string, len(layout.Headers))
	for _, c := range layout.Columns {
		if c.Cell >= 0 {
			names[c.Cell] = c.Name
		}
	}
	for i := range p.Columns {
		c := &p.Columns[i]
		if c.Wide == nil {
			continue
		}
		for cell, header := range layout.Headers {
			if _, _, ok := c.Wide.Match(header); ok && names[cell] == "" && !slices.Contains(layout.Steered, cell) {
				names[cell] = c.Name
			}
		}
	}
	return names
}
